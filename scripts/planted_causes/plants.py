"""One working run, and the single change that plants each cause in it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from skillrag.corpus.collection import Collection
from skillrag.diagnosis import causes
from skillrag.diagnosis.required_passages import searches
from skillrag.settings import Settings
from skillrag.trace import Passage, Trace

# The gate accepts everything, so that a run fails only by what is planted in it.
WORKING = Settings(k=2, threshold=0.0, router="prompt")
_FEWEST_TOKENS = 16
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")


@dataclass(frozen=True)
class Item:
    """A question. Its two patterns settle what is true without the judge or the diagnosis."""

    question: str
    short: str
    sentence: str
    """The answer as a sentence, in other words than the documents'."""
    wrong: str
    key: str
    """Matches every right answer."""
    near: str
    """A passage gives the answer if this matches it, and `key` does too."""

    def find(self, text: str) -> re.Match[str] | None:
        return re.search(self.key, text, re.IGNORECASE)

    def given_by(self, passage: Passage) -> bool:
        whole = " ".join(f"{passage.title} {passage.text}".split())
        return bool(self.find(passage.text) and re.search(self.near, whole, re.IGNORECASE))

    def quotation(self, passage: Passage) -> str:
        sentences = _SENTENCE_BREAK.split(" ".join(passage.text.split()))
        return next(filter(self.find, sentences), passage.text)


@dataclass(frozen=True)
class Plant:
    cause: str
    collection: Collection
    settings: Settings = WORKING
    method: str = "single"
    took: Callable[[Trace], bool] = lambda _: True
    """Whether the run went as the plant meant it to."""


def plants(
    item: Item, collection: Collection, support: Passage, clip: Callable[[str, int], str]
) -> Iterator[Plant]:
    """`support` is the passage that the working run read its answer from."""
    passages = list(collection.passages)
    giving = {passage.id for passage in passages if item.given_by(passage)}

    def changed(new: Sequence[Passage]) -> Collection:
        return Collection.in_memory(collection.name, new)

    def best_rank(trace: Trace) -> int | None:
        ranking = searches(trace)[0].ranking
        return next((n for n, id_ in enumerate(ranking, 1) if id_ in giving), None)

    def buried(cause: str, depth: int, ranks: Sequence[int | None]) -> Plant:
        decoys = [_decoy(item, number, "Nobody has replied yet.") for number in range(depth)]
        return Plant(cause, changed(decoys + passages), took=lambda it: best_rank(it) in ranks)

    def none_read(trace: Trace) -> bool:
        return not any(map(item.given_by, trace.rounds[-1].passages))

    yield Plant(causes.NOT_IN_COLLECTION, changed([p for p in passages if p.id not in giving]))

    # Copies go, or the answer would still stand whole in one of them.
    if halves := _halves(item, support):
        at = passages.index(collection.passage(support.id) or support)
        cut = [p for p in [*passages[:at], *halves, *passages[at:]] if p.id not in giving]
        yield Plant(
            causes.SPLIT,
            changed(cut),
            replace(WORKING, k=1),
            took=lambda trace: [p.id for p in trace.rounds[-1].passages] == [halves[0].id],
        )

    yield buried(causes.NEVER_RETRIEVED, 25, [None])
    yield buried(causes.BELOW_CUT, 6, range(WORKING.k + 1, 21))

    whole = f"{support.title} {support.text}"
    for tokens in range(64, _FEWEST_TOKENS - 1, -8):
        if not item.find(clip(whole, tokens + 8)):
            settings = replace(WORKING, passage_tokens=tokens)
            yield Plant(causes.DROPPED, collection, settings, took=none_read)
            break

    misled = changed([_decoy(item, 0, f"The answer is {item.wrong}."), *passages])
    yield Plant(causes.NOT_USED, misled, took=lambda trace: not none_read(trace))

    yield Plant(causes.GATE_PASSED, collection, method="skill")
    strict = replace(WORKING, threshold=1.0)
    yield Plant(causes.GATE_REJECTED, collection, strict)

    within_reach = range(WORKING.k + 1, WORKING.max_passages + 1)
    next_in_line = buried(causes.GAVE_UP, WORKING.k, within_reach)
    yield replace(next_in_line, settings=strict, method="skill")


def _decoy(item: Item, number: int, reply: str) -> Passage:
    """A forum thread that repeats the question, and so outranks the documents."""
    text = f"{item.question} {reply}"
    return Passage(f"thread-{number}", item.question, text, source=f"forum/{number}.txt")


def _halves(item: Item, passage: Passage) -> tuple[Passage, Passage] | None:
    """The passage cut just before the answer, as a page break might cut it."""
    match = item.find(passage.text)
    start = passage.text.rfind(" ", 0, match.start() + 1) if match else -1
    if start <= 0 or item.find(passage.title):
        return None
    first, second = passage.text[:start], passage.text[start + 1 :]
    return replace(passage, id="half-1", text=first), replace(passage, id="half-2", text=second)
