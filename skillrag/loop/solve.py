"""The Skill-RAG loop, and the methods it is compared with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillrag.events import Began, Finished
from skillrag.loop.conclusion import conclude
from skillrag.loop.kit import Failure, Kit, Program, with_replies
from skillrag.loop.workbench import Workbench
from skillrag.model.requests import Reply
from skillrag.trace import Round, Trace


@dataclass(frozen=True)
class _Method:
    closed_book: bool = True
    retrieves: bool = True
    retries: bool = True
    routes: bool = False
    wide: bool = False


_METHODS = {
    "none": _Method(retrieves=False, retries=False),
    "single": _Method(closed_book=False, retries=False),
    "wide": _Method(closed_book=False, retries=False, wide=True),
    "probing": _Method(),
    "skill": _Method(routes=True),
}


def solve(
    kit: Kit, question: str, method_name: str, trace_id: str, kept: Sequence[Round] = ()
) -> Program[Trace]:
    """Run a question from the start, or on from the `kept` rounds."""
    method, rounds = _METHODS[method_name], list(kept)

    if method.closed_book and not rounds:
        rounds.append((yield from run_round(Workbench(kit, rounds), question, None, None)))

    budget = kit.settings.rounds if method.retries else int(method.retrieves)
    for retrieval in range(sum(not round_.closed_book for round_ in rounds), budget):
        if rounds and rounds[-1].verdict.passed:
            break
        bench, failure, skill = Workbench(kit, rounds), Failure(question, tuple(rounds)), None

        gather: Program[object]
        if retrieval == 0 or not method.routes:
            gather = plain_search(bench, failure, method_name)
        else:
            routing, replies = yield from with_replies(kit.router.route(failure, kit.collection))
            rounds[-1] = _charged(replace(failure.last, routing=routing), replies)
            yield routing
            skill, repair = routing.skill, kit.skills[routing.skill].repair
            if repair is None:
                break
            gather = repair(failure, bench)
        rounds.append((yield from run_round(bench, question, skill, gather)))

    return (yield from finish(kit, question, method_name, trace_id, rounds))


def plain_search(
    bench: Workbench, failure: Failure, method_name: str, query: str | None = None
) -> Program[object]:
    """With no skill: the question, and after that the question plus the failed attempt."""
    retried = failure.rounds and not failure.last.closed_book
    usual = " ".join([failure.question, *(failure.last.text.split() if retried else [])])
    wide = _METHODS[method_name].wide
    return bench.search(query or usual, bench.kit.settings.max_passages if wide else None)


def run_round(
    bench: Workbench, question: str, skill: str | None, gather: Program[object] | None
) -> Program[Round]:
    yield Began(skill, closed_book=gather is None)
    _, replies = (yield from with_replies(gather)) if gather else (None, [])
    round_ = _charged((yield from bench.attempt(question, skill)), replies)
    yield round_
    return round_


def finish(
    kit: Kit, question: str, method_name: str, trace_id: str, rounds: Sequence[Round]
) -> Program[Trace]:
    trace = conclude(kit, trace_id, question, method_name, tuple(rounds))
    yield Finished(trace)
    return trace


def _charged(round_: Round, replies: list[Reply]) -> Round:
    return replace(round_, cost=sum((reply.cost for reply in replies), round_.cost))
