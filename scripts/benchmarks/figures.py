"""The figures of docs/results.md that `skillrag report` does not print."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from scripts.benchmarks.measuring import Measured, Part
from skillrag import intervals
from skillrag.analysis.benchmarks import BENCHMARKS, POOLS
from skillrag.analysis.fixability import NO_SKILL, NOT_KNOWN
from skillrag.analysis.gate_curves import STAGES, areas, by_stage
from skillrag.analysis.maps.failure_table import EVIDENCE
from skillrag.analysis.metrics import Outcomes, differences, summarise
from skillrag.study.forced_skills import FORCED_RUNS
from skillrag.trace import Estimate

Figures = dict[str, Estimate | None]
_Questions = Mapping[str, Measured]


def figures(parts: Mapping[str, Part]) -> dict[str, Figures]:
    """By experiment, and by pool of benchmarks."""
    pools = dict(POOLS.values()) | {"All five": tuple(BENCHMARKS)}
    found = {}
    for title, names in ({name: (name,) for name in parts} | pools).items():
        if set(names) <= set(parts):
            questions = {f"{name}/{it.id}": it for name in names for it in parts[name].questions}
            kinds = (_answers, _gate, _evidence, _routing)
            found[title] = {name: it for kind in kinds for name, it in kind(questions)}
    for name, part in parts.items():
        if (benchmark := name.partition("-")[0]) != name and benchmark in parts:
            found[name] |= _against_bm25(part, parts[benchmark])
    return found


def _against_bm25(better: Part, bm25: Part) -> Figures:
    """Paired on the questions that ran with both retrievers."""
    usual = {it.id: it.outcomes for it in bm25.questions}
    pairs = [(it.outcomes, usual[it.id]) for it in better.questions if it.id in usual]
    return {
        f"{ours} - {theirs} with BM25: {title}": intervals.difference(
            [a[ours][key] - b[theirs][key] for a, b in pairs if key in a[ours]]
        )
        for ours, theirs in (("single", "single"), ("single", "skill"), ("skill", "skill"))
        for key, title in (("acc", "ACC"), ("all_support_found", "all support found"))
    }


def _answers(questions: _Questions) -> Iterator[tuple[str, Estimate | None]]:
    outcomes: Outcomes = {}
    for key, each in questions.items():
        for method, measures in each.outcomes.items():
            outcomes.setdefault(method, {})[key] = measures
    table, gaps = summarise(outcomes), differences(outcomes)
    for name, row in (table | {it: gaps[it] for it in gaps if it.startswith("skill")}).items():
        yield f"{name}: ACC", row["acc"]
        yield f"{name}: right", row["right"]
    runs = outcomes["skill"].values()
    yield "skill: answers", intervals.share([not (it["abstained"] or it["unsure"]) for it in runs])
    yield "skill: right when it answers", table["skill"]["accuracy_when_answering"]


def _gate(questions: _Questions) -> Iterator[tuple[str, Estimate | None]]:
    attempts = [
        replace(attempt, question=key)
        for key, each in questions.items()
        for attempt in each.attempts
    ]
    for stage, its in by_stage(attempts).items():
        for name, area in areas(its).items():
            yield f"gate {STAGES[stage]}: {name}", area


def _evidence(questions: _Questions) -> Iterator[tuple[str, Estimate | None]]:
    known = [
        (key, point)
        for key, each in questions.items()
        for point in each.points
        if point.enough is not None and point.row.evidence != NOT_KNOWN
    ]
    truth = [point.row.evidence == EVIDENCE["enough"] for _, point in known]
    scores = {
        "probes": [point.enough or 0.0 for _, point in known],
        "word overlap": [point.word_overlap for _, point in known],
    }
    for name, its in scores.items():
        yield f"all support is there: {name}", intervals.auroc(truth, its, [it for it, _ in known])


def _routing(questions: _Questions) -> Iterator[tuple[str, Estimate | None]]:
    """On wrong first retrievals. The best fixed skill is chosen in hindsight, which favours it."""
    rows = [it.row for each in questions.values() for it in each.points if it.row.fixed_here_by]
    if not rows:
        return
    fixers = [row.fixed_here_by.split(", ") for row in rows]
    routed = [row.routed_skill in its for row, its in zip(rows, fixers, strict=True)]
    always: dict[str, Sequence[bool]] = {
        skill: [skill in its for its in fixers] for skill in FORCED_RUNS.values()
    }
    yield "fixed by the router's skill", intervals.share(routed)
    for skill, fixed in always.items():
        yield f"fixed by always {skill}", intervals.share(fixed)
    yield (
        "fixed by any skill",
        intervals.share([its != [NO_SKILL] for its in fixers]),
    )
    pairs = zip(routed, max(always.values(), key=sum), strict=True)
    yield "router - best fixed skill", intervals.difference([a - b for a, b in pairs])
