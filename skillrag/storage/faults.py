"""What a user is told when something stored is damaged, too new, or cannot be written."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from skillrag.errors import SkillRagError

CHECKED_BYTES = 100_000_000
"""Up to this size, a file is checked from end to end before it is read."""

_BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
_OUT_OF_REACH = (
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_READONLY,
)


class Damaged(SkillRagError):
    """Something stored is not as it was written."""


@dataclass(frozen=True)
class Stored:
    what: str
    """Opens a sentence, as in "The study 'first'"."""
    path: Path
    remedy: str
    """What to do if it is damaged."""

    def damaged(self, why: str) -> Damaged:
        return Damaged(f"{self.what} at {self.path} is damaged ({why}): {self.remedy}.")

    def check_format(self, found: object, supported: int) -> None:
        """Every format from 1 on passes: whoever raises `supported` must still read the earlier."""
        if not isinstance(found, int) or found < 1:
            raise self.damaged("it carries no known format version")
        if found > supported:
            raise SkillRagError(
                f"{self.what} at {self.path} is in format {found}, and this release reads "
                f"format {supported}: upgrade Skill-RAG to open it."
            )

    @contextmanager
    def accessing(self) -> Iterator[None]:
        """Explain the errors of the file system and of SQLite."""
        try:
            yield
        except OSError as error:
            why = error.strerror or str(error)[:200]
            if error.filename and not str(error.filename).startswith(str(self.path.parent)):
                why += f": {error.filename}"
            raise self.out_of_reach(why) from error
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            # These say that the caller is wrong, and must not get a sound file deleted.
            raise
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            # SQLite's message may quote damaged bytes, which Python then fails to decode.
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in _BUSY:
                raise SkillRagError(
                    f"{self.what} at {self.path} is held by another process: "
                    "let it finish, then run this again."
                ) from error
            if code in _OUT_OF_REACH:
                raise self.out_of_reach(str(error)) from error
            raise self.damaged("SQLite cannot make sense of it") from error

    @contextmanager
    def parsing(self, part: str) -> Iterator[None]:
        """Guard a decoder, which may raise anything at damaged bytes."""
        try:
            yield
        except (SkillRagError, PermissionError, MemoryError, ImportError):
            raise
        except Exception as error:
            raise self.damaged(f"{part} cannot be read") from error

    def out_of_reach(self, why: str) -> SkillRagError:
        return SkillRagError(
            f"{self.what} at {self.path} could not be read or written ({why}). What was finished "
            "is kept: check the free space and permissions there, then run this again."
        )
