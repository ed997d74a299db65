"""What names a stored thing is declared, so that a new field with a default voids nothing."""

import hashlib
import json
from dataclasses import fields
from typing import Any


def identifying(value: Any, released: str) -> dict[str, Any]:
    """A dataclass's `released` fields, then any added since that is not at its default."""
    names = released.split()
    later = [it for it in fields(value) if it.name not in names]
    names += [it.name for it in later if getattr(value, it.name) != it.default]
    return {name: getattr(value, name) for name in names}


def digest(*values: object) -> str:
    """Of JSON-ready data."""
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]
