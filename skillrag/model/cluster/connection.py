"""Joining a Ray cluster that is already running."""

import logging
import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from skillrag.errors import SkillRagError, one_line

_CONNECT_SECONDS = 10
_HOW_TO_JOIN = "start one with `ray start --head`, or join one with `ray start --address HOST:PORT`"


@contextmanager
def connected(address: str) -> Iterator[None]:
    """It never starts a cluster, because a Ray head probes for cloud providers unasked."""
    if not find_spec("ray"):
        raise SkillRagError(
            "--ray needs the ray extra: run `pip install '.[ray]'` in Skill-RAG's folder."
        )
    if address != "auto":
        _check_listening(address)
    # Ray reads this as it is imported, and would try a head that has died twenty times.
    os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", "1")
    import ray
    from ray.exceptions import AuthenticationError

    try:
        ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False)
    except AuthenticationError as error:
        raise SkillRagError(
            "The Ray cluster's token is missing or wrong here: save what `ray get-auth-token` "
            "prints on the head as ~/.ray/auth_token, and give RAY_AUTH_MODE the head's value."
        ) from error
    except ConnectionError as error:
        raise SkillRagError(f"This machine is in no Ray cluster: {_HOW_TO_JOIN}.") from error
    except Exception as error:
        raise SkillRagError(f"Could not join the Ray cluster: {one_line(error)}") from error
    try:
        yield
    finally:
        ray.shutdown()


def _check_listening(address: str) -> None:
    """Ray takes long over a wrong address, and fills the terminal meanwhile."""
    parts = re.fullmatch(r"\[?([^\s/\]]+)]?:([0-9]{1,5})", address)
    if not parts or int(parts[2]) > 65_535:
        raise SkillRagError(f"--ray takes the HOST:PORT of a cluster's head, not {address!r}.")
    try:
        socket.create_connection((parts[1], int(parts[2])), _CONNECT_SECONDS).close()
    except OSError as error:
        raise SkillRagError(
            f"Found no Ray cluster at {address} ({error.strerror or error}): {_HOW_TO_JOIN}."
        ) from error
