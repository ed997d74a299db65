"""A collection's folder: whole versions, and a pointer to the current one.

A version is never changed once the pointer names it. An update writes the next version beside it
and then moves the pointer, so a reader sees one or the other, whatever happens to the writer.
"""

import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from skillrag.errors import SkillRagError
from skillrag.home import check_format, replacing
from skillrag.progress import Progress, Report

FORMAT = 1
POINTER = "collection.json"
_VERSION = re.compile(r"[0-9a-f]{32}")


def current_version(folder: Path) -> Path | None:
    try:
        pointer = json.loads((folder / POINTER).read_bytes())
        found, version = pointer.get("format"), str(pointer.get("version"))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, AttributeError) as error:
        raise damaged(folder, f"{POINTER} cannot be read") from error
    check_format(found, FORMAT, f"The collection {folder.name!r}")
    if not _VERSION.fullmatch(version):
        raise damaged(folder, f"{POINTER} names no version")
    return folder / version


@contextmanager
def next_version(folder: Path, report: Report) -> Iterator[Path]:
    """An empty folder for the only writer. It is deleted unless the block publishes it."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".update-lock")
    while not lock.is_locked:
        try:
            lock.acquire(timeout=1)
        except Timeout:
            report(Progress(f"Waiting for another update of {folder.name}"))
    try:
        # A killed writer's leftovers go first: they may be what fills the disk.
        _sweep(folder)
        version = folder / uuid.uuid4().hex
        version.mkdir()
        yield version
    finally:
        with suppress(OSError, SkillRagError):
            _sweep(folder)
        lock.release()


def publish(version: Path) -> None:
    for path in (*version.rglob("*"), version, version.parent):
        _flush(path)
    with replacing(version.parent / POINTER) as scratch:
        scratch.write_text(json.dumps({"format": FORMAT, "version": version.name}), "utf-8")
    # The pointer must be on the disk before the version it named is deleted.
    _flush(version.parent)


def damaged(folder: Path, why: str) -> SkillRagError:
    return SkillRagError(
        f"The collection {folder.name!r} is damaged ({why}): delete {folder} and index it again."
    )


def _sweep(folder: Path) -> None:
    # Readers hold their files open. POSIX lets them read on; Windows defers this to a later sweep.
    current = current_version(folder)
    for path in folder.iterdir():
        if path != current and _VERSION.fullmatch(path.name):
            shutil.rmtree(path, ignore_errors=True)


def _flush(path: Path) -> None:
    if path.is_dir() and os.name == "nt":
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
