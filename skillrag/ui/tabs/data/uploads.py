"""Files from a browser, copied to a folder of the collection's own so that it can be updated."""

import re
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from gradio.utils import get_upload_folder
from pydantic import BaseModel

from skillrag.corpus.changes import Skipped
from skillrag.corpus.store import Indexed, index
from skillrag.errors import SkillRagError, one_line
from skillrag.ingest import limits
from skillrag.ingest.opening import suffix_of
from skillrag.ingest.passages import SIZE_LIMITS, check_readable
from skillrag.ingest.questions import read_questions
from skillrag.storage.home import STARTER, checked_name, home
from skillrag.tasks import Progress, Report
from skillrag.trace import Question

_MAX_DEPTH = 32
_MAX_PART_BYTES = 240
_QRELS = re.compile(r"[\w.-]{1,50}\.tsv")


class Upload(BaseModel):
    """As the page describes it, so nothing here can be trusted."""

    name: str
    """Its path below what was dropped."""
    size: int = 0
    path: str | None = None
    """Where the server put it. None if the page did not send it, for its kind or its size."""


def received(upload: Upload) -> Path:
    """The uploaded file itself. No other file of the server's can be named."""
    if upload.path is None:
        raise SkillRagError("it could not be uploaded.")
    with suppress(OSError, ValueError):
        path = Path(upload.path).resolve(strict=True)
        if path.is_file() and path.is_relative_to(Path(get_upload_folder()).resolve()):
            return path
    raise SkillRagError("it is not among the uploaded files: upload it again.")


def questions_in(*files: Upload, warn: Callable[[str], None] = lambda _: None) -> list[Question]:
    """One file, or BEIR's queries with their qrels."""
    queries = [each for each in files if Path(each.name).name.startswith("queries.json")]
    if len(files) != 1 and len(queries) != 1:
        raise SkillRagError("Give one file of questions, or BEIR's queries.jsonl with its qrels.")
    (file,) = queries or files
    with TemporaryDirectory() as scratch:
        path = _received_named(file)
        if files[1:]:
            path = Path(shutil.copy(path, Path(scratch, "queries.jsonl")))
            (qrels := Path(scratch, "qrels")).mkdir()
            for other in files:
                if _QRELS.fullmatch(name := Path(other.name).name):
                    shutil.copy(_received_named(other), qrels / name)
        try:
            return read_questions(path, warn)
        except SkillRagError as error:
            raise SkillRagError(str(error).replace(str(path), file.name)) from error


def _received_named(file: Upload) -> Path:
    try:
        limits.check_size(file.size, limits.DATA_BYTES)
        return received(file)
    except SkillRagError as error:
        raise SkillRagError(f"Cannot read {file.name}: {error}") from error


def check_changeable(collection: str) -> None:
    if checked_name(collection, "collection") == STARTER:
        raise SkillRagError(f"The {STARTER!r} collection is built in: choose another name.")


def folder_of(collection: str) -> Path:
    return home().resolve() / "uploads" / checked_name(collection, "collection")


def copy_of(collection: str, name: str) -> Path:
    """Where the upload of this name is kept: always inside the collection's folder."""
    parts = name.replace("\\", "/").split("/")
    folder = folder_of(collection)
    plain = len(parts) <= _MAX_DEPTH and all(
        part.strip() and part.isprintable() and len(part.encode()) <= _MAX_PART_BYTES
        for part in map(_with_plain_spaces, parts)
    )
    if not plain or ".." in parts or not folder.joinpath(*parts).resolve().is_relative_to(folder):
        raise SkillRagError("its name is not a plain path inside a folder: rename it.")
    if any(part.startswith(".") for part in parts):
        raise SkillRagError("hidden files are not read.")
    return folder.joinpath(*parts)


def add(
    collection: str,
    uploads: Sequence[Upload],
    report: Report,
    chunking: tuple[int | None, int | None] = (None, None),
    whole_folders: bool = False,
) -> Indexed:
    """A file that cannot be read leaves no copy behind, and does not replace a good one.

    With `whole_folders`, files that have left an uploaded folder leave the collection.
    """
    folder = folder_of(collection)
    folder.mkdir(parents=True, exist_ok=True)
    with _lock(folder), TemporaryDirectory(prefix=".", dir=folder) as scratch:
        earlier: dict[Path, Path | None] = {}
        refused: list[Skipped] = []
        left: dict[Path, Path | None] = {}
        try:
            for copy in _left_folders(collection, uploads) if whole_folders else []:
                left[copy] = copy.replace(Path(scratch, f"left-{len(left)}"))
            for done, upload in enumerate(uploads):
                report(Progress("Copying", done, len(uploads), "files"))
                try:
                    _place(collection, upload, Path(scratch), earlier)
                except (SkillRagError, OSError) as error:
                    why = error.strerror if isinstance(error, OSError) else one_line(error)
                    refused.append(Skipped(_printable(upload.name), str(why)))
            if not earlier:
                _put_back(left)
                return Indexed(collection, 0, skipped=tuple(refused))
            indexed = index([folder], collection, report, (), *chunking)
        except Exception:
            _put_back(earlier)
            _put_back(left)
            raise
        # A namesake of a file that was indexed from elsewhere is labelled with its folder.
        unread = {root / each.file for each in indexed.skipped for root in (folder, folder.parent)}
        _put_back({copy: old for copy, old in earlier.items() if copy in unread})
    return replace(indexed, skipped=(*refused, *indexed.skipped))


def read_again(collection: str, chunking: tuple[int | None, int | None], report: Report) -> Indexed:
    folder = folder_of(collection)
    folder.mkdir(parents=True, exist_ok=True)
    with _lock(folder):
        return index([], collection, report, (), *chunking)


def remove(collection: str, label: str, report: Report) -> Indexed:
    """Only an uploaded copy is deleted. A file that was indexed in place stays where it is."""
    folder = folder_of(collection)
    folder.mkdir(parents=True, exist_ok=True)
    with _lock(folder):
        copy = uploaded_copy(collection, label)
        indexed = index([], collection, report, [copy or Path(label)])
        if copy:
            copy.unlink()
    return indexed


def uploaded_copy(collection: str, label: str) -> Path | None:
    with suppress(SkillRagError):
        for name in (label, label.removeprefix(f"{collection}/")):
            if (copy := copy_of(collection, name)).is_file():
                return copy
    return None


def _left_folders(collection: str, uploads: Sequence[Upload]) -> list[Path]:
    """The earlier copies that lie in an uploaded folder and are not in the upload."""
    folder, named = folder_of(collection), set()
    for upload in uploads:
        with suppress(SkillRagError):
            named.add(copy_of(collection, upload.name))
    tops = {folder / copy.relative_to(folder).parts[0] for copy in named} - named
    return [path for top in tops for path in top.rglob("*") if path.is_file() and path not in named]


def _place(
    collection: str, upload: Upload, scratch: Path, earlier: dict[Path, Path | None]
) -> None:
    copy = copy_of(collection, upload.name)
    if copy in earlier:
        raise SkillRagError("another file in this upload has the same name.")
    fresh = scratch / "new" / copy.name
    fresh.parent.mkdir(exist_ok=True)
    if upload.path is None:
        # An empty stand-in draws the same reason that `skillrag index` gives for this name.
        fresh.write_bytes(b"")
        check_readable(fresh)
        limits.check_size(upload.size, SIZE_LIMITS[suffix_of(fresh)])
    shutil.copyfile(received(upload), fresh)
    check_readable(fresh)
    copy.parent.mkdir(parents=True, exist_ok=True)
    if copy.is_dir():
        raise SkillRagError("a folder in the collection has this name.")
    earlier[copy] = copy.replace(scratch / str(len(earlier))) if copy.exists() else None
    fresh.replace(copy)


def _put_back(earlier: dict[Path, Path | None]) -> None:
    for copy, old in earlier.items():
        if old:
            old.replace(copy)
        else:
            copy.unlink(missing_ok=True)


def _lock(folder: Path) -> FileLock:
    return FileLock(folder / ".lock")


def _with_plain_spaces(part: str) -> str:
    """No-break and ideographic spaces are common in file names, and count as unprintable."""
    return part.translate({0xA0: " ", 0x202F: " ", 0x3000: " "})


def _printable(name: str) -> str:
    return name.encode(errors="replace").decode()[:300]
