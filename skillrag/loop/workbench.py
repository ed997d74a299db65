"""One round in the making: its searches and notes, then its attempt."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean

from skillrag.events import Answering
from skillrag.loop.answering import answer, answer_request, parse_answer
from skillrag.loop.kit import Kit, Program
from skillrag.model.requests import Reply, Request
from skillrag.retrieval.terms import terms
from skillrag.trace import Note, Passage, Round, Search

RANKING_DEPTH = 20


class Workbench:
    """What a skill may do: ask the model, note what it said, and search."""

    def __init__(self, kit: Kit, earlier: Sequence[Round]) -> None:
        self.kit = kit
        self.steps: list[Search | Note] = []
        self.findings: list[str] = []
        """Facts that a skill established, for the attempt to read after the passages."""
        self._earlier = tuple(earlier)
        self._evidence = list(earlier[-1].passages if earlier else ())
        self._pinned = {passage.id for passage in kit.fork.pin} if kit.fork else set()
        self._barred = set(kit.fork.drop) - self._pinned if kit.fork else set()
        self._aside: list[Passage] = []

    def note(self, label: str, text: str, malformed: bool = False) -> Program[None]:
        self.steps.append(Note(label, text, malformed))
        yield self.steps[-1]

    def is_new(self, query: str) -> bool:
        """Whether the query has something to search for that was not searched for just so."""
        asked = [query for round_ in self._earlier for query in round_.queries]
        asked += [search.query for search in self._searches()]
        return set(terms(query)) not in [set(), *(set(terms(old)) for old in asked)]

    def search(
        self, query: str, count: int | None = None, all_new: bool = True
    ) -> Program[list[Passage]]:
        """Add `count` passages to the evidence: the best new ones, or else simply the best.

        Returns the best, new or not.
        """
        settings = self.kit.settings
        count = count or settings.k
        seen = {passage.id for passage in self._evidence}
        depth = max(RANKING_DEPTH, count + len(seen))
        hits = self.kit.collection.search(query, depth, settings)
        taken = [hit for hit in (hits if all_new else hits[:count]) if hit.id not in seen][:count]
        yield from self._add(query, hits[:RANKING_DEPTH], taken)
        return [self._fitted(hit) for hit in hits[:count] if hit.id not in self._barred]

    def pin(self) -> Program[None]:
        """Add the passages that the fork pinned."""
        if self.kit.fork and (pinned := self.kit.fork.pin):
            seen = {passage.id for passage in self._evidence}
            yield from self._add("", pinned, [each for each in pinned if each.id not in seen])

    def keep_only(self, useful: Iterable[Passage]) -> None:
        """Set the rest of the evidence aside, since it would lead a small model astray."""
        self._set_aside_unless({passage.id for passage in useful} | self._pinned)

    def attempt(self, question: str, skill: str | None) -> Program[Round]:
        """Answer from the evidence so far, and put the attempt before the gate."""
        self._set_aside_unless({passage.id for passage in self._evidence} - self._barred)
        passages, dropped = self._within_budget()
        request = answer_request(question, passages, self.findings)
        yield Answering()
        reply = yield from answer(request)
        return Round(
            skill=skill,
            steps=tuple(self.steps),
            passages=passages,
            dropped=dropped,
            prompt=request.messages,
            text=reply.text.strip(),
            answer=parse_answer(reply.text),
            logprob=fmean(reply.logprobs),
            # With nothing found this is the closed-book attempt again, and is judged as strictly.
            verdict=self.kit.gate.judge(reply, closed_book=not passages),
            cost=reply.cost,
            set_aside=tuple(self._aside),
            states=reply.states,
        )

    def _searches(self) -> list[Search]:
        return [step for step in self.steps if isinstance(step, Search)]

    def _add(self, query: str, hits: Sequence[Passage], new: Sequence[Passage]) -> Program[None]:
        fitted = tuple(map(self._fitted, new))
        self._evidence += fitted
        self.steps.append(Search(query, tuple(hit.id for hit in hits), fitted))
        yield self.steps[-1]

    def _set_aside_unless(self, kept: set[str]) -> None:
        self._aside += [passage for passage in self._evidence if passage.id not in kept]
        self._evidence = [passage for passage in self._evidence if passage.id in kept]

    def _fitted(self, passage: Passage) -> Passage:
        tokens = self.kit.settings.passage_tokens
        title = self.kit.clip(passage.title, tokens // 4)
        whole = passage.text + passage.cut
        kept = self.kit.clip(f"{title} {whole}", tokens)[len(title) + 1 :]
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
        excess = max(len(evidence) - self.kit.settings.max_passages, 0)
        dropped = sorted(evidence, key=lambda passage: -place.get(passage.id, 0))[:excess]
        return tuple(passage for passage in evidence if passage not in dropped), tuple(dropped)


def ask(request: Request) -> Program[str]:
    """The text of the model's reply."""
    reply: Reply = yield request
    return reply.text.strip()
