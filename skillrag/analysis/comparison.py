"""Two studies, question by question: what a change fixed, what it broke, and how sure that is."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from statistics import fmean
from typing import Any

from skillrag import intervals
from skillrag.analysis.metrics import measure
from skillrag.diagnosis.breakdown import Breakdown, Graded, breakdown
from skillrag.diagnosis.causes import CAUSES, cause_of
from skillrag.errors import SkillRagError
from skillrag.grading.verdicts import answer_key, declined, final_answer
from skillrag.study.logs.importing import writers_of
from skillrag.study.store import Study, methods_of
from skillrag.tasks import Report, silent
from skillrag.trace import LOGGED, Estimate, Question

SHARES = {
    "right": "Right",
    "answered": "Answered, not declined",
    "wrong_while_confident": "Answered wrongly",
    "all_support_found": "All the support retrieved",
}
COSTS = {"searches": "Searches a question", "prompt_tokens": "Prompt tokens a question"}
_KNOWN_OF_LOGS = ("method", "writer", "collection", "passages")
_DIGESTS = {
    "passages": "documents (checksum)",
    "weights": "model weights (checksum)",
    "calibration": "trained gate (checksum)",
    "selection": "filtered passages (checksum)",
}


@dataclass(frozen=True)
class Pair:
    """One question in both studies."""

    before: Graded
    after: Graded

    @property
    def id(self) -> str:
        """The first study's, where the two differ."""
        return self.before.question.id

    @property
    def change(self) -> str:
        verdicts = self.before.right, self.after.right
        if None in verdicts:
            return "not judged"
        if verdicts[0] == verdicts[1]:
            return "still right" if verdicts[1] else "still wrong"
        return "fixed" if verdicts[1] else "broken"

    @property
    def same_answer(self) -> bool:
        return len({answer_key(final_answer(it.trace)) for it in (self.before, self.after)}) == 1


@dataclass(frozen=True)
class Difference:
    """One measure, on the questions that have it in both studies."""

    title: str
    before: float
    after: float
    change: Estimate
    is_share: bool

    def cells(self) -> list[str]:
        """Before, after, the change and its interval, as people read them."""
        scale, digits = (100, 0) if self.is_share else (1, 1 if self.before < 100 else 0)
        before, after = (f"{scale * it:.{digits}f}" for it in (self.before, self.after))
        value, low, high = (
            f"{scale * it:+z.{digits}f}"
            for it in (self.change.value, self.change.low, self.change.high)
        )
        percent, points = ("%", " points") if self.is_share else ("", "")
        return [before + percent, after + percent, value + points, f"{low} to {high}"]


@dataclass(frozen=True, eq=False)
class StudyComparison:
    before: Breakdown
    after: Breakdown
    pairs: tuple[Pair, ...]
    differences: dict[str, Difference]

    @property
    def names(self) -> tuple[str, str]:
        sides = self.before, self.after
        if self.before.study.name == self.after.study.name:
            return f"{sides[0].study.name}:{sides[0].run}", f"{sides[1].study.name}:{sides[1].run}"
        return sides[0].study.name, sides[1].study.name

    @property
    def difference(self) -> Estimate | None:
        """The share right after, less the share right before. None if no pair is judged."""
        return self.differences["right"].change if "right" in self.differences else None

    def changed(self, change: str) -> list[Pair]:
        return [pair for pair in self.pairs if pair.change == change]

    @property
    def fixed(self) -> list[Pair]:
        return self.changed("fixed")

    @property
    def broken(self) -> list[Pair]:
        return self.changed("broken")

    @property
    def verdict(self) -> str:
        (first, second), gain = self.names, self.difference
        if gain is None:
            return "No question has a verdict in both studies: add reference answers, or mark some."
        counts = f"fixes {len(self.fixed)} and breaks {len(self.broken)} of {_questions(gain.n)}"
        if gain.low > 0 or gain.high < 0:
            return f"{second} is {'better' if gain.low > 0 else 'worse'} than {first}: it {counts}."
        if not gain.value:
            return f"{second} is right as often as {first}: it {counts}."
        lead = "ahead of" if gain.value > 0 else "behind"
        return f"{second} is {lead} {first}, but that could be chance: it {counts}."

    def setup_changes(self) -> dict[str, tuple[Any, Any]]:
        """By name, each part of the setup that differs, with its value before and after."""
        before, after = (_setup_of(it) for it in (self.before, self.after))
        known = _KNOWN_OF_LOGS if LOGGED in (self.before.run, self.after.run) else before | after
        return {
            _DIGESTS.get(name, name.replace("_", " ")): (before.get(name), after.get(name))
            for name in known
            if before.get(name) != after.get(name)
        }

    def causes(self) -> dict[str, tuple[int, int]]:
        """How many wrong answers each cause had before and after, among the judged pairs."""
        judged = [pair for pair in self.pairs if pair.change != "not judged"]
        before = Counter(_cause(pair.before) for pair in judged)
        after = Counter(_cause(pair.after) for pair in judged)
        return {name: (before[name], after[name]) for name in CAUSES if before[name] + after[name]}

    def moves(self) -> dict[tuple[str, str], list[Pair]]:
        """The pairs that went from one cause to another, or to or from `right`, commonest first."""
        moved = defaultdict(list)
        for pair in self.pairs:
            move = _cause(pair.before) or "right", _cause(pair.after) or "right"
            if pair.change != "not judged" and move[0] != move[1]:
                moved[move].append(pair)
        return dict(sorted(moved.items(), key=lambda item: -len(item[1])))

    def unpaired(self) -> tuple[list[str], list[str]]:
        """The ids of the questions that only the first study has, and only the second."""
        first = {pair.before.question.id for pair in self.pairs}
        second = {pair.after.question.id for pair in self.pairs}
        return (
            [it.question.id for it in self.before.graded if it.question.id not in first],
            [it.question.id for it in self.after.graded if it.question.id not in second],
        )

    def notices(self) -> Iterator[str]:
        """What the figures leave out, and what else could explain them."""
        sides = zip(self.names, (self.before, self.after), self.unpaired(), strict=True)
        for name, side, alone in sides:
            if left := side.planned - len(side.graded):
                yield f"{name} is unfinished: it has not answered {_questions(left)}."
            if alone:
                yield f"Left out: {_questions(len(alone))} that only {name} has."
        if self.difference and (unjudged := self.changed("not judged")):
            yield (
                f"Left out of the verdict: {_questions(len(unjudged))} with no reference, or where "
                "the judge cannot tell. Mark their answers to bring them in."
            )
        if rejudged := [pair for pair in self.fixed + self.broken if pair.same_answer]:
            yield (
                f"For {_questions(len(rejudged))} the answer is the same, and only the reference "
                "or the marks differ between the studies."
            )

    def failure(self, max_drop: float) -> str | None:
        """Why a build that allows this drop in the share right should fail, if it should."""
        first, second = self.names
        if left := self.after.planned - len(self.after.graded):
            return f"{second} has not answered {_questions(left)}: finish it, then compare."
        if self.difference is None:
            return self.verdict
        # One question of 20 is a drop of 0.05, and not a rounding error more.
        if (drop := round(-self.difference.value, 9)) > max_drop:
            return (
                f"{second} is worse than {first}: the share of right answers fell by {drop:.3g}, "
                f"and at most {max_drop:g} is allowed."
            )
        return None

    def rows(self) -> list[dict[str, Any]]:
        """One flat row for each pair."""
        return [
            {"id": pair.id, "question": pair.before.question.question, "change": pair.change}
            | {f"{name}_before": value for name, value in _row(pair.before).items()}
            | {f"{name}_after": value for name, value in _row(pair.after).items()}
            for pair in self.pairs
        ]

    def to_dict(self) -> dict[str, Any]:
        gain, (only_before, only_after) = self.difference, self.unpaired()
        return {
            "before": {"study": self.before.study.name, "method": self.before.run},
            "after": {"study": self.after.study.name, "method": self.after.run},
            "verdict": self.verdict,
            "questions": gain.n if gain else 0,
            "difference": gain and gain.value,
            "interval": gain and [gain.low, gain.high],
            "fixed": [pair.id for pair in self.fixed],
            "broken": [pair.id for pair in self.broken],
            "unjudged": [pair.id for pair in self.changed("not judged")],
            "only_before": only_before,
            "only_after": only_after,
            "setup": _sided(self.setup_changes()),
            "measures": {
                name: {"before": it.before, "after": it.after, "difference": asdict(it.change)}
                for name, it in self.differences.items()
            },
            "causes": _sided(self.causes()),
            "moves": [
                {"before": before, "after": after, "questions": [pair.id for pair in pairs]}
                for (before, after), pairs in self.moves().items()
            ],
            "notices": list(self.notices()),
            "rows": self.rows(),
        }


def compare_studies(
    before: Study,
    after: Study,
    before_run: str | None = None,
    after_run: str | None = None,
    report: Report = silent,
) -> StudyComparison:
    """By default on the fullest method that both ran, or else on each one's fullest."""
    if not (before_run or after_run):
        shared = [method for method in methods_of(before) if method in methods_of(after)]
        before_run = after_run = next(iter(shared), None)
    first, second = breakdown(before, before_run, report), breakdown(after, after_run, report)
    pairs = tuple(
        Pair(_with_reference(old, new.question), _with_reference(new, old.question))
        for old, new in _paired(first.graded, second.graded)
    )
    if not pairs:
        raise SkillRagError(
            f"The studies {before.name!r} and {after.name!r} have no question in common: "
            "run the same questions in both."
        )
    # What an imported answer cost its own system is not known.
    titles = SHARES if LOGGED in (first.run, second.run) else SHARES | COSTS
    return StudyComparison(first, second, pairs, _differences(pairs, titles))


def setting_text(value: object) -> str:
    """A value of `setup_changes`, as people read it."""
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return "default" if value is None or not text else text


def _paired(before: Sequence[Graded], after: Sequence[Graded]) -> list[tuple[Graded, Graded]]:
    """By wording, since ids may be row numbers. Ids tell apart a question that was asked twice."""
    waiting: defaultdict[object, dict[str, Graded]] = defaultdict(dict)
    for each in after:
        waiting[_wording(each)][each.question.id] = each
    found = {it.question.id: waiting[_wording(it)].pop(it.question.id, None) for it in before}
    for each in before:
        if found[each.question.id] is None and (others := waiting[_wording(each)]):
            found[each.question.id] = others.pop(next(iter(others)))
    return [(old, new) for old in before if (new := found[old.question.id])]


def _wording(each: Graded) -> str:
    return answer_key(each.question.question)


def _with_reference(each: Graded, other: Question) -> Graded:
    """A question that has no reference, as in most logs, is judged by the other study's."""
    if each.question.gradable or not (other.gradable or other.wrong_answers):
        return each
    wrong = (*each.question.wrong_answers, *other.wrong_answers)
    question = replace(each.question, answers=other.answers, kind=other.kind, wrong_answers=wrong)
    return replace(each, question=question, cause=cause_of(each.trace, question, each.collection))


def _differences(pairs: Sequence[Pair], titles: dict[str, str]) -> dict[str, Difference]:
    measured = [(_measures(pair.before), _measures(pair.after)) for pair in pairs]
    differences = {}
    for name, title in titles.items():
        both = [(old[name], new[name]) for old, new in measured if name in old and name in new]
        gains = [new - old for old, new in both]
        if change := intervals.difference(gains) if name in SHARES else _cost_change(gains):
            before, after = map(fmean, zip(*both, strict=True))
            differences[name] = Difference(title, before, after, change, name in SHARES)
    return differences


def _cost_change(gains: Sequence[float]) -> Estimate | None:
    reach = max([1.0, *(2.0 * abs(gain) for gain in gains)])
    return intervals.mean(gains, (-reach, reach))


def _measures(each: Graded) -> dict[str, float]:
    return dict(
        [("answered", not declined(each.trace)), *measure(each.trace, each.question).items()]
    )


def _setup_of(side: Breakdown) -> dict[str, Any]:
    writer = {"writer": ", ".join(writers_of(side.study))} if side.run == LOGGED else {}
    return {"method": side.run} | side.study.setup.to_dict() | writer


def _cause(each: Graded) -> str | None:
    return each.cause.name if each.cause else None


def _row(each: Graded) -> dict[str, Any]:
    answer = final_answer(each.trace)
    return {"id": each.question.id, "answer": answer, "right": each.right, "cause": _cause(each)}


def _sided(values: dict[str, tuple[Any, Any]]) -> dict[str, dict[str, Any]]:
    return {name: {"before": before, "after": after} for name, (before, after) in values.items()}


def _questions(count: int) -> str:
    return f"{count:,} question{'s' * (count != 1)}"
