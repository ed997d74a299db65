"""How much of the known support each retriever finds. No language model is involved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillrag import intervals
from skillrag.corpus.collection import Collection
from skillrag.errors import SkillRagError, one_line
from skillrag.retrieval.registry import DISTINCT, open_retriever
from skillrag.settings import Settings
from skillrag.tasks import Progress, Report, silent
from skillrag.trace import Estimate, Question

COMPARED = (*DISTINCT, "bm25 --rerank", "hybrid --rerank")
"""Every way to retrieve that differs in kind, as `--retriever` spells it."""


@dataclass(frozen=True)
class Recall:
    retriever: str
    """Such as `hybrid --rerank`."""
    recall: Estimate
    """The mean share of a question's support that is in the top k."""
    complete: Estimate
    """The share of questions with all of it there."""
    found: dict[str, float]
    """That share, by question id, for the questions that name their support."""
    notice: str | None = None
    """About support that matches nothing in the collection, and so counts as not found."""
    gain: Estimate | None = None
    """In a comparison, `recall` less BM25's, paired by question."""

    @property
    def questions(self) -> int:
        return len(self.found)


@dataclass(frozen=True)
class Comparison:
    results: tuple[Recall, ...]
    """BM25 first."""
    unavailable: dict[str, str]
    """Retrievers that could not run, such as those whose model cannot be downloaded, and why."""

    @property
    def best(self) -> Recall:
        return max(self.results, key=lambda result: result.recall.value)

    @property
    def verdict(self) -> str:
        best = self.best
        if not best.gain:
            return "No retriever that ran finds more of the support than bm25."
        lead = f"{best.retriever} finds the most: {best.gain} more recall than bm25"
        return f"{lead}." if best.gain.low > 0 else f"{lead}, which could be chance."


def recall(
    collection: Collection,
    questions: Sequence[Question],
    k: int,
    settings: Settings | None = None,
    report: Report = silent,
) -> Recall:
    """Pass questions unresolved: where support is a file or a page, any passage of it counts."""
    return _Evaluation(collection, questions, k, report).run(settings or Settings())


def compare_retrievers(
    collection: Collection,
    questions: Sequence[Question],
    k: int,
    report: Report = silent,
    settings: Settings | None = None,
    retrievers: Sequence[str] = COMPARED,
) -> Comparison:
    """Each of `retrievers` beside BM25, with the encoder and files of `settings`."""
    evaluation, settings = _Evaluation(collection, questions, k, report), settings or Settings()
    baseline = evaluation.run(replace(settings, retriever="bm25", rerank=False))
    results, unavailable = [baseline], {}
    for name in (name for name in retrievers if name != baseline.retriever):
        retriever, _, rerank = name.partition(" ")
        try:
            result = evaluation.run(replace(settings, retriever=retriever, rerank=bool(rerank)))
        except SkillRagError as error:
            unavailable[name] = one_line(error)
        else:
            gains = [share - baseline.found[id_] for id_, share in result.found.items()]
            results.append(replace(result, gain=intervals.difference(gains)))
    return Comparison(tuple(results), unavailable)


def retriever_name(settings: Settings) -> str:
    return settings.retriever + " --rerank" * settings.rerank


class _Evaluation:
    def __init__(
        self, collection: Collection, questions: Sequence[Question], k: int, report: Report
    ) -> None:
        self._collection, self._k, self._report = collection, k, report
        resolver = collection.holding_support(questions).resolver()
        self._required = [(each, resolver.alternatives(each)) for each in questions if each.support]
        self._notice = resolver.notice()
        if not self._required:
            raise SkillRagError(
                "No question names its support. Add a `support` column (a file, a file and page, "
                "a title or a quotation), or mark passages as support in the app."
            )
        if len(resolver.unmatched) == sum(len(each.support) for each, _ in self._required):
            place = repr(collection.name) if collection.name else "what your retriever returns"
            raise SkillRagError(f"None of the support is in {place}. {self._notice}")

    def run(self, settings: Settings) -> Recall:
        retriever = open_retriever(self._collection, settings, self._report)
        name, found = retriever_name(settings), {}
        for done, (question, groups) in enumerate(self._required, 1):
            hits = {hit.id for hit in retriever.search(question.question, self._k)}
            found[question.id] = sum(bool(hits & any_of) for any_of in groups) / len(groups)
            self._report(Progress(f"Searching with {name}", done, len(self._required), "questions"))
        mean = intervals.mean(list(found.values()))
        complete = intervals.share([share == 1 for share in found.values()])
        assert mean and complete
        # Where every share is 0 or 1 the two are one figure, and Wilson's interval is the sounder.
        is_binary = set(found.values()) <= {0, 1}
        return Recall(name, complete if is_binary else mean, complete, found, self._notice)
