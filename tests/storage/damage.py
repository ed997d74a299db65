"""Spoil the files of a sample home, and see what reading them does."""

import random
from pathlib import Path

from skillrag.corpus import store
from skillrag.errors import SkillRagError
from skillrag.storage import database
from skillrag.storage.home import home
from tests.storage.contents import MODEL, NAME, read


def cut_short(content, _):
    return content[: len(content) // 2]


def emptied(content, _):
    return b""


def overwritten(content, chance):
    return chance.randbytes(len(content))


def with_a_bit_flipped(content, chance):
    # Much of a small SQLite file is unused, and zero.
    at = chance.choice([at for at, byte in enumerate(content) if byte])
    return content[:at] + bytes([content[at] ^ 1 << chance.randrange(8)]) + content[at + 1 :]


def outcomes(entry, spoil, times=1):
    """For each of the entry's files in turn: `unharmed`, `missed`, `remade` or the error's text."""
    sound, chance, place = read(entry), random.Random(0), home() / entry
    # A sample may also hold other collections, studies and probers than those that are read.
    own = (
        it for it in place.rglob("*") if str(it.relative_to(place)).startswith((NAME, MODEL.name))
    )
    files = [place] if place.is_file() else sorted(filter(Path.is_file, own))
    assert files
    for path in files * times:
        content = path.read_bytes()
        _replace(path, spoil(content, chance))
        try:
            found = read(entry)
            yield "unharmed" if found == sound else "remade" if found is None else "missed"
        except SkillRagError as error:
            yield str(error)
        finally:
            _replace(path, content)


def _replace(path, content):
    """As a new process would find it. Writing in place would pull a mapped file from under us."""
    store._opened.cache_clear()
    database._found_sound.clear()
    path.unlink()
    path.write_bytes(content)
