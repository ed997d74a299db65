"""Writing a collection's next version: read what changed, then build the index."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from skillrag.corpus import versions
from skillrag.corpus.bm25 import Bm25
from skillrag.corpus.changes import Changes, Skipped, changes_to, reading_of
from skillrag.corpus.collection import digest_of
from skillrag.corpus.database import Draft, StoredFile, StoredPassages
from skillrag.corpus.subwords import TERMS_VERSION
from skillrag.errors import SkillRagError, one_line
from skillrag.ingest.chunks import DEFAULT_CHUNKING, Chunking
from skillrag.ingest.counting import check_count
from skillrag.ingest.passages import read_passages
from skillrag.ingest.testsets import QuestionsNotPassages
from skillrag.tasks import Progress, Report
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


@dataclass(frozen=True)
class _Contents:
    files: Sequence[StoredFile] = ()
    count: int = 0
    terms: int = TERMS_VERSION
    chunking: Chunking = DEFAULT_CHUNKING


def update(
    version: Path,
    paths: Sequence[Path],
    remove: Sequence[Path],
    report: Report,
    chunk_size: int | None,
    chunk_overlap: int | None,
) -> Indexed:
    previous = versions.current_version(version.parent)
    before = _contents(previous) if previous else _Contents()
    stored, count = before.files, before.count
    chunking = _chunking(before.chunking, chunk_size, chunk_overlap)
    is_rechunked = chunking != before.chunking
    report(Progress("Looking for changes"))
    everything = is_rechunked or not (paths or remove)
    changes = changes_to(stored, paths, remove, reading_of(chunking), everything)
    read: list[str] = []
    warnings: list[str] = []
    restamped = set(changes.unchanged) - set(stored)
    rebuild = before.terms < TERMS_VERSION or is_rechunked
    if changes.to_read or changes.removed or restamped or rebuild:
        with closing(Draft(version, previous)) as draft:
            for file in changes.removed:
                draft.remove(file.path)
            for file in restamped:
                draft.restamp(file)
            read, warnings = _read(
                draft, changes, chunking, report, {file.label for file in stored}
            )
            _check_something_read(paths, read, changes)
            if rebuild := rebuild or bool(read or changes.removed):
                count = _build(draft, version, chunking, report)
            elif previous and restamped:
                shutil.copytree(previous / "bm25", version / "bm25")
        if rebuild or restamped:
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


def _contents(version: Path) -> _Contents:
    # Thorough, since damage that is copied into the next version would get a sound checksum.
    versions.check_version(version, thorough=True)
    with closing(StoredPassages(version)) as passages:
        return _Contents(
            passages.files(), len(passages), passages.terms_version(), passages.chunking()
        )


def _chunking(remembered: Chunking, size: int | None, overlap: int | None) -> Chunking:
    size = Chunking(remembered.size if size is None else size, 0).size
    if overlap is None:
        overlap = remembered.overlap if remembered.overlap < size else size // 4
    return Chunking(size, overlap)


def _read(
    draft: Draft, changes: Changes, chunking: Chunking, report: Report, stored: set[str]
) -> tuple[list[str], list[str]]:
    """Put each new or changed file in the draft. Those that fail join `changes.skipped`."""
    read, warnings = [], []
    stale = {file.label for file in changes.to_read}
    for done, file in enumerate(changes.to_read):
        doing = f"Reading {file.label}"
        report(Progress(doing, done, len(changes.to_read), "files"))
        notes: dict[str, None] = {}
        passages = read_passages(file.path, file.label, notes.setdefault, chunking)
        try:
            draft.put(file, _reporting(passages, report, doing), stale)
        except SkillRagError as error:
            changes.skipped.append(Skipped(file.label, one_line(error)))
            if isinstance(error, QuestionsNotPassages) and file.label in stored:
                # An earlier release indexed it, answers and all.
                draft.restamp(file)
                draft.remove(file.path)
                changes.removed.append(file)
        else:
            read.append(file.label)
            draft.annotate(file, list(notes))
            warnings += [f"{file.label}: {note}" for note in notes]
        stale.remove(file.label)
    return read, warnings


def _build(draft: Draft, version: Path, chunking: Chunking, report: Report) -> int:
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
    draft.seal(digest, TERMS_VERSION, chunking)
    report(Progress("Indexing", count, count, "passages"))
    return count


def _reporting(
    passages: Iterable[Passage], report: Report, doing: str, total: int = 0
) -> Iterator[Passage]:
    for done, passage in enumerate(passages, 1):
        if done % _REPORT_EVERY == 0:
            report(Progress(doing, done, total, "passages"))
        yield passage


def _check_something_read(paths: Sequence[Path], read: Sequence[str], changes: Changes) -> None:
    if read or changes.unchanged or not paths:
        return
    reasons = [str(skipped) for skipped in changes.skipped[:3]] or ["No files were found."]
    if len(changes.skipped) > 3:
        reasons.append(f"And {len(changes.skipped) - 3:,} more.")
    raise SkillRagError(f"Nothing could be read. {' '.join(reasons)}")
