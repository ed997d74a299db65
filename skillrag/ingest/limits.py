"""How large an input may be. Sizes count bytes after decompression."""

from skillrag.errors import SkillRagError

MB = 1_000_000

TEXT_BYTES = 50 * MB
"""Text, Markdown, HTML, reStructuredText and notebooks."""
DOCUMENT_BYTES = 500 * MB
"""PDF, DOCX, PPTX and XLSX."""
DATA_BYTES = 2_000 * MB
"""JSON, JSON Lines, CSV and TSV, which are read a record at a time."""
LOG_BYTES = 1_000 * MB
"""Another system's log, whose answers are all in memory while they are imported."""
RECORD_CHARACTERS = 100 * MB
"""SQuAD's training file is a single JSON value of 42 MB."""
FILES = 100_000
PASSAGES = 2_000_000


def check_size(size: int, limit: int, unpacked: bool = False) -> None:
    if size > limit:
        verb = "unpacks to" if unpacked else "holds"
        raise SkillRagError(
            f"it {verb} more than {limit / MB:,g} MB, the limit for this kind of file: split it."
        )
