"""What a page showed, held for its reload or its Back button. Nothing of it is written to disk."""

from collections import OrderedDict
from threading import Lock
from typing import Generic, TypeVar

_Value = TypeVar("_Value")
_KEPT = 500
# A key is all that guards one visitor's runs from another.
_KEY_LENGTH = 32


class Memory(Generic[_Value]):
    """The latest values, each under a random key that only its page knows."""

    def __init__(self) -> None:
        self._values: OrderedDict[str, _Value] = OrderedDict()
        self._changing = Lock()

    def get(self, key: str) -> _Value | None:
        return self._values.get(key)

    def put(self, key: str, value: _Value) -> None:
        if len(key) == _KEY_LENGTH:
            with self._changing:
                self._values[key] = value
                self._values.move_to_end(key)
                if len(self._values) > _KEPT:
                    self._values.popitem(last=False)
