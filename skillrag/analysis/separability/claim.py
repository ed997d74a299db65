"""The paper's claim, that kinds of failure occupy regions of their own, judged in one sentence."""

from collections.abc import Mapping
from dataclasses import dataclass

from skillrag.analysis.separability.linear_probe import SIGNIFICANCE, Separability

TARGETS = {
    "skill": "the routed skill",
    "fixable": "fixable against irreducible",
    "fixed_by": "which skill fixed it",
}
CONTROLS = {
    "text_only": "the question's text alone",
    "circumstances_only": "round, prompt length and source alone",
}


@dataclass(frozen=True)
class Claim:
    verdict: str
    """`holds`, `holds in part`, `does not hold` or `untested`."""
    sentence: str


def judge_claim(model: str, results: Mapping[str, Separability]) -> Claim:
    tested = {name: result for name, result in results.items() if result.holds is not None}
    if not tested:
        return Claim("untested", f"This study has too little to test the paper's claim on {model}.")
    held = [result.holds for result in tested.values()]
    verdict = "holds" if all(held) else "holds in part" if any(held) else "does not hold"
    findings: dict[str, list[str]] = {}
    for name in sorted(tested, key=lambda name: not tested[name].holds):
        finding, rival = _finding(tested[name])
        figures = f"{tested[name].score:.2f} against {rival:.2f}"
        findings.setdefault(finding, []).append(f"{TARGETS[name]} ({figures})")
    found = "; they ".join(f"{it} on {' and '.join(names)}" for it, names in findings.items())
    scope = "" if len(tested) == len(results) else ", as far as this study can test it"
    return Claim(verdict, f"For {model} the paper's claim {verdict}{scope}: hidden states {found}.")


def _finding(result: Separability) -> tuple[str, float]:
    """How the states did, and the score of the rival that decides it."""
    control = max(CONTROLS, key=lambda name: result.intervals[name].value)
    rival = result.intervals[control].value
    if result.holds:
        return "beat every control", rival
    if result.p is not None and result.p >= SIGNIFICANCE:
        return "do not clearly beat chance", result.intervals["shuffled"].value
    return f"beat chance, but not clearly {CONTROLS[control]},", rival
