"""Collections on disk: open one, list them, build or update one from files."""

import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from skillrag import starter
from skillrag.errors import SkillRagError, one_line
from skillrag.home import STARTER, checked_name, home
from skillrag.ingest.passages import read_passages
from skillrag.progress import Progress, Report, silent
from skillrag.retrieval.bm25 import Bm25
from skillrag.retrieval.changes import Changes, Skipped, changes_to
from skillrag.retrieval.collection import Collection, digest_of
from skillrag.retrieval.database import Draft, StoredFile, StoredPassages, check_count
from skillrag.retrieval.versions import POINTER, current_version, damaged, next_version, publish
from skillrag.trace import Passage

_REPORT_EVERY = 5_000


@dataclass(frozen=True)
class Indexed:
    """What `index` did. Files go by their names in citations."""

    name: str
    passages: int
    """How many the collection holds now."""
    read: tuple[str, ...] = ()
    unchanged: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    warnings: tuple[str, ...] = ()
    """About files that were read only in part, or could not be read again."""


def collection_names() -> list[str]:
    stored = {pointer.parent.name for pointer in (home() / "collections").glob(f"*/{POINTER}")}
    return [STARTER, *sorted(stored - {STARTER})]


def open_collection(name: str) -> Collection:
    """The collection as it is now. Later updates do not change what is returned."""
    if name == STARTER:
        return _starter()
    folder = _folder(name)
    while version := current_version(folder):
        try:
            return _opened(version)
        except (SkillRagError, sqlite3.Error, OSError, EOFError, ValueError) as error:
            # If the pointer has moved, an update deleted this version as it was being opened.
            if current_version(folder) == version:
                if isinstance(error, SkillRagError):
                    raise
                raise damaged(folder, one_line(error)) from error
    raise _unknown(name)


def index(
    paths: Sequence[Path], name: str, report: Report = silent, remove: Sequence[Path] = ()
) -> Indexed:
    """Build or update a collection from files and folders. The update is whole or absent."""
    if name == STARTER:
        raise SkillRagError(f"The {STARTER!r} collection is built in: choose another name.")
    if not paths and not remove:
        raise SkillRagError("Give at least one file or folder to index or to remove.")
    folder = _folder(name)
    try:
        if not paths and not current_version(folder):
            raise _unknown(name)
        with next_version(folder, report) as version:
            return _update(version, paths, remove, report)
    except (OSError, sqlite3.Error) as error:
        raise SkillRagError(
            f"Could not update the collection {name!r} in {folder.parent}: {one_line(error)}."
        ) from error


def _update(
    version: Path, paths: Sequence[Path], remove: Sequence[Path], report: Report
) -> Indexed:
    previous = current_version(version.parent)
    stored, count = _contents(previous) if previous else ([], 0)
    report(Progress("Looking for changes"))
    changes = changes_to(stored, paths, remove)
    read: list[str] = []
    warnings: list[str] = []
    restamped = set(changes.unchanged) - set(stored)
    if changes.to_read or changes.removed or restamped:
        with closing(Draft(version, previous)) as draft:
            for file in changes.removed:
                draft.remove(file.path)
            for file in restamped:
                draft.restamp(file)
            read, warnings = _read(draft, changes, report)
            _check_something_read(paths, read, changes)
            if read or changes.removed:
                count = _build(draft, version, report)
            elif previous and restamped:
                shutil.copytree(previous / "bm25", version / "bm25")
        if read or changes.removed or restamped:
            publish(version)
    else:
        _check_something_read(paths, read, changes)
    kept = {file.label for file in stored} - {file.label for file in changes.removed}
    warnings += [
        f"{skipped.file}: its earlier passages stay in the collection."
        for skipped in changes.skipped
        if skipped.file in kept
    ]
    return Indexed(
        version.parent.name,
        count,
        read=tuple(read),
        unchanged=tuple(file.label for file in changes.unchanged),
        removed=tuple(file.label for file in changes.removed),
        skipped=tuple(sorted(changes.skipped, key=str)),
        warnings=tuple(warnings),
    )


def _contents(version: Path) -> tuple[list[StoredFile], int]:
    try:
        with closing(StoredPassages(version)) as passages:
            return passages.files(), len(passages)
    except sqlite3.Error as error:
        raise damaged(version.parent, str(error)) from error


def _read(draft: Draft, changes: Changes, report: Report) -> tuple[list[str], list[str]]:
    """Put each new or changed file in the draft. Those that fail join `changes.skipped`."""
    read, warnings = [], []
    stale = {file.label for file in changes.to_read}
    for done, file in enumerate(changes.to_read):
        doing = f"Reading {file.label}"
        report(Progress(doing, done, len(changes.to_read), "files"))
        notes: list[str] = []
        passages = _reporting(read_passages(file.path, file.label, notes.append), report, doing)
        try:
            draft.put(file, passages, stale)
        except SkillRagError as error:
            changes.skipped.append(Skipped(file.label, one_line(error)))
        else:
            read.append(file.label)
            warnings += [f"{file.label}: {note}" for note in notes]
        stale.remove(file.label)
    return read, warnings


def _build(draft: Draft, version: Path, report: Report) -> int:
    draft.arrange()
    with closing(StoredPassages(version)) as passages:
        count = len(passages)
        if not count:
            raise SkillRagError(
                f"That would leave the collection empty. To be rid of it, delete {version.parent}."
            )
        check_count(count)
        report(Progress("Indexing", 0, count, "passages"))
        Bm25.build(_reporting(passages, report, "Indexing", count)).save(version / "bm25")
        digest = digest_of(passages)
    draft.seal(digest)
    report(Progress("Indexing", count, count, "passages"))
    return count


def _reporting(
    passages: Iterable[Passage], report: Report, doing: str, total: int = 0
) -> Iterator[Passage]:
    for done, passage in enumerate(passages, 1):
        if done % _REPORT_EVERY == 0:
            report(Progress(doing, done, total, "passages"))
        yield passage


@cache
def _starter() -> Collection:
    return Collection.in_memory(STARTER, starter.passages())


@lru_cache(maxsize=4)
def _opened(version: Path) -> Collection:
    passages = StoredPassages(version)
    return Collection(version.parent.name, passages, Bm25.load(version / "bm25"), passages.digest())


def _folder(name: str) -> Path:
    return home() / "collections" / checked_name(name, "collection")


def _unknown(name: str) -> SkillRagError:
    return SkillRagError(
        f"There is no collection named {name!r}. Known: {', '.join(collection_names())}."
    )


def _check_something_read(paths: Sequence[Path], read: Sequence[str], changes: Changes) -> None:
    if read or changes.unchanged or not paths:
        return
    reasons = [str(skipped) for skipped in changes.skipped[:3]] or ["No files were found."]
    if len(changes.skipped) > 3:
        reasons.append(f"And {len(changes.skipped) - 3:,} more.")
    raise SkillRagError(f"Nothing could be read. {' '.join(reasons)}")
