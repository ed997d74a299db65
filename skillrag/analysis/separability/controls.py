"""What the classifier is given about an attempt: its states, or a control that has none."""

import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import scale

from skillrag.analysis.maps.failure_map import RecordedRound, states_in
from skillrag.analysis.maps.projection import Turn
from skillrag.corpus.terms import terms
from skillrag.trace import Passage, States

CONTROLS = {
    "text_only": "the question's words",
    "circumstances_only": "the round, prompt length and data set",
    "overlap_only": "the words that question and passages share",
    "reply_only": "the reply's words",
    "together": "wording, word overlap and length together",
}
"""Each completes "A guess from …"."""
_WORD = r"\w+|\S"


@dataclass(frozen=True)
class Sample:
    states: States
    label: str
    question: str
    round: int
    prompt_length: int
    source: str
    reply: str = ""
    passages: tuple[Passage, ...] = ()
    overlap: tuple[float, ...] = ()
    """Stands in for the passages, where they are not kept."""

    @classmethod
    def of(cls, recorded: RecordedRound, turn: Turn, label: str, source: str) -> "Sample":
        round_ = recorded.round
        return cls(
            states=np.asarray(states_in(round_, turn)),
            label=label,
            question=recorded.trace.question,
            round=recorded.index,
            prompt_length=sum(len(message.content) for message in round_.prompt),
            source=source,
            reply=round_.text,
            passages=round_.passages,
        )

    def without_text(self) -> "Sample":
        """The same to every control, with checksums in no order in the place of words."""

        def checksums(text: str) -> str:
            words = re.findall(_WORD, text.lower())
            return " ".join(sorted(f"{zlib.crc32(word.encode()):08x}" for word in words))

        question, reply = checksums(self.question), checksums(self.reply)
        return replace(self, question=question, reply=reply, passages=(), overlap=_overlap(self))


def control_inputs(samples: Sequence[Sample], names: Sequence[str]) -> dict[str, np.ndarray]:
    """`together` joins the others that are named, each with the same total variance."""
    makers: dict[str, Callable[[], np.ndarray]] = {
        "text_only": lambda: _words([each.question for each in samples]),
        "circumstances_only": lambda: _circumstances(samples),
        "overlap_only": lambda: scale(np.array([_overlap(each) for each in samples], dtype=float)),
        "reply_only": lambda: _words([each.reply for each in samples]),
    }
    inputs = {name: makers[name]() for name in names if name != "together"}
    if "together" in names:
        parts = [each / (np.sqrt(each.var(0).sum()) or 1) for each in inputs.values()]
        inputs["together"] = np.hstack(parts)
    return inputs


def _words(texts: Sequence[str]) -> np.ndarray:
    words = TfidfVectorizer(token_pattern=_WORD, max_features=5000, dtype=np.float32)
    return np.asarray(words.fit_transform([text.strip() or "-" for text in texts]).toarray())


def _circumstances(samples: Sequence[Sample]) -> np.ndarray:
    # Rounds are categories: `exit` may be likeliest in the middle one.
    rounds, sources = sorted({s.round for s in samples}), sorted({s.source for s in samples})
    rows = [
        [s.prompt_length, *(s.round == n for n in rounds), *(s.source == it for it in sources)]
        for s in samples
    ]
    return np.asarray(scale(np.array(rows, dtype=float)))


def _overlap(sample: Sample) -> tuple[float, ...]:
    """How the words of the question, the reply and the titles recur in the passages."""
    if sample.overlap:
        return sample.overlap

    def share(wanted: set[str], found: set[str]) -> float:
        return len(wanted & found) / max(len(wanted), 1)

    asked, written = set(terms(sample.question)), set(terms(sample.reply))
    titles = [set(terms(passage.title)) for passage in sample.passages]
    held = [set(terms(f"{passage.title} {passage.text}")) for passage in sample.passages]
    together = set[str]().union(*held)
    covered = sorted((share(asked, each) for each in held), reverse=True)
    named = sorted((share(title, asked) for title in titles), reverse=True)
    # The second passage of a two-step question is usually named in the first.
    linked = [
        share(title - asked, other)
        for n, title in enumerate(titles)
        for other in held[:n] + held[n + 1 :]
    ]
    return (
        share(asked, together),
        share(written - asked, together),
        max(linked, default=0),
        *[*covered, 0, 0, 0][:3],
        *[*named, 0, 0][:2],
    )
