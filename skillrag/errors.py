"""The one error type that users see."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class SkillRagError(Exception):
    """A problem the user can act on. Its message is one line that names the cause."""


class ExternalError(SkillRagError):
    """The user's own retriever or endpoint failed. It may quote addresses and their server."""


class CheckFailedError(SkillRagError):
    """The work was done, and its result is not good enough. `result` is still worth showing."""

    def __init__(self, message: str, result: object) -> None:
        super().__init__(message)
        self.result = result


def one_line(error: BaseException) -> str:
    """Any error as a single line, for a terminal or a banner."""
    # A file's name may hold codes that would steer the terminal.
    text = " ".join(_CONTROL.sub(" ", str(error)).split())
    if isinstance(error, SkillRagError):
        return text
    if isinstance(error, OSError) and error.errno in _NO_ROOM:
        place = f" at {error.filename}" if error.filename else ""
        return f"{error.strerror}{place}: check the free space there, then run this again."
    return f"{type(error).__name__}: {text[:400]}".removesuffix(": ")


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Guard a library's parser, which may raise anything at a damaged file."""
    try:
        yield
    except SkillRagError:
        raise
    except Exception as error:
        raise SkillRagError(f"it is damaged, or is not {kind} ({one_line(error)}).") from error
