"""The one error type that users see."""


class SkillRagError(Exception):
    """A problem the user can act on. Its message is one line that names the cause."""


def one_line(error: BaseException) -> str:
    """Any error as a single line, for a terminal or a banner."""
    text = " ".join(str(error).split())
    if isinstance(error, SkillRagError):
        return text
    return f"{type(error).__name__}: {text[:400]}".removesuffix(": ")
