"""A collection's folder: whole versions, and a pointer to the current one.

A version is never changed once the pointer names it. An update writes the next version beside it
and then moves the pointer, so a reader sees one or the other, whatever happens to the writer.
"""

import json
import re
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from skillrag.errors import SkillRagError
from skillrag.storage.faults import CHECKED_BYTES, Stored
from skillrag.storage.home import (
    checked_name,
    holding,
    home,
    move_into_place,
    replacing,
    scratch_for,
    write_lock,
)
from skillrag.tasks import Progress, Report

FORMAT = 2
POINTER = "collection.json"
_CHECKSUMS = "checksums.json"
_UPDATE = "update"
_VERSION = re.compile(r"[0-9a-f]{32}")
_BLOCK = 1 << 20


def folder_of(name: str) -> Path:
    return home() / "collections" / checked_name(name, "collection")


def stored_at(folder: Path) -> Stored:
    return Stored(f"The collection {folder.name!r}", folder, "delete the folder and index it again")


def current_version(folder: Path) -> Path | None:
    stored = stored_at(folder)
    with stored.accessing(), stored.parsing(POINTER):
        try:
            pointer = json.loads((folder / POINTER).read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return None
        stored.check_format(pointer.get("format"), FORMAT)
        if not _VERSION.fullmatch(pointer["version"]):
            raise stored.damaged(f"{POINTER} names no version")
        return folder / str(pointer["version"])


def check_version(version: Path, thorough: bool = False) -> None:
    """Compare its files with their checksums. Unless thorough, a large one is only measured."""
    stored = stored_at(version.parent)
    if not version.is_dir():
        raise stored.damaged(f"{POINTER} names a version that is not there")
    if not (version / _CHECKSUMS).exists():
        return
    with stored.parsing(_CHECKSUMS):
        files = json.loads((version / _CHECKSUMS).read_bytes())
        thorough = thorough or sum(size for size, _ in files.values()) <= CHECKED_BYTES
    for name, (size, checksum) in files.items():
        with stored.parsing(name):
            path = version / name
            if path.stat().st_size != size or (thorough and _checksum(path) != checksum):
                raise stored.damaged(f"{name} is not as it was written")


@contextmanager
def next_version(folder: Path, report: Report) -> Iterator[Path]:
    """An empty folder for the only writer. It is deleted unless the block publishes it."""
    waiting = Progress(f"Waiting for another update of {folder.name}")
    with scratch_for(folder / _UPDATE, lambda: report(waiting)) as draft:
        _drop_other_versions(folder)
        try:
            yield draft
        finally:
            with suppress(OSError, SkillRagError):
                _drop_other_versions(folder)


def publish(draft: Path) -> None:
    files = {
        path.relative_to(draft).as_posix(): [path.stat().st_size, _checksum(path)]
        for path in sorted(draft.rglob("*"))
        if path.is_file()
    }
    (draft / _CHECKSUMS).write_text(json.dumps(files), "utf-8")
    version = draft.with_name(uuid.uuid4().hex)
    move_into_place(draft, version)
    with replacing(version.parent / POINTER) as scratch:
        scratch.write_text(json.dumps({"format": FORMAT, "version": version.name}), "utf-8")


def delete(folder: Path) -> None:
    """Everything but the locks. It needs no free space, and no readable pointer."""
    busy = f"The collection {folder.name!r} is being updated: delete it when that has ended."
    with holding(write_lock(folder / _UPDATE), busy):
        (folder / POINTER).unlink(missing_ok=True)
        for path in folder.glob("*/"):
            shutil.rmtree(path, ignore_errors=True)


def _drop_other_versions(folder: Path) -> None:
    # Readers hold their files open. POSIX lets them read on; Windows leaves this to a later update.
    current = current_version(folder)
    for path in folder.iterdir():
        if path != current and _VERSION.fullmatch(path.name):
            shutil.rmtree(path, ignore_errors=True)


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            checksum = zlib.crc32(block, checksum)
    return checksum
