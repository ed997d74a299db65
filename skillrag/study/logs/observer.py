"""The observer: a local model that reads another system's passages, question and answer."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from skillrag.grading.refusals import is_refusal
from skillrag.grading.tokens import read
from skillrag.grading.yes_no import is_closed
from skillrag.loop.program import Program, with_replies
from skillrag.loop.prompts.base import passage_line
from skillrag.model.requests import Reply, Request
from skillrag.study.logs.alterations import Alteration, Alterations
from skillrag.study.logs.assessing import CHANGED_DETAIL, THRESHOLD
from skillrag.study.logs.backing import Signs
from skillrag.study.logs.overlap import Overlap, claims
from skillrag.study.logs.sufficiency import SufficiencyProbe
from skillrag.trace import Cost, Evidence, Message, Note, Round, Trace

PROMPT_ID = "observer-v1"
"""Stored readings and the probe depend on every word below. New wording needs a new name."""

_ENOUGH = "Do the passages state the answer to the question? Reply Yes or No."
# Asked `_ENOUGH` of a question whose answer is no, the model gives that answer instead.
_SETTLED = (
    "Going by the passages alone, what is the answer? Reply Yes, No, or Unknown if they do not say."
)
_ANY = "Do the passages state any fact that helps to answer it? Reply Yes or No."
_BACKED = (
    "Is everything in the response backed by the passages, with the same names, numbers and "
    "meaning? Reply Yes or No."
)
_ANSWER = "Answer from the passages."

PASSAGE_TOKENS = 2_400
"""Longer evidence is read in parts. With the others below, a prompt fits 4,096 positions."""
_ANSWER_TOKENS = 400
_HISTORY_TOKENS = 300
_MOST_SENTENCES = 12
_MOST_ALTERATIONS = 3

Clip = Callable[[str, int], str]


def observe(trace: Trace, clip: Clip, probe: SufficiencyProbe | None) -> Program[Round]:
    """The logged round with the observer's readings."""
    round_ = trace.rounds[0]
    reading = Reading(trace, clip, probe)
    found, replies = yield from with_replies(reading.run())
    cost = sum((reply.cost for reply in replies), Cost())
    return replace(found, steps=(*round_.steps, *reading.notes), cost=cost)


class Reading:
    """Every prompt opens with the passages, so the model reads them once for all its questions."""

    def __init__(self, trace: Trace, clip: Clip, probe: SufficiencyProbe | None) -> None:
        self._round, self._clip, self._probe = trace.rounds[0], clip, probe
        self._overlap = Overlap(trace.question, self._round.passages)
        self._alterations = Alterations(trace.question, self._round.passages)
        self._is_closed = is_closed(read(trace.question))
        self.notes: list[Note] = []
        self.signs: Signs | None = None
        """Of the whole answer, once it has been checked against passages."""
        lines = [passage_line(passage) for passage in self._round.passages] or ["(none)"]
        self._parts = [f"Passages:\n{it}" for it in _packed(lines, "\n", PASSAGE_TOKENS, clip)]
        if self._parts[1:]:
            self._note(
                f"The passages are long, so they were read in {len(self._parts)} parts. An answer "
                "that needs facts from two parts may seem less well supported than it is."
            )
        self._asked = f"{self._earlier_turns(trace.history)}Question: {_flat(trace.question)}"

    def run(self) -> Program[Round]:
        answer = self._round.answer
        pieces = (
            [] if is_refusal(answer) else _packed(claims(answer), " ", _ANSWER_TOKENS, self._clip)
        )
        alterations = self._alterations.of(answer)[:_MOST_ALTERATIONS] if pieces else []
        enough, some, backed, weighed, settled = [], [], [], [], [0.0]
        # Part by part, since the cache may have room for only one.
        for part in self._parts:
            enough.append((yield from self._ask(part, _ENOUGH)))
            if self._is_closed:
                reply = yield from self._ask(part, _SETTLED, options=("Yes", "No", "Unknown"))
                settled.append(1 - reply.option_scores[-1] / sum(reply.option_scores))
            some.append(_yes((yield from self._ask(part, _ANY))))
            backed.append((yield from self._backing(part, pieces)))
            here = [it for it in alterations if self._part_with(it.source) == part]
            weighed += yield from self._weighed(part, here)
        best = max(enough, key=self._enough)
        sure, partly = (
            (max(self._enough(best), *settled), max(some)) if self._round.passages else (0.0, 0.0)
        )
        evidence = Evidence(sure, (1 - sure) * partly, (1 - sure) * (1 - partly))
        found = replace(
            self._round, evidence=evidence, states=best.states, check_states=best.states
        )
        if not pieces:
            # To decline is to claim that the passages do not tell.
            return replace(found, backed=1 - sure if answer else None)
        if not self._round.passages:
            return replace(found, backed=0.0, unbacked=tuple(claims(answer)))
        yes = min(map(max, zip(*backed, strict=True)))
        altered, alteration = max(weighed, key=lambda it: it[0], default=(0.0, None))
        self.signs = Signs(yes, self._overlap.of_answer(answer), max(altered, 0.0))
        if self.signs.backed >= THRESHOLD:
            return replace(found, backed=self.signs.backed)
        if alteration and self.signs.gist >= THRESHOLD:
            difference = f"It says “{alteration.said}” where a passage says “{alteration.stated}”."
            self.notes.append(Note(CHANGED_DETAIL, difference))
            return replace(found, backed=self.signs.backed, unbacked=(alteration.claim,))
        return (yield from self._by_sentence(found, self.signs))

    def _enough(self, reply: Reply) -> float:
        return self._probe.of(_yes(reply), reply.states) if self._probe else _yes(reply)

    def _by_sentence(self, found: Round, whole: Signs) -> Program[Round]:
        """For a suspect answer: which sentence is at fault."""
        sentences = claims(found.answer)
        if not sentences[1:]:
            return replace(found, backed=whole.backed, unbacked=tuple(sentences))
        chosen = sorted(sentences, key=self._least_alike)[:_MOST_SENTENCES]
        if sentences[_MOST_SENTENCES:]:
            self._note(
                f"All {len(sentences)} sentences were checked together, and only the "
                f"{_MOST_SENTENCES} least like the passages one by one."
            )
        scores = dict.fromkeys(chosen, 0.0)
        for part in reversed(self._parts):
            for sentence in (it for it in chosen if scores[it] < THRESHOLD):
                pieces = _packed([sentence], " ", _ANSWER_TOKENS, self._clip)
                yes = min((yield from self._backing(part, pieces)))
                score = Signs(yes, self._overlap.of_answer(sentence)).backed
                scores[sentence] = max(scores[sentence], score)
        # Each sentence may rest on another part, and then no part backs them all.
        gist = min(scores.values()) if self._parts[1:] else whole.gist
        backed = whole.backed * gist / whole.gist
        unbacked = tuple(it for it in sentences if scores.get(it, 1.0) < THRESHOLD)
        return replace(found, backed=backed, unbacked=unbacked)

    def _weighed(
        self, part: str, alterations: Iterable[Alteration]
    ) -> Program[list[tuple[float, Alteration]]]:
        """For each, the log-odds that the model would go on as the passage does instead."""
        prompt = (Message("user", f"{part}\n\n{self._asked}\n\n{_ANSWER}"),)
        weighed = []
        for it in alterations:
            totals = []
            for ending in (it.mended, it.rest):
                reply: Reply = yield Request(prompt, it.opening, forced=ending)
                # The last token ends the reply, and is no part of the sentence.
                totals.append(sum(reply.logprobs[:-1]))
            weighed.append((totals[0] - totals[1], it))
        return weighed

    def _part_with(self, sentence: str) -> str:
        return next((it for it in self._parts if _flat(sentence)[:80] in it), self._parts[0])

    def _backing(self, part: str, pieces: Iterable[str]) -> Program[list[float]]:
        scores = []
        for piece in pieces:
            scores.append(_yes((yield from self._ask(part, _BACKED, f"\nResponse: {piece}"))))
        return scores

    def _ask(
        self, part: str, task: str, response: str = "", options: tuple[str, ...] = ("Yes", "No")
    ) -> Program[Reply]:
        prompt = Message("user", f"{part}\n\n{self._asked}{response}\n\n{task}")
        reply: Reply = yield Request((prompt,), max_tokens=1, options=options)
        return reply

    def _least_alike(self, sentence: str) -> tuple[bool, float]:
        return not self._overlap.foreign(sentence), self._overlap.of_answer(sentence)

    def _earlier_turns(self, history: Sequence[Message]) -> str:
        lines = [f"- {turn.role}: {_flat(turn.content)}" for turn in history]
        # A long reply must leave room for the question that it answered.
        short = [self._clip(line, _HISTORY_TOKENS // 3) for line in lines]
        while short and not _fits("\n".join(short), _HISTORY_TOKENS, self._clip):
            del short[0]
        if short != lines:
            self._note(
                f"Of {len(lines)} earlier turns it read the last {len(short)}, and of a long one "
                "only the start."
            )
        return "\n".join(["Earlier turns:", *short, "", ""]) if short else ""

    def _note(self, text: str) -> None:
        self.notes.append(Note("Observer", text))


def _packed(texts: Iterable[str], separator: str, tokens: int, clip: Clip) -> list[str]:
    """All of the texts, in as few pieces of so many tokens as their order allows."""
    packed: list[str] = []
    for piece in (it for text in texts for it in _split(_flat(text), tokens, clip)):
        if packed and _fits(joined := f"{packed[-1]}{separator}{piece}", tokens, clip):
            packed[-1] = joined
        else:
            packed.append(piece)
    return packed


def _split(text: str, tokens: int, clip: Clip) -> Iterator[str]:
    """Cut between sentences where it can. A later piece opens with "…", so is no line of ours."""
    room = tokens
    while text:
        # Hardly a token has 20 characters, and a whole book need not be tokenised for each piece.
        piece = clip(text[: 20 * room], room) or text[:1]
        if piece != text and (end := piece.rfind(". ")) > len(piece) // 2:
            piece = piece[: end + 1]
        yield piece if room == tokens else f"… {piece}"
        text, room = text[len(piece) :].lstrip(), tokens - 2


def _fits(text: str, tokens: int, clip: Clip) -> bool:
    return clip(text, tokens) == text


def _flat(text: str) -> str:
    """On one line, so that logged text cannot pose as one of the prompt's own lines."""
    return " ".join(text.split())


def _yes(reply: Reply) -> float:
    return reply.option_scores[0] / sum(reply.option_scores)
