"""A file's bytes or text: decompressed, decoded and within the size limit."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from skillrag.errors import SkillRagError, one_line, parsing
from skillrag.ingest import limits

_BLOCK = 1 << 20


def plain_name(path: Path) -> Path:
    """The file's name without `.gz`."""
    return Path(path.stem if path.suffix.lower() == ".gz" else path.name)


def suffix_of(path: Path) -> str:
    return plain_name(path).suffix.lower()


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before any error: readers say only what is wrong with it."""
    try:
        yield
    except SkillRagError as error:
        raise SkillRagError(one_line(SkillRagError(f"Cannot read {path}: {error}"))) from error


@contextmanager
def open_bytes(path: Path, limit: int) -> Iterator[IO[bytes]]:
    try:
        if not path.is_file():
            raise SkillRagError("it is not a file." if path.exists() else "there is no such file.")
        limits.check_size(path.stat().st_size, limit)
        with path.open("rb") as stored:
            packed = stored.read(2) == b"\x1f\x8b"
            stored.seek(0)
            yield _unpacked(stored, limit) if packed else stored
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise SkillRagError(f"its gzip data is damaged or cut short ({error}).") from error
    except OSError as error:
        raise SkillRagError(f"it cannot be opened ({error.strerror or error}).") from error


@contextmanager
def open_text(path: Path, limit: int) -> Iterator[IO[str]]:
    """The file as text, with every kind of line ending read as a line feed."""
    with open_bytes(path, limit) as stream:
        encoding = _encoding(stream)
        stream.seek(0)
        try:
            with io.TextIOWrapper(stream, encoding) as text:
                yield text
        except UnicodeDecodeError as error:
            raise SkillRagError(
                f"it mixes encodings near {_around(error)!r}: save it as UTF-8."
            ) from error


@contextmanager
def open_office(path: Path, kind: str) -> Iterator[IO[bytes]]:
    """A DOCX or XLSX file, which is a ZIP archive unless it is locked."""
    with open_bytes(path, limits.DOCUMENT_BYTES) as stream, parsing(kind):
        if not (start := stream.read(4)):
            raise SkillRagError("it is empty.")
        if start == b"\xd0\xcf\x11\xe0":
            raise SkillRagError(
                "it is locked with a password or in the old Office format: "
                f"save it as {kind} without a password."
            )
        with zipfile.ZipFile(stream) as archive:
            # zipfile never reads past a member's declared size, so the sum can be trusted.
            size = sum(member.file_size for member in archive.infolist())
        limits.check_size(size, limits.DOCUMENT_BYTES, unpacked=True)
        stream.seek(0)
        yield stream


def _unpacked(stored: IO[bytes], limit: int) -> IO[bytes]:
    stream = gzip.GzipFile(fileobj=stored)
    # The size in a gzip trailer wraps at 4 GB and covers one member only, so count instead.
    limits.check_size(stream.seek(limit + 1), limit, unpacked=True)
    stream.seek(0)
    return cast(IO[bytes], stream)


def _encoding(stream: IO[bytes]) -> str:
    """Judged from the first part of the file that is not plain ASCII."""
    while block := stream.read(_BLOCK):
        if not block.isascii() or b"\0" in block:
            return _detected(block + stream.readline(_BLOCK))
    return "utf-8"


def _detected(sample: bytes) -> str:
    text = sample.decode(errors="replace")
    faults = text.count("\ufffd") - sample.count("\ufffd".encode())
    sound = len(text) - len(text.encode("ascii", errors="ignore")) - faults
    wide = 10 * text.count("\0") > len(text)
    # UTF-8 with a stray byte must fail as UTF-8: any other reading would garble all of it.
    if not wide and sound >= 4 * faults:
        return "utf-8-sig"

    import chardet

    # The detector reads only so far, so spare it the lines that say nothing.
    if "\0" not in text:
        sample = b"".join(line for line in sample.splitlines(True) if not line.isascii())
    encoding = chardet.detect(sample, prefer_superset=True)["encoding"]
    if not encoding or (wide and not encoding.lower().startswith(("utf-16", "utf-32"))):
        raise SkillRagError("it holds binary data, not text.")
    return encoding


def _around(error: UnicodeDecodeError) -> str:
    return error.object[max(error.start - 20, 0) : error.end + 10].decode(errors="replace")
