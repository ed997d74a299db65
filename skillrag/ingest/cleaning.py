"""Text without what copying, exporting and terminals leave in it."""

import re
import unicodedata

_DEBRIS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f\xad\ufeff]")


def cleaned(text: str) -> str:
    """Accents composed, so that macOS's spelling equals everyone else's; control codes gone."""
    return unicodedata.normalize("NFC", _DEBRIS.sub("", text)).replace("\xa0", " ").strip()


def is_fence(line: str) -> bool:
    """Whether the line only opens or closes a Markdown code block."""
    return bool(re.fullmatch(r"\s*```\w*\s*", line))
