"""Ask sub-questions in turn, each using the answers before it."""

from skillrag.corpus.terms import names
from skillrag.grading.refusals import is_refusal
from skillrag.loop.answering import answer, parse_answer, reasoning_of
from skillrag.loop.comparing import compare
from skillrag.loop.evidence import drawn_on
from skillrag.loop.plans import Plan, fill_in, parse_plan
from skillrag.loop.program import Program, ask
from skillrag.loop.round_builder import RoundBuilder
from skillrag.loop.skill import Failure, Skill
from skillrag.trace import Passage


def _repair(failure: Failure, builder: RoundBuilder) -> Program[None]:
    written = yield from ask(builder.setup.prompts.plan(failure.question))
    if (plan := parse_plan(written, failure.question)) is None:
        yield from builder.note("Not a plan of two or more steps", written, malformed=True)
        return
    yield from builder.note("Plan", str(plan))
    used: list[Passage] = []
    results = {}
    for start in plan.starts:
        results[start] = yield from _follow(plan, start, builder, used)
    if verdict := compare(results, plan.wanted):
        yield from builder.note("Compared", verdict)
        builder.establish(verdict)
    elif plan.ends_in_the_answer_to(failure.question) and (last := results[plan.starts[0]]):
        # Left to itself, a small model often gives the first step's answer.
        builder.establish(f"So it is {last}.")
    builder.keep_only(used)


def _follow(plan: Plan, found: str, builder: RoundBuilder, used: list[Passage]) -> Program[str]:
    """The last step's answer, if all find one. The passage behind each answer joins `used`."""
    for step in plan.steps:
        question = fill_in(step, found)
        # Small models write "it" for X, which a search cannot follow.
        dangling = found and question == step and not names(step)
        passages = yield from builder.look_up(f"{question} {found}" if dangling else question)
        reply = yield from answer(builder.setup.prompts.answer(question, passages, ()))
        found = parse_answer(reply.text).rstrip(".")
        yield from builder.note("Answer", found, malformed=not found)
        builder.establish(reasoning_of(reply.text) or f"{question} {found}.", reply)
        used += drawn_on(reply.text, passages) or passages[:1]
        if is_refusal(found):
            # The next step would ask about "not mentioned".
            return ""
    return found


SKILL = Skill(
    name="decompose",
    cause="several premises are tangled in one question",
    order=1,
    repair=_repair,
)
