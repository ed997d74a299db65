"""The Skill-RAG loop, and the methods it is compared with."""

from dataclasses import dataclass, replace

from skillrag.events import Began, Finished
from skillrag.loop.conclusion import conclude
from skillrag.loop.kit import Failure, Kit, Program, with_replies
from skillrag.loop.skills import SKILLS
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


def solve(kit: Kit, question: str, method_name: str, trace_id: str) -> Program[Trace]:
    method, settings = _METHODS[method_name], kit.settings
    rounds: list[Round] = []

    if method.closed_book:
        yield Began(None, closed_book=True)
        rounds.append((yield from Workbench(kit, rounds).attempt(question, None)))
        yield rounds[-1]

    for retrieval in range(settings.rounds if method.retries else int(method.retrieves)):
        if rounds and rounds[-1].verdict.passed:
            break
        bench, failure, skill = Workbench(kit, rounds), Failure(question, tuple(rounds)), None

        gather: Program[object]
        if retrieval == 0:
            gather = bench.search(question, settings.max_passages if method.wide else settings.k)
        elif not method.routes:
            gather = bench.search(f"{question} {' '.join(failure.last.text.split())}")
        else:
            routing, replies = yield from with_replies(kit.router.route(failure, kit.collection))
            rounds[-1] = _charged(replace(failure.last, routing=routing), replies)
            yield routing
            skill, repair = routing.skill, SKILLS[routing.skill].repair
            if repair is None:
                break
            gather = repair(failure, bench)

        yield Began(skill, closed_book=False)
        _, replies = yield from with_replies(gather)
        rounds.append(_charged((yield from bench.attempt(question, skill)), replies))
        yield rounds[-1]

    trace = conclude(kit, trace_id, question, method_name, tuple(rounds))
    yield Finished(trace)
    return trace


def _charged(round_: Round, replies: list[Reply]) -> Round:
    return replace(round_, cost=sum((reply.cost for reply in replies), round_.cost))
