"""The models behind `dense` and `rerank`, on sentence-transformers."""

import hashlib
import math
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from threading import Barrier, Lock
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from skillrag.errors import SkillRagError, one_line
from skillrag.tasks import Progress, Report, silent

EMBEDDERS = {
    "english": "sentence-transformers/all-MiniLM-L6-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
RERANKERS = {
    "english": "cross-encoder/ms-marco-MiniLM-L6-v2",
    "multilingual": "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
}

_TOKENS = 256
# The e5 models were trained with these, and their files do not say so.
_E5 = re.compile(r"(?:^|[-_.])e5[-_](?:small|base|large)(?!.*instruct)", re.IGNORECASE)
_E5_PROMPTS = {"query": "query: ", "document": "passage: "}
# On a CPU, larger batches only add padding and spill out of the cache.
_CPU_PASSAGES, _CPU_PAIRS, _GPU_BATCH = 4, 2, 64
_REMEMBERED_PAIRS = 50_000

_Loaded = TypeVar("_Loaded")
_loaded: dict[tuple[Callable[[str], Any], str], Any] = {}
_loading = Lock()


class Encoder:
    """Unit vectors for queries and passages. Any thread may ask."""

    def __init__(self, name: str, with_prefixes: bool = True) -> None:
        from sentence_transformers import SentenceTransformer

        self._model = _open(SentenceTransformer, name)
        if with_prefixes and wants_prefixes(name) and not any(self._model.prompts.values()):
            self._model.prompts = self._model.prompts | _E5_PROMPTS
        if _TOKENS < (self._model.max_seq_length or 0) < math.inf:
            self._model.max_seq_length = _TOKENS
        self._runner = _Runner(self._model, _CPU_PASSAGES)
        self.size = len(self.query("size"))
        stem = re.sub(r"[^\w.-]", "_", Path(name).name)[:60]
        self.key = f"{stem}-{_digest(self._model)}"
        """Names the weights and all else that a stored vector depends on."""

    def query(self, text: str) -> NDArray[np.float32]:
        vectors = self._runner.run(self._model.encode_query, [text], normalize_embeddings=True)
        return vectors.ravel()

    def passages(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Quickest when neighbours in `texts` are of like length."""
        return self._runner.run(self._model.encode_document, texts, normalize_embeddings=True)

    def lengths(self, texts: Sequence[str]) -> list[int]:
        """In tokens, which is what a batch is padded to."""
        tokenizer, most = self._model.tokenizer, self._model.max_seq_length
        if not callable(tokenizer):
            # Static embeddings have a bare tokenizer, and no padding.
            return list(map(len, texts))
        with self._runner.tokenising:
            tokens = tokenizer(list(texts), truncation=True, max_length=most).input_ids
        return list(map(len, tokens))


class Reranker:
    def __init__(self, name: str) -> None:
        from sentence_transformers import CrossEncoder

        self._model = _open(CrossEncoder, name, max_length=_TOKENS)
        self._runner = _Runner(self._model, _CPU_PAIRS)
        self._lock = Lock()
        # Methods, forks and comparisons ask about the same pairs again and again.
        self._logits: dict[tuple[str, str], float] = {}

    def relevance(self, query: str, texts: Sequence[str]) -> NDArray[np.float64]:
        """From 0 to 1, for each text."""
        with self._lock:
            if len(self._logits) > _REMEMBERED_PAIRS:
                self._logits.clear()
            longest_first = sorted(dict.fromkeys(texts), key=len, reverse=True)
            if new := [
                (query, text) for text in longest_first if (query, text) not in self._logits
            ]:
                logits = self._runner.run(self._model.predict, new, activation_fn=lambda it: it)
                self._logits.update(zip(new, map(float, logits), strict=True))
            # In float64, where the best passages do not all round to 1.
            known = np.array([self._logits[query, text] for text in texts])
        return np.asarray(1 / (1 + np.exp(-known)), dtype=np.float64)


class _Runner:
    """On a CPU each core gets batches of its own: models this small gain little by sharing one."""

    def __init__(self, model: Any, cpu_batch: int) -> None:
        self._batch = cpu_batch if model.device.type == "cpu" else _GPU_BATCH
        self._workers = _single_core_workers() if model.device.type == "cpu" else None
        self.tokenising = Lock()
        """A tokenizer changes its own settings as it goes, so threads must take turns."""
        preprocess = model.preprocess

        def in_turn(*arguments: Any, **options: Any) -> Any:
            with self.tokenising:
                return preprocess(*arguments, **options)

        model.preprocess = in_turn

    def run(self, method: Any, inputs: Sequence[Any], **options: Any) -> NDArray[np.float32]:
        work = partial(method, batch_size=self._batch, show_progress_bar=False, **options)
        batches = [list(inputs[at : at + self._batch]) for at in range(0, len(inputs), self._batch)]
        outputs = self._workers.map(work, batches) if self._workers else map(work, batches)
        return np.concatenate(list(outputs), dtype=np.float32)


@cache
def _single_core_workers() -> ThreadPoolExecutor:
    import torch

    cores = torch.get_num_threads()
    workers, all_started = ThreadPoolExecutor(cores), Barrier(cores)

    def keep_to_one_core(_: int) -> None:
        # Asking first makes torch set this thread up now, and not later from the shared setting.
        torch.get_num_threads()
        torch.set_num_threads(1)
        all_started.wait()

    list(workers.map(keep_to_one_core, range(cores)))
    torch.set_num_threads(cores)
    return workers


def encoder(choice: str, report: Report = silent) -> Encoder:
    return _once(Encoder, EMBEDDERS.get(choice, choice), report)


def wants_prefixes(choice: str) -> bool:
    """By a Hub id, or by any folder in a path, since the Hub's cache names one further up."""
    return any(_E5.search(part) for part in Path(choice).parts)


def encoder_without_prefixes(choice: str, report: Report = silent) -> Encoder:
    """For a study that was begun before e5 models got theirs."""
    return _once(_without_prefixes, choice, report)


def _without_prefixes(name: str) -> Encoder:
    return Encoder(name, with_prefixes=False)


def reranker(choice: str, report: Report = silent) -> Reranker:
    """The cross-encoder that goes with a choice of encoder."""
    return _once(Reranker, RERANKERS.get(choice, RERANKERS["english"]), report)


def _once(kind: Callable[[str], _Loaded], name: str, report: Report) -> _Loaded:
    if (kind, name) not in _loaded:
        report(Progress(f"Loading {name}"))
        with _loading:
            if (kind, name) not in _loaded:
                _loaded[kind, name] = kind(name)
    loaded: _Loaded = _loaded[kind, name]
    return loaded


def _open(kind: Any, name: str, **options: Any) -> Any:
    """From the cache if it is there, which never touches the network."""
    from transformers.utils import logging

    logging.disable_progress_bar()
    options |= {"model_kwargs": {"use_safetensors": True}, "device": _device()}
    try:
        return kind(name, local_files_only=True, **options)
    except Exception:
        try:
            return kind(name, **options)
        except Exception as error:
            raise SkillRagError(f"Could not load the encoder {name}: {one_line(error)}") from error


def _device() -> str:
    """Never Apple's MPS, which two threads must not use at once: the language model has it."""
    import torch

    if not torch.cuda.is_available():
        return "cpu"
    try:
        # A card that is too old for this torch is available, and fails at its first kernel.
        (torch.ones(1, device="cuda") + 1).item()
    except RuntimeError:
        return "cpu"
    return "cuda"


def _digest(model: Any) -> str:
    pooling = [module.get_config_dict() for module in list(model)[1:]]
    digest = hashlib.sha256(repr((model.max_seq_length, model.prompts, pooling)).encode())
    for tensor in model.parameters():
        values = tensor.detach().flatten()
        digest.update(values[:: max(len(values) // 1024, 1)].float().cpu().numpy().tobytes())
    return digest.hexdigest()[:12]
