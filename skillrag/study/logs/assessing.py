"""From what is known of a logged answer to how suspect it is, why, and which skill to try."""

import re
from dataclasses import replace

from skillrag.grading.refusals import is_refusal
from skillrag.loop.explaining import explain
from skillrag.loop.routers import REREADING_SKILL
from skillrag.study.logs.backing import Logistic, log_odds
from skillrag.study.logs.overlap import Overlap
from skillrag.trace import Note, Round, Routing, Trace, Verdict

THRESHOLD = 0.5
CHANGED_DETAIL = "Changed detail"
"""The title of the observer's note on a number, name or negation that differs."""
_QUOTED_CHARACTERS = 120
_MOST_NAMES = 3
_SEVERAL_STEPS = re.compile(r"\b(?:of the|whose|that|who|which|and|or)\b|['’]s\b", re.IGNORECASE)


def features(trace: Trace) -> tuple[float, ...]:
    """Of an answer that the observer has read."""
    round_ = trace.rounds[0]
    assert round_.evidence is not None and round_.backed is not None
    overlap = Overlap(trace.question, round_.passages)
    # A refusal is the more likely right, the less the passages hold.
    enough = 0.0 if is_refusal(trace.answer) else log_odds(round_.evidence.enough)
    return enough, log_odds(round_.backed), overlap.of_answer(trace.answer)


def assessed(trace: Trace, weights: Logistic | None = None) -> Trace:
    """With its verdict, diagnosis and suggested skill, by the observer if one has read it.

    `weights` lead from `features` to the probability that the answer is right.
    """
    round_ = trace.rounds[0]
    if round_.evidence is None:
        confidence, reason = _by_words(trace.question, round_)
        verdict = Verdict(confidence, THRESHOLD, "word overlap")
        return replace(trace, reason=reason, rounds=(replace(round_, verdict=verdict),))
    confidence = observed_confidence(round_)
    if weights and round_.backed is not None:
        confidence = weights.of(*features(trace))
    round_ = replace(round_, verdict=Verdict(confidence, THRESHOLD, "observer"))
    reason = _diagnosis(trace.question, round_)
    return replace(
        trace,
        reason=reason,
        rounds=(replace(round_, routing=_routing(trace.question, round_, reason)),),
    )


def observed_confidence(round_: Round) -> float:
    """An answer needs both enough evidence and to keep to it. To decline needs no evidence."""
    assert round_.evidence is not None
    if round_.backed is None:
        return round_.evidence.enough
    return (
        round_.backed if is_refusal(round_.answer) else min(round_.evidence.enough, round_.backed)
    )


def _by_words(question: str, round_: Round) -> tuple[float, str]:
    overlap = Overlap(question, round_.passages)
    asked = overlap.of_question
    covered = f"The passages have {asked:.0%} of the question's words"
    if not round_.passages:
        covered = "Nothing was retrieved"
    if not round_.answer:
        return asked, f"{covered}. The log has no answer."
    if is_refusal(round_.answer):
        return 1 - asked, f"{covered}, and the system declined."
    if not round_.passages:
        return 0.0, f"{covered}, and the system answered anyway."
    said = overlap.of_answer(round_.answer)
    reason = f"{covered}, and {said:.0%} of those that the answer adds."
    if foreign := overlap.foreign(round_.answer):
        named = ", ".join(map(_quoted, foreign[:_MOST_NAMES]))
        # One wrong figure in a copied sentence leaves the overlap high.
        return min(asked, said) * 0.49, f"{reason} No passage has {named}."
    return min(asked, said), reason


def _diagnosis(question: str, round_: Round) -> str:
    assert round_.evidence is not None
    is_enough = round_.evidence.likeliest == "enough"
    held = "The passages probably hold what is needed"
    if not round_.passages:
        held = "Nothing was retrieved"
    elif not is_enough:
        held = explain(question, round_).removesuffix(".")
    if round_.backed is None:
        return f"{held}. The log has no answer."
    if is_refusal(round_.answer):
        return f"{held}, yet the system declined." if is_enough else f"{held}. The system declined."
    if not round_.passages:
        return f"{held}, and the system answered anyway."
    if round_.backed >= THRESHOLD:
        return (
            f"{held}, and back the answer."
            if is_enough
            else f"{held}. The answer keeps to them, but may not be what was asked for."
        )
    claim = _quoted(round_.unbacked[0]) if round_.unbacked else "all of the answer"
    details = [
        it.text for it in round_.steps if isinstance(it, Note) and it.label == CHANGED_DETAIL
    ]
    doubt = f"{held}{', but do' if is_enough else '. They do'} not seem to back {claim}."
    return " ".join([doubt, *details])


def _routing(question: str, round_: Round, diagnosis: str) -> Routing | None:
    """A rule over the state of the evidence, where something is amiss."""
    evidence = round_.evidence
    assert evidence is not None
    if round_.verdict.passed and evidence.likeliest == "enough":
        return None
    for_a_part = "decompose" if _SEVERAL_STEPS.search(question, 1) else "focus"
    skills = {"none": "rewrite", "partial": for_a_part, "enough": REREADING_SKILL}
    scores: dict[str, float] = {}
    for state, skill in skills.items():
        scores[skill] = scores.get(skill, 0.0) + getattr(evidence, state)
    return Routing("observer", skills[evidence.likeliest], scores, diagnosis)


def _quoted(text: str) -> str:
    line = " ".join(text.split()).rstrip(".")
    return f"“{line[:_QUOTED_CHARACTERS].rstrip()}{'…' * (len(line) > _QUOTED_CHARACTERS)}”"
