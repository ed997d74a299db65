"""A file's bytes or text: decompressed, decoded and within the size limit."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

import chardet

from skillrag.errors import SkillRagError, one_line, parsing
from skillrag.ingest import limits

_BLOCK = 1 << 16
# Among all encodings, those of DOS too, the detector takes a Windows-1252 euro sign for Hebrew.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS += [f"cp{page}" for page in (*range(1250, 1258), 874, 932, 949)]
_ENCODINGS += ["gb18030", "big5", "euc-jp", "koi8-r"]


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
            stream: IO[bytes] = stored
            if stored.peek(2).startswith(b"\x1f\x8b"):
                stream = cast(IO[bytes], gzip.GzipFile(fileobj=stored))
                # A gzip trailer's size wraps at 4 GB and covers one member only, so count instead.
                limits.check_size(stream.seek(limit + 1), limit, unpacked=True)
                stream.seek(0)
            yield stream
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise SkillRagError(f"its gzip data is damaged or cut short ({error}).") from error
    except OSError as error:
        raise SkillRagError(f"it cannot be opened ({error.strerror or error}).") from error


@contextmanager
def open_text(path: Path, limit: int) -> Iterator[IO[str]]:
    """The file as text, with every kind of line ending read as a line feed."""
    with open_bytes(path, limit) as stream:
        # Plain ASCII says nothing about the encoding of what follows it.
        blocks = iter(lambda: stream.read(_BLOCK) + stream.readline(_BLOCK), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
        encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
        stream.seek(0)
        try:
            with io.TextIOWrapper(stream, encoding or "utf-8-sig") as text:
                yield text
        except UnicodeError as error:
            raise SkillRagError("it mixes encodings or holds binary data: use UTF-8.") from error


@contextmanager
def open_office(path: Path, kind: str) -> Iterator[IO[bytes]]:
    """A DOCX, PPTX or XLSX file, which is a ZIP archive unless it is locked."""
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
        yield stream
