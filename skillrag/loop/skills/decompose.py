"""Ask sub-questions in turn, each using the answers before it."""

import re

from skillrag.loop.answering import answer, answer_request, few_shot, parse_answer
from skillrag.loop.kit import Failure, Program
from skillrag.loop.skill import Skill
from skillrag.loop.workbench import Workbench, ask
from skillrag.model.requests import Request
from skillrag.retrieval.terms import names

_INSTRUCTION = (
    "The question describes something without naming it, or compares two things. Do not answer. "
    "Say what must be found first, then split the question into simple steps. "
    "Keep every name, and write #1 for the answer to step 1."
)
_OPENING = "Find first:"
_EXAMPLES = (
    (
        "Where did the director of Grey Harvest grow up?",
        "the director of Grey Harvest\n1. Who is the director of Grey Harvest?\n"
        "2. Where did #1 grow up?",
    ),
    (
        "Which has more readers, the Lodestar Review or The Wren?",
        "the readers of each\n1. How many readers has the Lodestar Review?\n"
        "2. How many readers has The Wren?",
    ),
    (
        "I just bought an Orbis T4. How many people live in the town where it's made?",
        "the town where the Orbis T4 is made\n1. In which town is the Orbis T4 made?\n"
        "2. How many people live in #1?",
    ),
    (
        "phone number of whoever runs the team that issues locker keys",
        "the team that issues locker keys\n1. Which team issues locker keys?\n2. Who runs #1?\n"
        "3. What is the phone number of #2?",
    ),
    (
        "What prize did the Varn Bridge's architect win?",
        "the architect of the Varn Bridge\n1. Who is the architect of the Varn Bridge?\n"
        "2. What prize did #1 win?",
    ),
)
_MAX_STEPS = 3
_PASSAGES_PER_STEP = 2
_STEP = re.compile(r"^[\s*]*\d+[.)]\s+(.*\w.*)$", re.MULTILINE)
_END_OF_PLAN = r"\n3\..*\n|\n2\..*\n+[^\d\n]"
_REFERENCE = re.compile(r"#(\d)\b")


def parse_plan(text: str) -> list[str]:
    steps = [step.replace("**", "").strip() for step in _STEP.findall(text)][:_MAX_STEPS]
    # A step that weighs two earlier answers has nothing to search for: the attempt does that.
    return [step for step in steps if len(set(_REFERENCE.findall(step))) < 2]


def fill_in(step: str, answers: list[str]) -> str:
    """Put earlier answers in place of #1 and #2. A number with no answer yet stays as written."""

    def earlier(reference: re.Match[str]) -> str:
        index = int(reference.group(1)) - 1
        return answers[index] if 0 <= index < len(answers) else reference.group()

    return _REFERENCE.sub(earlier, step)


def _repair(failure: Failure, bench: Workbench) -> Program[None]:
    shots = [(f"Question: {asked}", f"{_OPENING} {plan}") for asked, plan in _EXAMPLES]
    messages = few_shot(_INSTRUCTION, shots, f"Question: {failure.question}")
    written = yield from ask(Request(messages, _OPENING, max_tokens=80, until=_END_OF_PLAN))
    plan = parse_plan(written)
    if len(plan) < 2:
        yield from bench.note("Not a plan of two or more steps", written, malformed=True)
        return
    yield from bench.note("Plan", "\n".join(f"{n}. {step}" for n, step in enumerate(plan, 1)))
    answers: list[str] = []
    for number, step in enumerate(plan, 1):
        question = fill_in(step, answers)
        # Small models write "it" for #1, which a search cannot follow.
        dangling = answers and question == step and not names(step)
        query = f"{question} {answers[-1]}" if dangling else question
        if bench.is_new(query):
            passages = yield from bench.search(query, _PASSAGES_PER_STEP)
        else:
            passages = list(failure.last.passages)
        reply = yield from answer(answer_request(question, passages))
        answers.append(parse_answer(reply.text).rstrip("."))
        yield from bench.note(f"Answer to step {number}", answers[-1], malformed=not answers[-1])
        bench.findings.append(f"{question} {answers[-1]}")


SKILL = Skill(
    name="decompose",
    cause="several premises are tangled in one question",
    kind="multihop",
    order=1,
    repair=_repair,
)
