"""One round in the making: its searches and notes, then its attempt."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from statistics import fmean

from skillrag.corpus.terms import terms
from skillrag.loop.answering import answer, parse_answer
from skillrag.loop.check import EvidenceProbes, check, reading_of
from skillrag.loop.events import Answering
from skillrag.loop.evidence import on_subject
from skillrag.loop.gates import Gate
from skillrag.loop.program import Program
from skillrag.loop.prompts.base import Prompts
from skillrag.model.requests import Reply, Request
from skillrag.retrieval.retriever import Retriever
from skillrag.settings import Settings
from skillrag.trace import Fork, Note, Passage, Round, Search

RANKING_DEPTH = 20


@dataclass(frozen=True)
class RoundSetup:
    """The part of a pipeline that searches and answers."""

    settings: Settings
    retriever: Retriever
    prompts: Prompts
    gate: Gate
    evidence_probes: EvidenceProbes | None
    clip: Callable[[str, int], str]
    fork: Fork | None


class RoundBuilder:
    """What a skill may do: ask the model, note what it said, and search."""

    def __init__(
        self, setup: RoundSetup, earlier: Sequence[Round], query: str | None = None
    ) -> None:
        self.setup = setup
        self.edited_query = query
        """Takes the place of the round's first query, and is None once it has."""
        self.steps: list[Search | Note] = []
        self._findings: list[str] = []
        self.finding_replies: list[Reply] = []
        self._earlier = tuple(earlier)
        self._evidence = list(earlier[-1].passages if earlier else ())
        self._pinned = {passage.id for passage in setup.fork.pin} if setup.fork else set()
        self._barred = set(setup.fork.drop) - self._pinned if setup.fork else set()
        self._aside: list[Passage] = []

    @property
    def evidence(self) -> tuple[Passage, ...]:
        """What an attempt would read now."""
        return self._within_budget()[0]

    def note(self, label: str, text: str, malformed: bool = False) -> Program[None]:
        self.steps.append(Note(label, text, malformed))
        yield self.steps[-1]

    def establish(self, finding: str, reply: Reply | None = None) -> None:
        """Begin the attempt's reasoning with a finding. The gate weighs its `reply` too."""
        self._findings.append(finding)
        self.finding_replies += [reply] if reply else []

    def is_new(self, query: str) -> bool:
        """Whether the query has something to search for that was not searched for just so."""
        if self.edited_query:
            return True
        asked = [query for round_ in self._earlier for query in round_.queries]
        asked += [search.query for search in self._searches()]
        return set(terms(query)) not in [set(), *(set(terms(old)) for old in asked)]

    def search(self, query: str, count: int | None = None) -> Program[list[Passage]]:
        """Add the best `count` passages that are not evidence already, and return them."""
        query, count = self._edited(query), count or self.setup.settings.k
        hits = self._hits(query)
        unseen = self._unseen(hits)
        # A dropped passage gives up its place, and is listed so that it can be let back in.
        self._aside += [self._fitted(hit) for hit in unseen[:count] if hit.id in self._barred]
        allowed = [hit for hit in unseen if hit.id not in self._barred]
        return (yield from self._add(query, hits, allowed[:count]))

    def found_again(self) -> list[Passage]:
        """The earlier evidence that is among the latest search's best `k` hits."""
        latest = self._searches()[-1]
        best = latest.ranking[: self.setup.settings.k]
        return [it for it in self._evidence if it.id in best and it not in latest.passages]

    def look_up(self, query: str) -> Program[list[Passage]]:
        """The few passages on the query's own subject, new or not. The new join the evidence."""
        is_new, query = self.is_new(query), self._edited(query)
        hits, k = self._hits(query), self.setup.settings.k
        allowed = [hit for hit in hits if hit.id not in self._barred]
        if is_new:
            chosen = on_subject(query, allowed, k)
            yield from self._add(query, hits, self._unseen(chosen))
        else:
            yield from self.note("Searched before", query)
            chosen = on_subject(query, [hit for hit in allowed if not self._unseen([hit])], k)
        return [self._fitted(hit) for hit in chosen]

    def pin(self) -> Program[None]:
        """Add the passages that the fork pinned."""
        if self.setup.fork and (pinned := self.setup.fork.pin):
            yield from self._add("", pinned, self._unseen(pinned))

    def keep_only(self, useful: Iterable[Passage]) -> None:
        """Set the rest of the evidence aside, since it would lead a small model astray."""
        self._set_aside_unless({passage.id for passage in useful} | self._pinned)

    def attempt(self, question: str, skill: str | None) -> Program[Round]:
        """Answer from the evidence so far, and put the attempt before the gate."""
        self._set_aside_unless({passage.id for passage in self._evidence} - self._barred)
        passages, dropped = self._within_budget()
        yield Answering()
        request, reply, given = yield from self._answer(question, passages)
        whole = reduce(Reply.followed_by, [*self.finding_replies, reply])
        text, checked, reading = (request.opening + reply.text).strip(), None, None
        if passages and self.setup.prompts.check and self.setup.settings.prober != "states":
            checked = yield from check(request.messages, text, self.setup.prompts.check)
            reading = reading_of(whole, checked, self.setup.evidence_probes)
        return Round(
            skill=skill,
            steps=tuple(self.steps),
            passages=passages,
            dropped=dropped,
            prompt=request.messages,
            text=text,
            answer=given,
            logprob=fmean(whole.logprobs),
            # With nothing found this is the closed-book attempt again, and is judged as strictly.
            verdict=self.setup.gate.judge(whole, not passages, reading),
            cost=reply.cost + checked.cost if checked else reply.cost,
            set_aside=tuple({passage.id: passage for passage in self._aside}.values()),
            states=whole.states,
            evidence=reading.evidence if reading else None,
            backed=reading.backed if reading else None,
            check_states=checked.states if checked else None,
        )

    def _answer(
        self, question: str, passages: Sequence[Passage]
    ) -> Program[tuple[Request, Reply, str]]:
        prompts = self.setup.prompts
        if self.setup.settings.answers == "full" and prompts.full_answer:
            request = prompts.full_answer(question, passages, self._findings)
            reply: Reply = yield request
            return request, reply, reply.text.strip()
        request = prompts.answer(question, passages, self._findings)
        reply = yield from answer(request)
        return request, reply, parse_answer(reply.text)

    def _edited(self, query: str) -> str:
        query, self.edited_query = self.edited_query or query, None
        return query

    def _searches(self) -> list[Search]:
        return [step for step in self.steps if isinstance(step, Search)]

    def _hits(self, query: str) -> list[Passage]:
        settings = self.setup.settings
        depth = max(RANKING_DEPTH, settings.max_passages + len(self._evidence) + len(self._barred))
        return self.setup.retriever.search(query, depth)

    def _unseen(self, passages: Sequence[Passage]) -> list[Passage]:
        seen = {passage.id for passage in self._evidence}
        return [passage for passage in passages if passage.id not in seen]

    def _add(
        self, query: str, hits: Sequence[Passage], new: Sequence[Passage]
    ) -> Program[list[Passage]]:
        fitted = [self._fitted(passage) for passage in new]
        self._evidence += fitted
        ranking = tuple(hit.id for hit in hits[:RANKING_DEPTH])
        self.steps.append(Search(query, ranking, tuple(fitted)))
        yield self.steps[-1]
        return fitted

    def _set_aside_unless(self, kept: set[str]) -> None:
        self._aside += [passage for passage in self._evidence if passage.id not in kept]
        self._evidence = [passage for passage in self._evidence if passage.id in kept]

    def _fitted(self, passage: Passage) -> Passage:
        tokens = self.setup.settings.passage_tokens
        title = self.setup.clip(passage.title, tokens // 4)
        whole = passage.text + passage.cut
        kept = self.setup.clip(f"{title} {whole}", tokens)[len(title) + 1 :]
        return replace(passage, title=title, text=kept, cut=whole[len(kept) :])

    def _within_budget(self) -> tuple[tuple[Passage, ...], tuple[Passage, ...]]:
        """Passages that ranked lowest in their search go first, and among those the oldest."""
        evidence = self._evidence
        steps = [step for round_ in self._earlier for step in round_.steps] + self.steps
        place = {
            passage.id: -1 if passage.id in self._pinned else place
            for step in steps
            if isinstance(step, Search)
            for place, passage in enumerate(step.passages)
        }
        excess = max(len(evidence) - self.setup.settings.max_passages, 0)
        dropped = sorted(evidence, key=lambda passage: -place.get(passage.id, 0))[:excess]
        return tuple(passage for passage in evidence if passage not in dropped), tuple(dropped)
