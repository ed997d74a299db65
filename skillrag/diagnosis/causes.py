"""Why an answer is wrong: one cause each, from the first of these rules that applies."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from skillrag.corpus.collection import Collection
from skillrag.diagnosis.answer_search import ON_TOPIC, AnswerSearch, whole_text
from skillrag.diagnosis.required_passages import (
    Alternatives,
    continuations,
    first_hits,
    passages_seen,
    required_passages,
    searches,
)
from skillrag.grading.verdicts import declined, ended_right, is_unanswered, judge, judgement
from skillrag.loop.explaining import shown_percents
from skillrag.trace import LOGGED, Passage, Question, Round, Trace

NOT_IN_COLLECTION = "not in the collection"
SPLIT = "split across chunks"
NEVER_RETRIEVED = "never retrieved"
BELOW_CUT = "ranked below the cut"
DROPPED = "dropped by the token budget"
NOT_USED = "in the prompt but not used"
GATE_PASSED = "the gate passed a wrong answer"
GATE_REJECTED = "the gate rejected a right one"
GAVE_UP = "gave up too early"
NOT_IN_PASSAGES = "not in the passages"
MISSED = "missed by the retriever"
ANSWERED_ANYWAY = "answered what has no answer"

CAUSES = {
    NOT_IN_COLLECTION: "The collection lacks the support, or no passage in it gives the answer.",
    SPLIT: "One chunk was retrieved, and the answer runs on into the next, which was not.",
    NOT_IN_PASSAGES: "The passages lack the support. Only the collection could show why.",
    MISSED: "The collection has the support, and the logged passages lack it.",
    NEVER_RETRIEVED: "No search had the support in its top 20.",
    BELOW_CUT: "A search had the support in its top 20, but below the passages that were taken.",
    DROPPED: "The support was retrieved, then cut short or left out of the prompt.",
    NOT_USED: "One prompt held all of the support, and the model still answered wrongly.",
    ANSWERED_ANYWAY: "The question is unanswerable, and the logged system did not decline.",
    GATE_PASSED: "The gate accepted a wrong answer before any search, or where none is right.",
    GATE_REJECTED: "An attempt was right, and the gate turned it down.",
    GAVE_UP: "The router stopped with rounds left, and the support was within their reach.",
}
"""In the order of the chain, from the documents to the router."""
LOGGED_CAUSES = (NOT_IN_COLLECTION, SPLIT, NOT_IN_PASSAGES, MISSED, NOT_USED, ANSWERED_ANYWAY)
"""A log shows no ranking, budget, gate or router."""
LOOP_CAUSES = tuple(it for it in CAUSES if it not in (NOT_IN_PASSAGES, MISSED, ANSWERED_ANYWAY))
"""Of our own loop, over a collection."""
NEED_A_COLLECTION = (NOT_IN_COLLECTION, SPLIT, MISSED)

_SHOWN = 3
_DEPTH = 20
_SENTENCE_WORDS, _NEAR_TOPIC = 5, 0.35
_QUOTED_CHARACTERS = 120
_MARK_SUPPORT = "Mark the support to settle it."


@dataclass(frozen=True)
class Cause:
    name: str
    evidence: str
    passages: tuple[str, ...] = ()
    provisional: bool = False
    """It is a guess. The evidence says why, and what would settle it."""

    def guessed(self, why: str) -> "Cause":
        return replace(self, evidence=f"{self.evidence} This is a guess. {why}", provisional=True)


def cause_of(trace: Trace, question: Question, collection: Collection | None) -> Cause | None:
    """None unless the answer is known to be wrong. Pass a collection only as the trace saw it.

    Logged passages that have no answer get a cause if they are known to lack the support.
    """
    if is_unanswered(trace) and (question.answers or question.support):
        found = _LoggedCase(trace, question, collection).cause()
        return None if found.name == NOT_USED else found
    if ended_right(trace, question) is not False:
        return None
    if trace.method == LOGGED and not trace.fork:
        return _LoggedCase(trace, question, collection).cause()
    case = _Case(trace, question, collection)
    if cause := case.right_attempt_rejected() or case.no_answer_is_right():
        return cause
    cause = (
        case.absent()
        or case.accepted_before_searching()
        or case.support_unknown()
        or case.unused()
        or case.split()
        or case.never_ranked()
        or case.ranked_low()
        or case.dropped()
    )
    doubt = "" if cause.provisional else case.doubt(cause)
    return cause.guessed(doubt) if doubt else cause


class _Case:
    """One wrong answer. Each rule may assume that those before it did not apply."""

    def __init__(self, trace: Trace, question: Question, collection: Collection | None) -> None:
        self.trace, self.question, self.collection = trace, question, collection
        self.required = required_passages(question, trace, collection)
        self.search = AnswerSearch(question, collection)
        self.seen = passages_seen(trace)
        self.searches = searches(trace)
        self.unretrieved = self.required.unmet(self.seen)
        self.last = trace.rounds[-1]
        retrievals = sum(not round_.closed_book for round_ in trace.rounds)
        stopped = trace.outcome == "abstained" and self.last.routing
        self.rounds_left = trace.settings.rounds - retrievals if stopped else 0

    def doubt(self, cause: Cause) -> str:
        """Why a cause that rests on the required passages may be mistaken, if it may."""
        for round_ in self._rejected():
            if judgement(round_.answer, self.question).cannot_tell:
                return (
                    f"The gate turned down “{round_.answer}”, and the judge cannot tell whether "
                    "that is right. Mark it to settle it."
                )
        if self.required.doubt and cause.name != GATE_PASSED:
            return f"{self.required.doubt} {_MARK_SUPPORT}"
        return ""

    def right_attempt_rejected(self) -> Cause | None:
        right = [each for each in self._rejected() if judge(each.answer, self.question)]
        if not right:
            return None
        best = max(right, key=lambda round_: round_.confidence)
        ids = {id_ for any_of in self.required.each for id_ in any_of}
        has, needed = shown_percents(best.verdict)
        return Cause(
            GATE_REJECTED,
            f"{self._attempt(best).capitalize()} answered “{best.answer}”, which is right, but "
            f"its confidence of {has / 100:.2f} was under the threshold of {needed / 100:.2f}.",
            tuple(passage.id for passage in best.passages if passage.id in ids),
        )

    def no_answer_is_right(self) -> Cause | None:
        if not self.question.unanswerable:
            return None
        return Cause(GATE_PASSED, f"The question is unanswerable, yet {self._accepted()}.")

    def absent(self) -> Cause | None:
        if not self.required.absent:
            return None
        if lost := _ids(self.required.each):
            return Cause(NOT_IN_COLLECTION, f"The collection has no passage {_listed(lost)}.", lost)
        answer = self.required.answers[0]
        return Cause(
            NOT_IN_COLLECTION, f"A search for {_quoted(answer)} found no passage that gives it."
        )

    def accepted_before_searching(self) -> Cause | None:
        if self.searches or not self.last.verdict.passed:
            return None
        return Cause(
            GATE_PASSED, f"Before any search, {self._accepted()}.", _firsts(self.required.each)
        )

    def support_unknown(self) -> Cause | None:
        if self.required.each:
            return None
        if self.required.answers:
            evidence = f"No retrieved passage gives {_quoted(self.required.answers[0])}."
            if not self.trace.collection:
                return self.without_collection(evidence)
            return Cause(NEVER_RETRIEVED, evidence).guessed(
                "The collection has since changed or gone, so it cannot be searched."
            )
        why = f"Nothing shows which passages the question needs. {_MARK_SUPPORT}"
        if not self.searches:
            return Cause(NEVER_RETRIEVED, "No search was made.")
        if self.last.verdict.passed:
            return Cause(GATE_PASSED, f"After retrieval, {self._accepted()}.").guessed(why)
        if self.rounds_left:
            return Cause(GAVE_UP, self._stopped().strip()).guessed(why)
        topics = {id_: self.search.relevance(whole_text(it)) for id_, it in self.seen.items()}
        if near := [id_ for id_, topic in topics.items() if topic >= ON_TOPIC]:
            evidence = f"A prompt held {self._named(near)}, which has most of the question's words."
            return Cause(NOT_USED, evidence, tuple(near)).guessed(why)
        evidence = "No retrieved passage has most of the question's words."
        return Cause(NEVER_RETRIEVED, evidence).guessed(why)

    def without_collection(self, evidence: str) -> Cause:
        cause = Cause(
            NOT_IN_PASSAGES,
            f"{evidence} Whether your documents lack it or your retriever missed it cannot be "
            "known without the collection.",
        )
        texts = map(whole_text, self.seen.values())
        is_long = any(len(answer.split()) >= _SENTENCE_WORDS for answer in self.required.answers)
        if is_long and any(self.search.relevance(text) >= _NEAR_TOPIC for text in texts):
            return cause.guessed(f"A passage may give it in other words. {_MARK_SUPPORT}")
        return cause

    def unused(self) -> Cause | None:
        for round_ in reversed(self.trace.rounds):
            intact = [passage.id for passage in round_.passages if not self._is_cut(passage)]
            if self.required.met_by(intact):
                ids = tuple(id_ for id_ in _ids(self.required.each) if id_ in intact)
                evidence = (
                    f"The prompt of {self._attempt(round_)} held {self._named(ids)}, "
                    f"and the model answered “{round_.answer}”."
                )
                return Cause(NOT_USED, evidence, ids)
        return None

    def split(self) -> Cause | None:
        if not self.collection or not self.unretrieved:
            return None
        if sum(id_ in self.seen for id_ in self.required.straddled) == 1:
            ids = self.required.straddled
            evidence = (
                f"The text that gives “{self.required.answers[0]}” begins in one chunk "
                f"of {self._named(ids)} and ends in the next, and only one was retrieved."
            )
            return Cause(SPLIT, evidence, ids)
        # Any neighbour of any hit would be too easy to meet in a long section.
        matched = first_hits(self.trace).union(*(it for it in self.required.each if not it[1:]))
        beside = {
            other.id: id_
            for id_, passage in self.seen.items()
            if id_ in matched
            for other in continuations(self.collection.passage(id_) or passage, self.collection)
        }
        if not self.required.met_by([*self.seen, *beside]):
            return None
        missing = next(id_ for id_ in self.unretrieved[0] if id_ in beside)
        evidence = (
            f"One chunk of {self._named([missing])} was retrieved, but the support is in the "
            "chunk next to it, which was not."
        )
        return Cause(SPLIT, evidence, (missing, beside[missing]))

    def never_ranked(self) -> Cause | None:
        ranked = [id_ for search in self.searches for id_ in search.ranking]
        if not (ids := _firsts(self.required.unmet([*ranked, *self.seen]))):
            return None
        if not self.searches:
            return Cause(NEVER_RETRIEVED, f"No search was made for {self._named(ids)}.", ids)
        count = len(self.searches)
        searched = "The one search did not have" if count == 1 else f"None of {count} searches had"
        evidence = f"{searched} {self._named(ids)} in its top 20."
        return Cause(NEVER_RETRIEVED, evidence + self._stopped(), ids)

    def ranked_low(self) -> Cause | None:
        if not self.unretrieved:
            return None
        best = [
            min(
                (search.ranking.index(id_) + 1, id_, search.query, len(search.passages))
                for search in self.searches
                for id_ in any_of
                if id_ in search.ranking
            )
            for any_of in self.unretrieved
        ]
        rank, id_, query, taken = max(best)
        ids = tuple(each[1] for each in best)
        place = f"The search “{query}” put {self._named([id_])} at rank {rank}"
        reach = self.rounds_left * self.trace.settings.k
        if any(
            self.required.met_by(
                [*self.seen, *[each for each in search.ranking if each not in self.seen][:reach]]
            )
            for search in self.searches
        ):
            evidence = f"{place}, among the next {reach} that could be read.{self._stopped()}"
            return Cause(GAVE_UP, evidence, ids)
        return Cause(BELOW_CUT, f"{place}, and took {_counted(taken, 'new passage')}.", ids)

    def dropped(self) -> Cause:
        """All that is left: everything was retrieved, and no prompt held it all, whole."""
        fullest = min(
            reversed(self.trace.rounds),
            key=lambda round_: len(self.required.unmet(passage.id for passage in round_.passages)),
        )
        settings, held = self.trace.settings, [passage.id for passage in fullest.passages]
        if left_out := self.required.unmet(held):
            ids = tuple(next(id_ for id_ in any_of if id_ in self.seen) for any_of in left_out)
            over = {passage.id for round_ in self.trace.rounds for passage in round_.dropped}
            why = (
                f"a prompt holds {_counted(settings.max_passages, 'passage')} at most"
                if over.intersection(ids)
                else "it was set aside"
            )
            evidence = f"A search found {self._named(ids)}, but {why}, so no prompt held it all."
            return Cause(DROPPED, evidence, ids)
        needed = _ids(self.required.each)
        ids = tuple(p.id for p in fullest.passages if p.id in needed and self._is_cut(p))
        has_answer = self.search.stated_in(whole_text(self.seen[ids[0]]))
        evidence = (
            f"The prompt held {self._named(ids)} cut to {settings.passage_tokens} tokens, "
            f"which lost {'the answer' if has_answer else 'part of the support'}."
        )
        return Cause(DROPPED, evidence, ids)

    def _is_cut(self, passage: Passage) -> bool:
        """Whether the budget took what matters: the answer, or anything if that is not known."""
        if not passage.cut.strip():
            return False
        whole = self.search.fit(whole_text(passage))
        kept = self.search.fit(f"{passage.title} {passage.text}")
        if whole.stated:
            return not kept.stated
        return not whole.likely or not whole.wording or kept.wording < whole.wording

    def _rejected(self) -> list[Round]:
        return [round_ for round_ in self.trace.rounds if not round_.verdict.passed]

    def _accepted(self) -> str:
        return (
            f"the gate accepted “{self.last.answer}” with a confidence of "
            f"{self.last.confidence:.2f} (threshold {self.last.verdict.threshold:.2f})"
        )

    def _stopped(self) -> str:
        left = _counted(self.rounds_left, "round")
        return f" The router stopped with {left} left." if self.rounds_left else ""

    def _attempt(self, round_: Round) -> str:
        if round_.closed_book:
            return "the closed-book attempt"
        return f"round {self.trace.rounds.index(round_) + 1}"

    def _named(self, ids: Iterable[str]) -> str:
        def name(id_: str) -> str:
            passage = self.seen.get(id_) or (self.collection and self.collection.passage(id_))
            if passage and self.trace.method == LOGGED:
                # The ids of logged passages are often made up here, and say nothing.
                return passage.title or passage.source or passage.text
            return (passage.title or passage.source or id_) if passage else id_

        return _listed(map(name, ids))


class _LoggedCase(_Case):
    """Another system's answer, of which only the passages are known."""

    def cause(self) -> Cause:
        if self.question.unanswerable:
            return Cause(ANSWERED_ANYWAY, f"The question is unanswerable, and {self._said()}.")
        cause = self.absent() or self.support_unknown() or self.unused() or self.split()
        cause = cause or self._missed()
        if self.required.doubt and not cause.provisional:
            return cause.guessed(f"{self.required.doubt} {_MARK_SUPPORT}")
        return cause

    def support_unknown(self) -> Cause | None:
        if self.required.each:
            return None
        if self.required.answers:
            answer = _quoted(self.required.answers[0])
            return self.without_collection(f"No retrieved passage gives {answer}.")
        if not self.seen:
            return Cause(NOT_IN_PASSAGES, "Nothing was retrieved.")
        why = f"Nothing shows which passages the question needs. {_MARK_SUPPORT}"
        if evidence := self.last.evidence:
            is_enough = evidence.likeliest == "enough"
            seen = f"The observer gives {evidence.enough:.0%} that the passages hold the answer"
        else:
            topics = (self.search.relevance(whole_text(it)) for it in self.seen.values())
            is_enough = max(topics) >= ON_TOPIC
            seen = f"{'A' if is_enough else 'No'} passage has most of the question's words"
        return Cause(NOT_USED if is_enough else NOT_IN_PASSAGES, f"{seen}.").guessed(why)

    def unused(self) -> Cause | None:
        if not self.required.met_by(self.seen):
            return None
        ids = tuple(id_ for id_ in _ids(self.required.each) if id_ in self.seen)
        return Cause(NOT_USED, f"The support is in {self._named(ids)}, and {self._said()}.", ids)

    def _missed(self) -> Cause:
        ids = _firsts(self.unretrieved)
        if not self.collection:
            return self.without_collection(f"No retrieved passage is {self._named(ids)}.")
        ranking = [hit.id for hit in self.collection.search(self.question.question, _DEPTH)]
        ranks = [
            min((ranking.index(id_) + 1 for id_ in any_of if id_ in ranking), default=0)
            for any_of in self.unretrieved
        ]
        place = (
            f"has it at rank {max(ranks)}" if all(ranks) else f"misses it too, in its top {_DEPTH}"
        )
        evidence = (
            f"Your documents have it in {self._named(ids)}, and your retriever missed it. "
            f"A keyword search for the question {place}."
        )
        return Cause(MISSED, evidence, ids)

    def _said(self) -> str:
        if declined(self.trace):
            return "the system declined"
        return f"the system answered {_quoted(self.trace.answer)}"


def _quoted(text: str) -> str:
    line = " ".join(text.split())
    return f"“{line[:_QUOTED_CHARACTERS].rstrip()}{'…' * (len(line) > _QUOTED_CHARACTERS)}”"


def _ids(groups: Iterable[Alternatives]) -> tuple[str, ...]:
    return tuple(id_ for any_of in groups for id_ in any_of)


def _firsts(groups: Iterable[Alternatives]) -> tuple[str, ...]:
    return tuple(any_of[0] for any_of in groups)


def _listed(names: Iterable[str]) -> str:
    quoted = [_quoted(name) for name in dict.fromkeys(names)]
    if len(quoted) > _SHOWN:
        quoted[_SHOWN:] = [f"{len(quoted) - _SHOWN} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), quoted[-1]]))


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
