"""Collections on disk: open one, list them, build or update one from files, delete one."""

import shutil
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

from skillrag.corpus import versions
from skillrag.corpus.bm25 import Bm25
from skillrag.corpus.collection import Collection
from skillrag.corpus.database import StoredPassages
from skillrag.corpus.updating import Indexed as Indexed
from skillrag.corpus.updating import update
from skillrag.corpus.versions import POINTER, current_version, folder_of, stored_at
from skillrag.datasets import starter
from skillrag.errors import SkillRagError
from skillrag.storage.home import STARTER, home, is_name
from skillrag.tasks import Report, silent


def collection_names() -> list[str]:
    stored = {pointer.parent.name for pointer in (home() / "collections").glob(f"*/{POINTER}")}
    return [STARTER, *sorted(filter(is_name, stored - {STARTER}))]


def open_collection(name: str) -> Collection:
    """The collection as it is now. Later updates do not change what is returned."""
    if name == STARTER:
        return _starter()
    if not name:
        raise SkillRagError(
            "There is no local collection to search. To search with your own retriever, start "
            "Skill-RAG with --retriever MODULE:NAME or --retriever URL."
        )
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
    paths: Sequence[Path],
    name: str,
    report: Report = silent,
    remove: Sequence[Path] = (),
    chunk_size: int | None = None,
    chunk_overlap: int | None = None,
) -> Indexed:
    """Build or update a collection from files and folders. The update is whole or absent.

    The chunking is remembered. A new one, or a call with no files, reads every file again that
    was read another way.
    """
    if name == STARTER:
        raise SkillRagError(f"The {STARTER!r} collection is built in: choose another name.")
    folder = folder_of(name)
    if not (paths or remove or current_version(folder)):
        raise SkillRagError("Give at least one file or folder to index or to remove.")
    if not current_version(folder) and not paths:
        raise _unknown(name)
    with stored_at(folder).accessing(), versions.next_version(folder, report) as version:
        return update(version, paths, remove, report, chunk_size, chunk_overlap)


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
