"""A round's numbers as plain sentences."""

from functools import lru_cache

from skillrag.loop.explaining import explain, shown_percents
from skillrag.trace import Evidence, Round, Verdict

SKILL_ACTIONS = {
    "rewrite": "search again in other words",
    "decompose": "split the question into steps",
    "focus": "go after the one missing detail",
    "exit": "stop, and say that it could not find this",
}
"""A skill that is not listed is described by its `cause`."""
GATES = {
    "prober": "The confidence comes from the prober, a small classifier that was trained to "
    "tell right answers from wrong ones by the model's hidden states.",
    "token probability": "This model has not been calibrated, so the confidence is only a rough "
    "guide: it is the probability that the model gave to its own words.",
    "check turn": "This model has not been calibrated, so the confidence is only a rough guide: "
    "it is the model's own Yes or No when asked to check its answer.",
    "observer": "The score comes from a local model that read the question, passages and answer.",
    "word overlap": "No model has read this answer, so the score is only a rough guide: it counts "
    "the words that the passages share with the question and the answer.",
}
_EVIDENCE = {
    "enough": "The passages {likely} hold all that the question needs",
    "partial": "The passages {likely} hold only part of what the question needs",
    "none": "The passages {likely} hold nothing that the question needs",
}


def gate_words(verdict: Verdict) -> tuple[str, str]:
    """The gate's decision, and the figures behind it."""
    has, needed = shown_percents(verdict)
    if verdict.gate in ("observer", "word overlap"):
        decision = "Looks sound" if verdict.passed else "Suspect"
        return decision, f"it scores {has}%, and an answer under {needed}% is flagged."
    unsure = "Probably wrong" if has < 50 and verdict.gate == "prober" else "Not sure enough"
    return "Accepted" if verdict.passed else unsure, f"{has}% confident, and {needed}% is needed."


def evidence_sentence(evidence: Evidence) -> str:
    chance = getattr(evidence, evidence.likeliest)
    likely = "probably" if chance >= 0.5 else "may"
    return f"{_EVIDENCE[evidence.likeliest].format(likely=likely)} ({_chance(chance)})."


def backed_sentence(backed: float) -> str:
    if backed >= 0.5:
        return f"They probably back the answer ({_chance(backed)})."
    return f"They probably do not back the answer ({_chance(1 - backed)})."


@lru_cache(maxsize=256)  # A streamed run draws the same rounds in every frame.
def diagnosis(question: str, round_: Round) -> str:
    """Why the round failed; empty if it did not, or if it had no passages to fail on."""
    routing = round_.routing
    # Release 0.1.0 stored the trained router's signals here, and a fork stores who chose.
    if routing and routing.router not in ("trained", "forced") and routing.diagnosis:
        return routing.diagnosis
    return "" if round_.verdict.passed or round_.closed_book else explain(question, round_)


def _chance(probability: float) -> str:
    return f"{min(round(100 * probability), 99)}% likely"
