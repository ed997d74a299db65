"""llama.cpp answering the engine's own requests, one at a time, with a prefix cache."""

import ctypes
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import llama_cpp
import numpy as np

from skillrag.errors import SkillRagError
from skillrag.model.checkpoint import Checkpoint
from skillrag.model.prefixes import common_length
from skillrag.speed.peer.gguf_export import export_q4_0
from skillrag.speed.timing import Timing

VERSION: str = llama_cpp.__version__
_POSITIONS = 8192
_SAVED_BYTES = 4_000_000_000


class LlamaCpp:
    """As its server's prompt cache does, it goes back to the saved state that begins most alike."""

    def __init__(self, checkpoint: Checkpoint, path: Path, threads: int) -> None:
        llama_cpp._logger.set_verbose(False)
        llama_cpp.llama_backend_init()
        if not path.exists():
            export_q4_0(checkpoint, path)
        options = llama_cpp.llama_context_default_params()
        options.n_ctx = options.n_batch = _POSITIONS
        options.n_threads = options.n_threads_batch = threads
        usual = llama_cpp.llama_model_default_params()
        self._model = llama_cpp.llama_model_load_from_file(bytes(path), usual)
        if not self._model:
            raise SkillRagError(f"llama.cpp cannot read {path}: delete it and it is made again.")
        self._context = llama_cpp.llama_init_from_model(self._model, options)
        self._vocabulary = checkpoint.config.vocab_size
        self._saved: list[tuple[list[int], Any]] = []
        self.same_tokens: list[bool] = []
        """For each token that it was given to write, whether it would have chosen that one."""

    def close(self) -> None:
        llama_cpp.llama_free(self._context)
        llama_cpp.llama_model_free(self._model)
        self._saved.clear()

    def answer(self, prompt: list[int], written: Sequence[int]) -> Timing:
        """Read the prompt, then write these tokens. Saving and restoring states is not timed."""
        reused = self._restore(prompt[:-1])
        started = time.perf_counter()
        chosen = [self._next(prompt[reused:])]
        first = time.perf_counter()
        chosen += [self._next([token]) for token in written[:-1]]
        timing = Timing(
            len(prompt) - reused, first - started, len(written) - 1, time.perf_counter() - first
        )
        self.same_tokens += [ours == its for ours, its in zip(written, chosen, strict=True)]
        self._save([*prompt, *written[:-1]])
        return timing

    def _next(self, tokens: list[int]) -> int:
        ids = (llama_cpp.llama_token * len(tokens))(*tokens)
        if llama_cpp.llama_decode(self._context, llama_cpp.llama_batch_get_one(ids, len(tokens))):
            raise SkillRagError(
                f"A prompt does not fit llama.cpp's {_POSITIONS:,} tokens: lower k."
            )
        logits = llama_cpp.llama_get_logits_ith(self._context, -1)
        return int(np.ctypeslib.as_array(logits, (self._vocabulary,)).argmax())

    def _restore(self, prompt: list[int]) -> int:
        shared = [common_length(tokens, prompt) for tokens, _ in self._saved]
        if reused := max(shared, default=0):
            self._saved.append(self._saved.pop(shared.index(reused)))
            state = self._saved[-1][1]
            llama_cpp.llama_state_seq_set_data(self._context, state, len(state), 0)
        llama_cpp.llama_memory_seq_rm(llama_cpp.llama_get_memory(self._context), 0, reused, -1)
        return reused

    def _save(self, tokens: list[int]) -> None:
        state = (ctypes.c_uint8 * llama_cpp.llama_state_seq_get_size(self._context, 0))()
        llama_cpp.llama_state_seq_get_data(self._context, state, len(state), 0)
        self._saved.append((tokens, state))
        while sum(len(each) for _, each in self._saved) > _SAVED_BYTES:
            self._saved.pop(0)
