"""Drafts until there are enough questions of each kind, or the collection has no more to give."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

from skillrag.corpus.collection import Collection
from skillrag.corpus.terms import terms
from skillrag.errors import SkillRagError
from skillrag.loop.program import Program
from skillrag.model.remote import writer_of
from skillrag.model.requests import LanguageModel
from skillrag.study.batch import run_batch
from skillrag.study.drafting.checks import DraftRejectedError
from skillrag.study.drafting.kinds import DIRECT, KINDS, Draft
from skillrag.study.drafting.sentences import Sentence, sampled_sentences
from skillrag.tasks import Progress, Report, silent
from skillrag.trace import Question

MODEL_WRITTEN = "model-written"
"""The `source` of every drafted question."""
MOST = 500
_SHARES = {"reworded": 0.2, "two-passage": 0.1, "unanswerable": 0.1}
_TRIES_A_QUESTION = 6
_SPARE_TRIES = 20


@dataclass(frozen=True)
class Drafted:
    questions: list[Question]
    wanted: int
    model: str
    rejected: Counter[str]
    """How many drafts were thrown away, by reason."""

    @property
    def summary(self) -> str:
        kinds = Counter(question.kind for question in self.questions)
        made = ", ".join(f"{kinds[kind]} {kind}" for kind in KINDS if kinds[kind])
        count = len(self.questions)
        short = f" of the {self.wanted}" if count < self.wanted else ""
        return (
            f"{self.model} wrote {count}{short} question{'s' * (self.wanted > 1)}: {made}. "
            f"Drafts that failed a check and were thrown away: {self.rejected.total()}."
        )


def draft_questions(
    model: LanguageModel,
    collection: Collection,
    wanted: int,
    seed: int = 0,
    report: Report = silent,
    stopped: Callable[[], bool] = lambda: False,
) -> Drafted:
    """The same call gives the same questions, and reuses whatever an earlier one generated."""
    if not 1 <= wanted <= MOST:
        raise SkillRagError(f"Draft from 1 to {MOST} questions, not {wanted}.")
    tries = _TRIES_A_QUESTION * wanted + _SPARE_TRIES
    sentences = islice(sampled_sentences(collection, seed), tries)
    drafts: list[Draft] = []
    tried, rejected = Counter[str](), Counter[str]()

    def show(more: int) -> None:
        report(Progress("Drafting questions", len(drafts) + more, wanted, "question"))

    # In batches, so that the result does not depend on which draft the model ends first.
    while not stopped() and (
        batch := list(zip(_kinds_to_try(drafts, tried, wanted), sentences, strict=False))
    ):
        tried.update(kind for kind, _ in batch)
        for outcome in _run(model, collection, batch, show, stopped):
            if isinstance(outcome, str):
                rejected[outcome] += 1
            elif any(_repeats(outcome, earlier) for earlier in drafts):
                rejected["a repeat of another question"] += 1
            else:
                drafts.append(outcome)
    if not drafts:
        raise SkillRagError("Stopped." if stopped() else _why_none(collection, rejected))
    questions = [_question(n, draft, collection) for n, draft in enumerate(drafts, 1)]
    endpoint = writer_of(model)
    return Drafted(questions, wanted, endpoint.model if endpoint else model.info.name, rejected)


def _kinds_to_try(drafts: Sequence[Draft], tried: Counter[str], wanted: int) -> list[str]:
    made, missing = Counter(draft.kind for draft in drafts), wanted - len(drafts)
    quotas = {kind: int(share * wanted + 0.5) for kind, share in _SHARES.items()}
    harder = [
        kind
        for kind, quota in quotas.items()
        if tried[kind] < _TRIES_A_QUESTION * quota
        for _ in range(quota - made[kind])
    ]
    # The harder kinds go first, since a try that falls short still gives a direct question.
    return harder[-missing:] if harder and missing else [DIRECT] * missing


def _run(
    model: LanguageModel,
    collection: Collection,
    batch: Sequence[tuple[str, Sentence]],
    show: Callable[[int], None],
    stopped: Callable[[], bool],
) -> list[Draft | str]:
    """In the batch's order, each draft or why it was rejected."""
    outcomes: dict[int, Draft | str] = {}

    def attempt(number: int, kind: str, sentence: Sentence) -> Program[None]:
        try:
            outcomes[number] = yield from KINDS[kind](sentence, collection)
        except DraftRejectedError as rejection:
            outcomes[number] = str(rejection)

    def show_passed(_: int) -> None:
        show(sum(isinstance(outcome, Draft) for outcome in outcomes.values()))

    programs = [(Question(str(n), ""), attempt(n, *each)) for n, each in enumerate(batch)]
    with closing(run_batch(model, programs, stopped, show_passed)) as events:
        for _, event in events:
            if isinstance(event, Exception):
                raise event
    return [outcomes[number] for number in sorted(outcomes)]


def _repeats(draft: Draft, earlier: Draft) -> bool:
    same_words = set(terms(draft.question)) == set(terms(earlier.question))
    return same_words or not {it.text for it in draft.support}.isdisjoint(
        it.text for it in earlier.support
    )


def _question(number: int, draft: Draft, collection: Collection) -> Question:
    support = tuple(_reference(sentence, collection) for sentence in draft.support)
    answers = (draft.answer,) if draft.answer else ()
    return Question(f"draft-{number}", draft.question, answers, support, draft.kind, MODEL_WRITTEN)


def _reference(sentence: Sentence, collection: Collection) -> str:
    """The quotation where it finds its passage: unlike an id, it outlasts a new chunk size."""
    found = collection.resolver().alternatives(Question("", "", support=(sentence.text,)))
    return sentence.text if sentence.passage.id in found[0] else sentence.passage.id


def _why_none(collection: Collection, rejected: Counter[str]) -> str:
    if not rejected:
        return f"The collection {collection.name!r} has no sentence to ask about."
    return (
        f"All {rejected.total()} drafts failed their checks, most often for this: "
        f"{rejected.most_common(1)[0][0]}. Try a larger model, or write the questions yourself."
    )
