"""Where the app listens, and whether others can reach it there."""

import os
from dataclasses import dataclass
from ipaddress import ip_address

from skillrag.errors import SkillRagError

_HIGHEST_PORT = 65_535


@dataclass(frozen=True)
class Address:
    host: str = "127.0.0.1"
    port: int | None = None
    """None for 7860, or the next one that is free."""

    @classmethod
    def chosen(cls, host: str | None, port: int | None) -> "Address":
        """What the flags leave open is taken from the environment, as hosting platforms expect."""
        usual = "0.0.0.0" if _on_a_space() else cls.host
        host = host or os.environ.get("GRADIO_SERVER_NAME") or usual
        given = str(port or os.environ.get("PORT") or os.environ.get("GRADIO_SERVER_PORT") or "")
        if given and not (given.isdecimal() and 0 < int(given) <= _HIGHEST_PORT):
            raise SkillRagError(f"The port must be from 1 to {_HIGHEST_PORT}, not {given!r}.")
        # Gradio puts the host into a URL, where IPv6 needs brackets.
        return cls(f"[{host.strip('[]')}]" if ":" in host else host, int(given) if given else None)

    @property
    def open_to_others(self) -> bool:
        return _on_a_space() or not is_loopback(self.host)


def is_loopback(host: str) -> bool:
    """No name is looked up: what it stands for now says little about later."""
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _on_a_space() -> bool:
    return bool(os.environ.get("SPACE_ID"))
