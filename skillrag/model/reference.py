"""Plain transformers in float32: what the engine's speed and numbers are measured against."""

import time
from dataclasses import dataclass
from typing import Any

import psutil
import torch
import transformers
from transformers.generation.streamers import BaseStreamer

from skillrag.errors import SkillRagError
from skillrag.model.download import model_folder, size_of
from skillrag.model.runners import Feed, Runner, best_runner
from skillrag.trace import States

_CHUNK = 128
_CACHE_BYTES = 1_000_000_000


@dataclass(frozen=True)
class Reading:
    """A model's view of given tokens, one entry for each."""

    logprobs: tuple[float, ...]
    top_tokens: tuple[int, ...]
    states: States
    """By token. Their mean is what the engine pools."""


class _Stopwatch(BaseStreamer):
    def __init__(self) -> None:
        self.times: list[float] = []

    def put(self, value: object) -> None:
        self.times.append(time.perf_counter())

    def end(self) -> None:
        """The last `put` has the time already."""


def check_room(name: str, device: str) -> None:
    """Refuse before a benchmark starts if its float32 half could never run."""
    # Checkpoints are stored in 16 bits.
    needed = 2 * size_of(name).weights
    room = torch.cuda.mem_get_info()[1] if device == "cuda" else psutil.virtual_memory().total
    if needed > room:
        raise SkillRagError(
            f"{name} needs {needed / 1e9:.0f} GB in float32 to be compared with, and there are "
            f"{room / 1e9:.0f} GB: choose a smaller --model."
        )


class Reference:
    def __init__(self, name: str, device: str) -> None:
        self._network: Any = transformers.AutoModelForCausalLM.from_pretrained(
            model_folder(name), dtype=torch.float32, device_map={"": device}
        )

    def time_generate(self, prompt: list[int], tokens: int) -> tuple[float, float]:
        """Read the prompt afresh and write exactly so many tokens, with `generate`.

        Gives the seconds until the first token, and the seconds after it.
        """
        stopwatch, ids = _Stopwatch(), torch.tensor([prompt], device=self._network.device)
        self._network.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            min_new_tokens=tokens,
            max_new_tokens=tokens,
            do_sample=False,
            streamer=stopwatch,
        )
        started, first, *_ = stopwatch.times
        return first - started, stopwatch.times[-1] - first

    def runner(self, layers: tuple[int, ...]) -> Runner:
        """The same weights behind a prefix cache. `time_generate` no longer works afterwards."""
        return best_runner(self._network, layers, _CACHE_BYTES)


@torch.inference_mode()
def read_through(runner: Runner, prompt: list[int], continuation: list[int]) -> Reading:
    """What the model makes of `continuation`, as if it had written it after `prompt`."""
    context = runner.open(prompt, len(continuation))
    assert context is not None
    try:
        while chunk := prompt[len(context.tokens) : -1][:_CHUNK]:
            runner.read([Feed(context, chunk, 0)])
            context.tokens += chunk
        inputs = [prompt[-1], *continuation[:-1]]
        logprobs, states = runner.read([Feed(context, inputs, len(inputs))])
    finally:
        runner.close(context)
    given, top = logprobs[list(range(len(inputs))), continuation], logprobs.argmax(-1)
    return Reading(tuple(given.tolist()), tuple(top.tolist()), states)
