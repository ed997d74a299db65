"""The paper's claim, that kinds of failure occupy regions of their own, judged in plain words."""

from collections.abc import Mapping
from dataclasses import dataclass

from skillrag.analysis.separability.controls import CONTROLS
from skillrag.analysis.separability.linear_probe import SIGNIFICANCE, Separability

QUESTIONS = {
    "skill": "Do the hidden states show which skill the router will choose?",
    "fixable": "Do the hidden states show whether a failure can be fixed?",
    "fixed_by": "Do the hidden states show which skill will fix it?",
    "evidence": "Do the hidden states show how much of the evidence a search found?",
    "planted": "Do the hidden states show it when one question is given more or less evidence?",
}
YES, NO, NOT_TESTED, NOT_COUNTED = "Yes", "No", "Not tested", "Not counted"
_ANSWERS = {"holds": YES, "holds in part": "Partly", "does not hold": NO, "untested": NOT_TESTED}


@dataclass(frozen=True)
class Finding:
    target: str
    question: str
    answer: str
    reason: str


@dataclass(frozen=True)
class Claim:
    verdict: str
    """`holds`, `holds in part`, `does not hold` or `untested`."""
    answer: str
    """The same as `Yes`, `Partly`, `No` or `Not tested`. The sentence begins with it."""
    sentence: str
    findings: list[Finding]


def judge_claim(model: str, results: Mapping[str, Separability]) -> Claim:
    findings = [finding(target, result) for target, result in results.items()]
    answers = [each.answer for each in findings]
    held, tested = answers.count(YES), answers.count(YES) + answers.count(NO)
    states = f"The hidden states of {model.rstrip('/').split('/')[-1]}"
    if not tested:
        verdict, said = "untested", "This study has too little to test the paper's claim."
    elif held:
        verdict = "holds" if held == tested else "holds in part"
        tests = f"{held} of {tested} tests" if tested > 1 else "the one test that this study allows"
        said = f"{states} tell kinds of failure apart in {tests}."
    else:
        verdict = "does not hold"
        said = f"{states} do not tell kinds of failure apart clearly better than simple guesses do."
    return Claim(verdict, _ANSWERS[verdict], f"{_ANSWERS[verdict]}. {said}", findings)


def finding(target: str, result: Separability) -> Finding:
    return Finding(target, QUESTIONS[target], *_answer(result))


def _answer(result: Separability) -> tuple[str, str]:
    if result.score is None or result.p is None:
        return NOT_TESTED, result.note
    score = f"They predict it {result.score:.0%} of the time"
    if router := result.router_reading_states:
        return NOT_COUNTED, f"{score}, but the “{router}” router reads them to make its choice."
    if result.p >= SIGNIFICANCE:
        return NO, f"{score}, which is not clearly above chance ({result.shuffled:.0%})."
    # From the end, since a planted test repeats its best control under the first name.
    named = [name for name in reversed(CONTROLS) if name in result.intervals]
    control = max(named, key=lambda name: result.intervals[name].value)
    rival = result.intervals[control].value
    guess = f"{score}. A guess from {CONTROLS[control]} gets {rival:.0%}"
    if result.holds:
        return YES, f"{guess}, and chance {result.shuffled:.0%}."
    return NO, f"{guess}{', which is too close to call' if rival < result.score else ''}."
