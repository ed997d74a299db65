"""The one way to store a trace: compressed JSON, with its hidden states kept beside it."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from skillrag.trace import States, Trace, trace_from_json

_STATED = "rounds_with_states"


def pack_trace(trace: Trace) -> bytes:
    return zlib.compress(json.dumps(trace.to_dict() | {_STATED: list(states_of(trace))}).encode())


def states_of(trace: Trace) -> dict[int, States]:
    """An attempt's by the index of its round, `n`; a check turn's by `~n`, which is negative."""
    attempts = {n: it.states for n, it in enumerate(trace.rounds)}
    checks = {~n: it.check_states for n, it in enumerate(trace.rounds)}
    return {key: states for key, states in (attempts | checks).items() if states is not None}


def unpack_trace(packed: bytes, states: Mapping[int, States] | np.ndarray) -> Trace:
    """`states` is what `states_of` gave, its values stacked in one array, or empty."""
    text = zlib.decompress(packed)
    if isinstance(states, np.ndarray):
        states = dict(zip(json.loads(text).get(_STATED, range(len(states))), states, strict=True))
    trace = trace_from_json(text)
    rounds = (
        replace(it, states=states.get(n), check_states=states.get(~n))
        for n, it in enumerate(trace.rounds)
    )
    return replace(trace, rounds=tuple(rounds))
