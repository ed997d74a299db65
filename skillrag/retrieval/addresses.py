"""The address of a server of the user's, and the key that goes with it."""

import os
from urllib.parse import urlsplit

from skillrag.errors import SkillRagError, one_line
from skillrag.storage.identity import digest

TIMEOUT_SECONDS = 120.0
RETRIES = 3


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def shown_url(url: str, key_variable: str) -> str:
    """The address as it may be stored. A query may hold a secret, so a digest stands for it."""
    try:
        parts = urlsplit(url)
        is_whole = is_url(url) and parts.hostname and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole:
        raise SkillRagError("An address must look like http://localhost:8000/v1.")
    if "@" in parts.netloc:
        raise SkillRagError(f"An address cannot hold a password. Put the key in {key_variable}.")
    query = f"?({digest(parts.query)[:8]})" if parts.query else ""
    return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}{query}"


def key_from(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    # An HTTP client would refuse it too, but would quote it.
    if not (key.isascii() and key.isprintable()):
        raise SkillRagError(f"{variable} has a character that a key cannot have.")
    return key


def quoted(said: object, key: str, url: str) -> str:
    """A server's or a client's words on one line, less the secrets that they may repeat."""
    text = str(said)
    for secret in filter(None, (key, urlsplit(url).query)):
        text = text.replace(secret, "***")
    return one_line(SkillRagError(text))[:300]
