"""The files that a user's paths stand for."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from skillrag.errors import SkillRagError
from skillrag.ingest import limits
from skillrag.storage.home import home

# Hidden files, Office's lock files, and what archivers and file managers leave behind.
_CLUTTER = (".", "~$", "__MACOSX", "Thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class Found:
    path: Path
    label: str
    """Its path below the folder that was given, or its name."""


def located(path: Path) -> Path:
    """One spelling for each file. A link to a file keeps the name that its user knows."""
    path = path.expanduser()
    return path.resolve() if os.path.isdir(path) else path.parent.resolve() / path.name  # noqa: PTH112


def find_files(paths: Sequence[Path]) -> list[Found]:
    found: dict[Path, Found] = {}
    for given in paths:
        root = located(given)
        if not root.exists():
            raise SkillRagError(f"There is no file or folder at {given}.")
        for path in _walk(root) if root.is_dir() else [root]:
            label = root.name if path == root else path.relative_to(root).as_posix()
            found.setdefault(path, Found(path, label))
            if len(found) > limits.FILES:
                raise SkillRagError(
                    f"There are more than {limits.FILES:,} files, the limit for one command: "
                    "choose a smaller folder."
                )
    return list(found.values())


def _walk(root: Path) -> Iterator[Path]:
    own = home().resolve() / "collections"
    closed: list[OSError] = []
    visited = {root}
    for folder, folders, names in os.walk(root, onerror=closed.append, followlinks=True):
        below, folders[:] = sorted(folders), []
        for name in below:
            real = Path(folder, name).resolve()
            if not name.startswith(_CLUTTER) and real != own and real not in visited:
                visited.add(real)
                folders.append(name)
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith(_CLUTTER))
    # A folder that cannot be listed is passed on, so that it is reported as skipped.
    yield from (Path(error.filename) for error in closed)
