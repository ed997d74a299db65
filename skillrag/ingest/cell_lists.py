"""A list in one cell of a table: as JSON, Python, NumPy or pandas writes it, or as people do."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from skillrag.ingest.cleaning import cleaned

_TEXT = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_IS_LIST = re.compile(r"""\[.*\]|array\(\[.*\)|[({]['"].*,.*[)}]|\{['"][^:]*\}""", re.DOTALL)
# Texts are matched first, so that nothing inside one is taken for syntax.
_NUMPY_SYNTAX = re.compile(
    rf"""({_TEXT}|\bnan\b)|\b(?:array|list|np\.\w+)(?=\()|,\s*dtype=(?:\w+|{_TEXT})"""
)
_ITEM = re.compile(rf"""({_TEXT}|[\w.\])]++)(\s+(?=[-\w.'"\[(]))?""")
_NOT_A_LITERAL = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


def listed(cell: str, separators: str) -> list[Any]:
    if _IS_LIST.fullmatch(tidy := cleaned(cell)):
        for parse in (json.loads, _python_value):
            with suppress(*_NOT_A_LITERAL):
                value = parse(tidy)
                if isinstance(value, list | tuple | set):
                    return sorted(value) if isinstance(value, set) else list(value)
    parts = re.split(f"[{re.escape(separators)}]", cell) if separators else [cell]
    return [part.strip() for part in parts if part.strip()]


def _python_value(cell: str) -> Any:
    plain = _NUMPY_SYNTAX.sub(lambda it: "None" if it[1] == "nan" else it[1] or "", cell)
    # NumPy writes no commas, and Python would join its texts into one.
    return ast.literal_eval(_ITEM.sub(lambda it: it[1] + ("," if it[2] else ""), plain))
