"""What an update has to do: which files to read, to keep and to drop."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from skillrag.corpus.database import StoredFile
from skillrag.errors import SkillRagError
from skillrag.ingest.chunks import Chunking
from skillrag.ingest.finding import Found, find_files, located
from skillrag.ingest.passages import READERS_VERSION, check_readable


@dataclass(frozen=True)
class Skipped:
    file: str
    why: str

    def __str__(self) -> str:
        return f"{self.file}: {self.why}"


@dataclass
class Changes:
    to_read: list[StoredFile] = field(default_factory=list)
    unchanged: list[StoredFile] = field(default_factory=list)
    removed: list[StoredFile] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def reading_of(chunking: Chunking) -> str:
    """All but a file's own bytes that its passages depend on."""
    return f"{READERS_VERSION} {chunking.size} {chunking.overlap}"


def is_earlier(reading: str) -> bool:
    return not reading.startswith(f"{READERS_VERSION} ")


def changes_to(
    stored: Sequence[StoredFile],
    paths: Sequence[Path],
    remove: Sequence[Path],
    reading: str,
    everything: bool,
) -> Changes:
    """With `everything`, a file that was read another way is read again though no path names it."""
    unwanted = {file.path for path in remove for file in _named(stored, path)}
    found = [entry for entry in find_files(paths) if entry.path not in unwanted]
    known = {file.path: file for file in stored if file.path not in unwanted}
    missing = {file.label: file for file in known.values() if _is_gone(file.path)}
    # A file that has left a folder being indexed leaves the collection too.
    folders = [located(path) for path in paths]
    gone = {label for label, file in missing.items() if _is_under(file.path, folders)}
    labels = {file.label for file in known.values()} - gone

    named = {entry.path for entry in found}
    unnamed = [it for it in known.values() if it.reading != reading and it.path not in named]
    if everything:
        found += [Found(file.path, file.label) for file in unnamed if file.label not in missing]

    changes = Changes()
    for entry in found:
        old = known.get(entry.path)
        try:
            file = replace(_inspected(entry, old), reading=reading)
        except SkillRagError as error:
            changes.skipped.append(Skipped(_printable(entry.label), str(error)))
            continue
        moved = None if old else missing.get(entry.label)
        taken = entry.label in gone and entry.label in labels
        if moved and moved.sha256 == file.sha256 and not taken:
            old = missing.pop(entry.label)
            gone.discard(entry.label)
        file = replace(file, label=old.label if old else _free_label(entry, labels))
        labels.add(file.label)
        is_same = old and (old.sha256, old.reading) == (file.sha256, reading)
        (changes.unchanged if is_same else changes.to_read).append(file)
    changes.skipped += [
        Skipped(file.label, f"it cannot be read again, since it is no longer at {file.path}.")
        for file in unnamed
        if everything and file.label in missing.keys() - gone
    ]
    changes.removed = [file for file in stored if file.path in unwanted or file.label in gone]
    return changes


def _named(stored: Sequence[StoredFile], given: Path) -> list[StoredFile]:
    """The stored files at or under a path, which may also be a name from a citation."""
    place = located(given)
    files = [file for file in stored if file.path.is_relative_to(place)] or [
        file for file in stored if given.parts and Path(file.label).is_relative_to(given)
    ]
    if not files:
        raise SkillRagError(f"Cannot remove {given}: the collection has no such file.")
    return files


def _is_gone(path: Path) -> bool:
    """A file that merely cannot be reached is not gone."""
    try:
        path.stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _is_under(path: Path, folders: Sequence[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _inspected(entry: Found, old: StoredFile | None) -> StoredFile:
    if _printable(str(entry.path)) != str(entry.path):
        raise SkillRagError("its name is not valid Unicode: rename it.")
    try:
        status = entry.path.stat()
        stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
        if old and old.stamp == stamp:
            return old
        check_readable(entry.path)
        with entry.path.open("rb") as stream:
            sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise SkillRagError(f"it cannot be opened ({error.strerror}).") from error
    return StoredFile(entry.path, entry.label, stamp, sha256)


def _free_label(entry: Found, taken: set[str]) -> str:
    """Namesakes are told apart by the folders above them."""
    parts = entry.path.parts
    for depth in range(len(Path(entry.label).parts), len(parts)):
        if (label := "/".join(parts[-depth:])) not in taken:
            return label
    return entry.path.as_posix()


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")
