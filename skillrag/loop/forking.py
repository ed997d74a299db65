"""A fork: a trace continued from one of its rounds, with something changed."""

from dataclasses import replace

from skillrag.errors import SkillRagError
from skillrag.loop.events import replay_rounds
from skillrag.loop.pipeline import Pipeline
from skillrag.loop.program import Program
from skillrag.loop.round_builder import RoundBuilder
from skillrag.loop.skill import Failure
from skillrag.loop.skills import SKILLS
from skillrag.loop.solve import finish, plain_search, run_round, solve
from skillrag.settings import check_choice, checked_question
from skillrag.trace import Fork, Round, Routing, Trace


def forked(pipeline: Pipeline, trace: Trace, fork: Fork, trace_id: str) -> Program[Trace]:
    """Refuses a fork that makes no sense at once, before the program starts."""
    check_fork(trace, fork)
    if fork.query is not None:
        fork = replace(fork, query=checked_question(fork.query))
    return _run(replace(pipeline, fork=_inheriting(fork, trace)), trace, fork, trace_id)


def check_fork(trace: Trace, fork: Fork) -> None:
    if not 0 <= fork.round <= len(trace.rounds):
        raise SkillRagError(f"This run has no round {fork.round + 1} to fork.")
    if fork.query is not None:
        checked_question(fork.query)
    if fork.skill:
        check_choice("skill", fork.skill, tuple(SKILLS))
        if not fork.round:
            raise SkillRagError("A skill repairs a failed attempt: fork a later round.")
        if not SKILLS[fork.skill].repair and (fork.query or fork.pin):
            raise SkillRagError(
                f"{fork.skill} ends the run without a search: clear the query and the pinned "
                "passages, or choose another skill."
            )
    if _edits(fork) and not fork.round and trace.rounds[0].closed_book:
        raise SkillRagError("The closed-book round has no search to change: fork the next one.")


def _inheriting(fork: Fork, trace: Trace) -> Fork:
    """What an earlier fork dropped stays out, unless this one was offered it and let it back in."""
    if not (earlier := trace.fork) or fork.round < earlier.round:
        return fork
    redone = trace.rounds[fork.round : fork.round + 1] if fork.round == earlier.round else ()
    offered = {passage.id for round_ in redone for passage in round_.set_aside}
    freed = offered | {passage.id for passage in fork.pin} | set(fork.drop)
    return replace(fork, drop=(*fork.drop, *(id_ for id_ in earlier.drop if id_ not in freed)))


def _edits(fork: Fork) -> bool:
    return bool(fork.skill or fork.query or fork.drop or fork.pin)


def _run(pipeline: Pipeline, trace: Trace, fork: Fork, trace_id: str) -> Program[Trace]:
    kept, question = list(trace.rounds[: fork.round]), trace.question
    if not _edits(fork):
        kept = _judged_again(kept, pipeline.settings.threshold)
        yield from replay_rounds(kept)
        return (yield from solve(pipeline, question, trace.method, trace_id, kept))

    # An edited round runs whatever the gate said of the one before it.
    redone = trace.rounds[fork.round : fork.round + 1]
    skill = fork.skill or (redone[0].skill if redone else None)
    if kept and kept[-1].routed != skill:
        routing = Routing("forced", skill, {}, "Chosen for this fork.") if skill else None
        kept[-1] = replace(kept[-1], routing=routing)
    yield from replay_rounds(kept)
    repair = SKILLS[skill].repair if skill in SKILLS else None
    if skill in SKILLS and not repair:
        return (yield from finish(pipeline, question, trace.method, trace_id, kept))

    builder, failure = RoundBuilder(pipeline, kept, fork.query), Failure(question, tuple(kept))

    def gather() -> Program[None]:
        yield from builder.pin()
        if repair:
            yield from repair(failure, builder)
        # A skill whose reply was malformed has searched for nothing, not even the edited query.
        if not repair or builder.edited_query:
            yield from plain_search(builder, failure, trace.method)

    kept.append((yield from run_round(builder, question, skill, gather())))
    return (yield from solve(pipeline, question, trace.method, trace_id, kept))


def _judged_again(rounds: list[Round], threshold: float | None) -> list[Round]:
    """The rounds up to the first that passes now. The last is left for the router again."""
    judged: list[Round] = []
    for round_ in rounds:
        if threshold is not None:
            round_ = replace(round_, verdict=replace(round_.verdict, threshold=threshold))
        judged.append(round_)
        if round_.verdict.passed:
            break
    return [*judged[:-1], *(replace(last, routing=None) for last in judged[-1:])]
