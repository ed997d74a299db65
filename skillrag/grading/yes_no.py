"""Whether a text answers a question with yes or with no."""

import regex

from skillrag.grading.conflicts import contradiction
from skillrag.grading.lexicon import NEGATIONS
from skillrag.grading.tokens import Reading

_SAID = regex.compile(
    r"""^\W*(?:the\ answer\ is\W+)?
    (?:(?P<yes>yes|是的?|对|可以|会|能|有|需要|支持)|no|nope|否|不(?:是的?|对|可以|会|能|行|需要|支持)?|没有)
    (?:\W*$|\s*[,;:!。]|\.\s(?!\d)|\s+-|(?(yes)\s+(?:it|they|you|there|he|she)\b|(*FAIL)))""",
    regex.VERBOSE | regex.IGNORECASE,
)
_CLOSED = regex.compile(
    r"(?:^|, )(?:is|are|was|were|do|does|did|can|could|will|would|should|must|may|has|have)\b"
    r"|吗|是否",
    regex.IGNORECASE,
)
_OPEN = regex.compile(
    r"^(?:wh|how\b)(?!.*, (?:is|are|do|does|can)\b)|\bwhich\b.*, ", regex.IGNORECASE
)
_BOOLEANS = {"true": True, "false": False}


def is_closed(question: Reading) -> bool:
    """Whether yes or no would answer it."""
    return bool(_CLOSED.search(question.text)) and not _OPEN.search(question.text)


def said(text: Reading, question: Reading) -> bool | None:
    """The yes or no that the text opens with."""
    if found := _SAID.match(text.text):
        return bool(found["yes"])
    return _BOOLEANS.get(text.text.lower().strip(". ")) if is_closed(question) else None


def implied(text: Reading, question: Reading) -> bool | None:
    """No if its first clauses deny the question's words, and yes if they repeat them."""
    if not text.tokens or not question.tokens:
        return None
    opening = [token for token in text.tokens if token.clause == text.tokens[0].clause]
    if contradiction(question, question.content, text):
        return False
    if any(token.text.lower() in NEGATIONS for token in opening):
        return False
    # What is asked about comes last: "Is the sort stable?"
    asked = question.content[-1]
    repeated = sum(map(text.holds, question.content)) / len(question.content)
    says_more = question.lacking(text.content)
    return True if text.holds(asked) and (repeated > 0.6 or len(says_more) <= 1) else None
