"""Where things are stored, and writes that are whole or absent."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from skillrag.errors import SkillRagError

STARTER = "starter"

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the assets inside the package; a checkout keeps them beside it.
ASSETS = _PACKAGE / "assets" if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent / "assets"

# Windows drops a final dot, and takes these for devices in any folder.
_NAME = re.compile(r"(?!(?i:con|prn|aux|nul|com\d|lpt\d)(\.|\Z))\w[\w.-]{0,63}(?<!\.)")
# A file name holds 255 bytes, of which our own suffixes need some.
_NAME_BYTES = 200
_SCRATCH = ".scratch"
# Not the file's own name over again: SQLite opens no path of more than 512 bytes.
_NEW = "new"


def home() -> Path:
    chosen = os.environ.get("SKILLRAG_HOME")
    return Path(chosen).expanduser().absolute() if chosen else user_data_path("skillrag")


def is_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and len(name.encode()) <= _NAME_BYTES


def checked_name(name: str, kind: str) -> str:
    """A user's name for a collection or study, refused if it could not be a plain file name."""
    if not is_name(name):
        raise SkillRagError(
            f"{name!r} cannot name a {kind}: use up to 64 letters, digits, '.', '_' or '-', "
            "starting and ending with a letter or digit, and no device's name such as 'nul'."
        )
    return name


def write_lock(path: Path) -> Path:
    """Held by the writer of `path`. Lock files stay, so that all who wait mean the same one."""
    return path.with_name(f".{path.name}.write-lock")


@contextmanager
def holding(lock: Path, refusal: str) -> Iterator[None]:
    """Hold a lock, or refuse at once if someone else does."""
    try:
        held = FileLock(lock).acquire(timeout=0)
    except Timeout:
        raise SkillRagError(refusal) from None
    with held:
        yield


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    with scratch_for(path) as folder:
        yield folder / _NEW
        move_into_place(folder / _NEW, path)


@contextmanager
def scratch_for(path: Path, waiting: Callable[[], None] = lambda: None) -> Iterator[Path]:
    """An empty folder for the only writer of `path`, deleted afterwards.

    A folder, because SQLite and safetensors put files of their own beside the one they write.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    folder, lock = path.with_name(f".{path.name}{_SCRATCH}"), FileLock(write_lock(path))
    while not lock.is_locked:
        try:
            lock.acquire(timeout=1)
        except Timeout:
            waiting()
    try:
        # A killed writer's leftovers go first: they may be what fills the disk.
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        lock.release()


def move_into_place(written: Path, path: Path) -> None:
    """Rename a file or folder, with its content on the disk first and its name afterwards."""
    for part in (*written.rglob("*"), written):
        _flush(part)
    written.replace(path)
    # Some network and FUSE file systems cannot flush a folder.
    with suppress(OSError):
        _flush(path.parent)


def sweep_scratch() -> None:
    """Delete what killed writers left in the home, whether or not their work is taken up again."""
    for depth in ("", "*/", "*/*/"):
        with suppress(OSError):
            for folder in list(home().glob(f"{depth}.?*{_SCRATCH}")):
                lock = write_lock(folder.with_name(folder.stem[1:]))
                # Without a lock file beside it, it is not ours.
                with suppress(Timeout):
                    if lock.exists():
                        with FileLock(lock, timeout=0):
                            shutil.rmtree(folder, ignore_errors=True)


def _flush(path: Path) -> None:
    if path.is_dir() and os.name == "nt":
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
