"""Where things are stored, and writes that are whole or absent."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path

from skillrag.errors import SkillRagError

STARTER = "starter"

_PACKAGE = Path(__file__).parent
# A wheel carries the assets inside the package; a checkout keeps them beside it.
ASSETS = _PACKAGE / "assets" if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent / "assets"


def home() -> Path:
    chosen = os.environ.get("SKILLRAG_HOME")
    return Path(chosen).expanduser().absolute() if chosen else user_data_path("skillrag")


def checked_name(name: str, kind: str) -> str:
    """A user's name for a collection or study, refused if it could not be a plain file name."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise SkillRagError(
            f"{name!r} cannot name a {kind}: use up to 64 letters, digits, '.', '_' or '-', "
            "starting with a letter or digit."
        )
    return name


def check_format(found: object, supported: int, what: str) -> None:
    if found == supported:
        return
    if isinstance(found, int) and found > supported:
        raise SkillRagError(
            f"{what} is in format {found}, and this release reads format {supported}: "
            "upgrade Skill-RAG to open it."
        )
    raise SkillRagError(f"{what} is damaged: it carries no known format version.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.part")
    # One writer at a time, so a killed writer's scratch file is reused instead of piling up.
    with FileLock(path.with_name(f".{path.name}.write-lock")):
        scratch.unlink(missing_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
