"""The plans that `decompose` follows: their prompt and their parser.

Small models lose track of numbered blanks, so every blank is read as what was found last.
"""

import re
from dataclasses import dataclass
from itertools import takewhile

from skillrag.loop.answering import few_shot
from skillrag.model.requests import Request
from skillrag.retrieval.terms import terms, words

_INSTRUCTION = (
    "Do not answer the question: split it into simple steps. Keep every name, and write #1 for "
    "the answer to step 1. If it compares two things, name them, and write X for either."
)
_EXAMPLES = (
    (
        "Where did the director of Grey Harvest grow up?",
        "Find first: the director of Grey Harvest\n"
        "1. Who is the director of Grey Harvest?\n2. Where did #1 grow up?",
    ),
    (
        "Which started first, the Lodestar Review or The Wren?",
        "Compare: the Lodestar Review | The Wren\n1. When did X start?\nPick: the earlier",
    ),
    (
        "I just bought an Orbis T4. How many people live in the town where it's made?",
        "Find first: the town where the Orbis T4 is made\n"
        "1. In which town is the Orbis T4 made?\n2. How many people live in #1?",
    ),
    (
        "Which novel has the older author, Salt, Smoke and Rain or Tin Harbour?",
        "Compare: Salt, Smoke and Rain | Tin Harbour\n"
        "1. Who is the author of X?\n2. When was #1 born?\nPick: the earlier",
    ),
    (
        "phone number of whoever runs the team that issues locker keys",
        "Find first: the team that issues locker keys\n"
        "1. Which team issues locker keys?\n2. Who runs #1?\n3. What is the phone number of #2?",
    ),
    (
        "Do the owners of Orbis and Kestrel Audio both have the same nationality?",
        "Compare: Orbis | Kestrel Audio\n"
        "1. Who is the owner of X?\n2. What is the nationality of #1?\nPick: neither",
    ),
    (
        "Name Ida Roe's grandmother on her father's side.",
        "Find first: Ida Roe's father\n"
        "1. Who is the father of Ida Roe?\n2. Who is the mother of #1?",
    ),
    (
        "Does the Varn Bridge or the Varn Tunnel carry more cars?",
        "Compare: the Varn Bridge | the Varn Tunnel\n"
        "1. How many cars does X carry?\nPick: the larger",
    ),
    (
        "When did Per Holm's teacher retire?",
        "Find first: Per Holm's teacher\n"
        "1. Who is the teacher of Per Holm?\n2. When did #1 retire?",
    ),
    (
        "Whose founder is younger, Varn Steel or Orbis?",
        "Compare: Varn Steel | Orbis\n"
        "1. Who is the founder of X?\n2. When was #1 born?\nPick: the later",
    ),
)
_MOST_STEPS = 3
_MOST_STEPS_PER_SIDE = 2
_END = r"Pick:.*\n|\n3\..*\n"
_STEP = re.compile(r"^[ \t*]*\d+[.)][ \t]+(.*\w.*)$", re.MULTILINE)
_ASKS = re.compile(r"(?:what|which|who|where|when|how)\b", re.IGNORECASE)
_BLANK = re.compile(r"#\d\b|\bX\b")


@dataclass(frozen=True)
class Plan:
    steps: tuple[str, ...]
    starts: tuple[str, ...] = ("",)
    """What X is at the first step. With two, the steps run once for each."""
    wanted: str = ""
    """Which of two results the question is after, in the model's words."""

    def __str__(self) -> str:
        lines = [f"{number}. {step}" for number, step in enumerate(self.steps, 1)]
        if any(self.starts):
            lines.insert(0, f"For X = {' and X = '.join(self.starts)}:")
        return "\n".join([*lines, f"Pick {self.wanted}"] if self.wanted else lines)


def plan_request(question: str) -> Request:
    shots = [(f"Question: {asked}", plan) for asked, plan in _EXAMPLES]
    return Request(few_shot(_INSTRUCTION, shots, f"Question: {question}"), "", 96, _END)


def parse_plan(text: str) -> Plan | None:
    """None unless it comes to two searches or more."""
    written = [step.replace("**", "").strip() for step in _STEP.findall(text)]
    # A step that weighs two earlier answers has nothing to search for: the attempt does that.
    single = [step for step in written if len(set(_BLANK.findall(step))) < 2]
    steps = tuple(dict.fromkeys(_BLANK.sub("X", step) for step in single))
    plan = Plan(steps[:_MOST_STEPS])
    if steps and _BLANK.search(steps[0]):
        plan = _with_first_blank_filled(steps, text)
    return plan if len(plan.starts) * len(plan.steps) > 1 else None


def _with_first_blank_filled(steps: tuple[str, ...], text: str) -> Plan:
    """A blank in step 1 stands for what the plan's heading names."""
    compared = [side.strip() for side in _field("Compare", text).split("|") if side.strip()]
    if len(compared) > 1:
        return Plan(steps[:_MOST_STEPS_PER_SIDE], (compared[0], compared[-1]), _field("Pick", text))
    if not (first := _field("Find first", text).rstrip(".?")):
        return Plan(())
    following = tuple(takewhile(_BLANK.search, steps))
    if _is_a_name(first):
        return Plan(following[:_MOST_STEPS], (first,))
    # A step that only restates the heading would look for the same thing twice.
    further = [step for step in following if not set(terms(step)) <= set(terms(f"{first} X"))]
    asked = first[0].upper() + first[1:] if _ASKS.match(first) else f"Who or what is {first}"
    return Plan((f"{asked}?", *further)[:_MOST_STEPS])


def fill_in(step: str, found: str) -> str:
    return _BLANK.sub(lambda blank: found or blank.group(), step)


def _field(label: str, text: str) -> str:
    line = re.search(rf"^[ \t*]*{label}[* ]*:(.*)$", text, re.MULTILINE)
    return line.group(1).replace("**", "").strip() if line else ""


def _is_a_name(text: str) -> bool:
    """A name needs no finding, unlike a description such as "the director of Grey Harvest"."""
    return not any(word.group()[0].islower() and terms(word.group()) for word in words(text))
