"""The plans that `decompose` follows, parsed from what the model writes.

Small models lose track of numbered blanks, so every blank is read as what was found last.
"""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import takewhile

from skillrag.corpus.terms import names, terms, words

_MOST_STEPS = 3
_MOST_STEPS_PER_SIDE = 2
# Models drop a word or two when they copy part of a question.
_WORDS_DROPPED = 2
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

    def ends_in_the_answer_to(self, question: str) -> bool:
        """Whether it is one chain whose last step asks all that is left of the question."""
        chained = len(self.starts) == 1 and all(map(_BLANK.search, self.steps[1:]))
        left = set(terms(question)) - set(terms(" ".join(self.starts + self.steps[:-1])))
        return chained and bool(left) and left <= set(terms(self.steps[-1]))

    def __str__(self) -> str:
        lines = [f"{number}. {step}" for number, step in enumerate(self.steps, 1)]
        if any(self.starts):
            lines.insert(0, f"For X = {' and X = '.join(self.starts)}:")
        return "\n".join([*lines, f"Pick {self.wanted}"] if self.wanted else lines)


def parse_plan(text: str, question: str = "") -> Plan | None:
    """None unless it comes to two searches or more."""
    written = [step.replace("**", "").strip() for step in _STEP.findall(text)]
    # A step that weighs two earlier answers has nothing to search for: the attempt does that.
    single = [step for step in written if len(set(_BLANK.findall(step))) < 2]
    steps = tuple(dict.fromkeys(_BLANK.sub("X", step) for step in single))
    first = _field("Find first", text).rstrip(".?")
    sides = [side.strip() for side in (_field("Compare", text) or first).split("|") if side.strip()]
    if len(sides) > 1:
        plan = _comparison(steps, (sides[0], sides[-1]), _field("Pick", text))
    else:
        plan = _chain(steps, first, question)
    return plan if len(plan.starts) * len(plan.steps) > 1 else None


def _comparison(steps: tuple[str, ...], sides: tuple[str, str], wanted: str) -> Plan:
    either = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, sides))})(?!\w)")
    general = dict.fromkeys(either.sub("X", step) for step in steps)
    about_one = tuple(takewhile(lambda step: len(_BLANK.findall(step)) == 1, general))
    if not about_one:
        return Plan((_question_for("X"),), sides)
    return Plan(about_one[:_MOST_STEPS_PER_SIDE], sides, wanted)


def _chain(steps: tuple[str, ...], first: str, question: str) -> Plan:
    """`first` is the plan's heading, which a blank in step 1 stands for."""
    if not steps:
        return Plan(())
    rest = "" if _is_a_name(first) else _rest_of(question, first)
    if not _BLANK.search(steps[0]):
        if names(first) and not names(steps[0]):
            # "What is the show?" would find any show.
            steps = (f"{steps[0].rstrip('?')} (X)?", *steps[1:])
        elif set(terms(" ".join(names(rest)))) <= set(terms(" ".join(steps))):
            return Plan(steps[:_MOST_STEPS])
        else:
            return Plan((steps[0], rest))
    if not first:
        return Plan(())
    following = tuple(takewhile(_BLANK.search, steps))
    if _is_a_name(first):
        return Plan(following[:_MOST_STEPS], (first,))
    # A model that skips its first step miscounts the others, so the question's own words are safer.
    # Without them, a step that only restates the heading would look for the same thing twice.
    further = [step for step in following if not set(terms(step)) <= set(terms(f"{first} X"))]
    return Plan((_question_for(first), *([rest] if rest else further))[:_MOST_STEPS])


def _rest_of(question: str, part: str) -> str:
    """The question with X in place of `part`, if that stands in it and leaves something to ask."""
    asked, wanted = list(words(question)), [word.group().lower() for word in words(part)]
    matcher = SequenceMatcher(None, [word.group().lower() for word in asked], wanted, False)
    *runs, _ = matcher.get_matching_blocks()
    if not runs or sum(run.size for run in runs) < len(wanted):
        return ""
    span = asked[runs[0].a : runs[-1].a + runs[-1].size]
    after = question[span[-1].end() :]
    closing = "" if part[-1].isalnum() else part[-1]
    rest = f"{question[: span[0].start()]}X{after.removeprefix(closing)}"
    asks_more = set(terms(rest)) - set(terms("X"))
    return rest if asks_more and len(span) <= len(wanted) + _WORDS_DROPPED else ""


def _question_for(thing: str) -> str:
    return f"{thing[0].upper()}{thing[1:]}?" if _ASKS.match(thing) else f"Who or what is {thing}?"


def fill_in(step: str, found: str) -> str:
    return _BLANK.sub(lambda blank: found or blank.group(), step)


def _field(label: str, text: str) -> str:
    line = re.search(rf"^[ \t*]*{label}[* ]*:(.*)$", text, re.MULTILINE)
    return line.group(1).replace("**", "").strip() if line else ""


def _is_a_name(text: str) -> bool:
    """A name needs no finding, unlike a description such as "the director of Grey Harvest"."""
    return not any(word.group()[0].islower() and terms(word.group()) for word in words(text))
