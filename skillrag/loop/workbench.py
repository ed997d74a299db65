"""One round in the making: its searches and notes, then its attempt."""

from collections.abc import Sequence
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
        self._carried = earlier[-1].passages if earlier else ()

    def note(self, label: str, text: str, malformed: bool = False) -> Program[None]:
        self.steps.append(Note(label, text, malformed))
        yield self.steps[-1]

    def is_new(self, query: str) -> bool:
        """Whether the query has something to search for that was not searched for just so."""
        asked = [query for round_ in self._earlier for query in round_.queries]
        asked += [search.query for search in self._searches()]
        return set(terms(query)) not in [set(), *(set(terms(old)) for old in asked)]

    def search(self, query: str, count: int | None = None) -> Program[list[Passage]]:
        """Add the best `count` new passages to the evidence. Returns the best, new or not."""
        settings = self.kit.settings
        count = count or settings.k
        seen = {passage.id for passage in (*self._carried, *self._found())}
        depth = max(RANKING_DEPTH, count + len(seen))
        hits = self.kit.collection.search(query, depth, settings)
        new = [self._fitted(hit) for hit in [hit for hit in hits if hit.id not in seen][:count]]
        ranking = tuple(hit.id for hit in hits[:RANKING_DEPTH])
        self.steps.append(Search(query, ranking, tuple(new)))
        yield self.steps[-1]
        return [self._fitted(hit) for hit in hits[:count]]

    def attempt(self, question: str, skill: str | None) -> Program[Round]:
        """Answer from the evidence so far, and put the attempt before the gate."""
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
            states=reply.states,
        )

    def _searches(self) -> list[Search]:
        return [step for step in self.steps if isinstance(step, Search)]

    def _found(self) -> list[Passage]:
        return [passage for search in self._searches() for passage in search.passages]

    def _fitted(self, passage: Passage) -> Passage:
        tokens = self.kit.settings.passage_tokens
        title = self.kit.clip(passage.title, tokens // 4)
        kept = self.kit.clip(f"{title} {passage.text}", tokens)[len(title) + 1 :]
        return replace(passage, title=title, text=kept, cut=passage.text[len(kept) :])

    def _within_budget(self) -> tuple[tuple[Passage, ...], tuple[Passage, ...]]:
        """Passages that ranked lowest in their search go first, and among those the oldest."""
        evidence = [*self._carried, *self._found()]
        steps = [step for round_ in self._earlier for step in round_.steps] + self.steps
        place = {
            passage.id: place
            for step in steps
            if isinstance(step, Search)
            for place, passage in enumerate(step.passages)
        }
        excess = max(len(evidence) - self.kit.settings.max_passages, 0)
        dropped = sorted(evidence, key=lambda passage: -place[passage.id])[:excess]
        return tuple(passage for passage in evidence if passage not in dropped), tuple(dropped)


def ask(request: Request) -> Program[str]:
    """The text of the model's reply."""
    reply: Reply = yield request
    return reply.text.strip()
