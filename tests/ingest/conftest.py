import gzip
from collections.abc import Callable
from pathlib import Path

import pytest

from skillrag.ingest.passages import read_passages


@pytest.fixture
def save(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Callable[..., Path]:
    """Write a file, gzipped if its name says so."""
    monkeypatch.setenv("SKILLRAG_HOME", str(tmp_path / "home"))

    def write(name: str, content: str | bytes, encoding: str = "utf-8") -> Path:
        data = content.encode(encoding) if isinstance(content, str) else content
        path = tmp_path / name
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    return write


@pytest.fixture
def warnings() -> list[str]:
    return []


@pytest.fixture
def read(warnings: list[str]) -> Callable[[Path], list[str]]:
    """The texts of a file's passages. What the reader warned of goes to `warnings`."""
    return lambda path: [it.text for it in read_passages(path, path.name, warnings.append)]
