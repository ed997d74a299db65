"""Collections on disk: open one, list them, build or update one from files, delete one."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from skillrag.corpus import versions
from skillrag.corpus.bm25 import Bm25
from skillrag.corpus.changes import Changes, Skipped, changes_to
from skillrag.corpus.collection import Collection, digest_of
from skillrag.corpus.database import Draft, StoredFile, StoredPassages
from skillrag.corpus.subwords import TERMS_VERSION
from skillrag.corpus.versions import POINTER, current_version, folder_of, stored_at
from skillrag.datasets import starter
from skillrag.errors import SkillRagError, one_line
from skillrag.ingest.counting import check_count
from skillrag.ingest.passages import read_passages
from skillrag.storage.home import STARTER, home, is_name
from skillrag.tasks import Progress, Report, silent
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
    return [STARTER, *sorted(filter(is_name, stored - {STARTER}))]


def open_collection(name: str) -> Collection:
    """The collection as it is now. Later updates do not change what is returned."""
    if name == STARTER:
        return _starter()
    folder = folder_of(name)
    while version := current_version(folder):
        try:
            return _opened(version)
        except SkillRagError:
            # If the pointer has moved, an update deleted this version as it was being opened.
            if current_version(folder) == version:
                raise
    raise _unknown(name)


def index(
    paths: Sequence[Path], name: str, report: Report = silent, remove: Sequence[Path] = ()
) -> Indexed:
    """Build or update a collection from files and folders. The update is whole or absent."""
    if name == STARTER:
        raise SkillRagError(f"The {STARTER!r} collection is built in: choose another name.")
    if not paths and not remove:
        raise SkillRagError("Give at least one file or folder to index or to remove.")
    folder = folder_of(name)
    if not current_version(folder) and not paths:
        raise _unknown(name)
    with stored_at(folder).accessing(), versions.next_version(folder, report) as version:
        return _update(version, paths, remove, report)


def delete_collection(name: str) -> None:
    """With its uploaded copies; refused while it is being updated.

    Files that were indexed in place stay, as do its studies and marks. Its readers read on.
    """
    if name == STARTER:
        raise SkillRagError(f"The {STARTER!r} collection is built in and cannot be deleted.")
    folder = folder_of(name)
    if name not in collection_names() and not any(folder.glob("*/")):
        raise _unknown(name)
    with stored_at(folder).accessing():
        versions.delete(folder)
    shutil.rmtree(home() / "uploads" / name, ignore_errors=True)
    # Open files keep their room on the disk.
    _opened.cache_clear()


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
            versions.publish(version)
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
    # Thorough, since damage that is copied into the next version would get a sound checksum.
    versions.check_version(version, thorough=True)
    with closing(StoredPassages(version)) as passages:
        return passages.files(), len(passages)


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
            warnings += [f"{file.label}: {note}" for note in dict.fromkeys(notes)]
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
        texts = _reporting(passages.texts(), report, "Indexing", count)
        Bm25.build(texts, TERMS_VERSION).save(version / "bm25")
        digest = digest_of(passages.texts())
    draft.seal(digest, TERMS_VERSION)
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
    stored = stored_at(version.parent)
    with stored.accessing():
        versions.check_version(version)
        passages = StoredPassages(version)
        with stored.parsing("its BM25 index"):
            bm25 = Bm25.load(version / "bm25", passages.terms_version())
    return Collection(version.parent.name, passages, bm25, passages.digest())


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
