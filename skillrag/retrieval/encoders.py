"""The models behind `dense` and `rerank`, on sentence-transformers."""

import hashlib
import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from skillrag.errors import SkillRagError, one_line
from skillrag.progress import Progress, Report, silent

EMBEDDERS = {
    "english": "sentence-transformers/all-MiniLM-L6-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
RERANKERS = {
    "english": "cross-encoder/ms-marco-MiniLM-L6-v2",
    "multilingual": "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
}

_TOKENS = 256
# On a CPU, larger batches only add padding and spill out of the cache.
_CPU_PASSAGES, _CPU_PAIRS, _GPU_BATCH = 8, 4, 64
_REMEMBERED_PAIRS = 50_000

_Loaded = TypeVar("_Loaded")
_loaded: dict[tuple[Callable[[str], Any], str], Any] = {}
_loading = Lock()


class Encoder:
    """Unit vectors for queries and passages. Any thread may ask."""

    def __init__(self, name: str) -> None:
        from sentence_transformers import SentenceTransformer

        self._model = _open(SentenceTransformer, name)
        if _TOKENS < (self._model.max_seq_length or 0) < math.inf:
            self._model.max_seq_length = _TOKENS
        self._batch = _CPU_PASSAGES if self._model.device.type == "cpu" else _GPU_BATCH
        self._lock = Lock()
        self.size = len(self.query("size"))
        stem = re.sub(r"[^\w.-]", "_", Path(name).name)[:60]
        self.key = f"{stem}-{_digest(self._model)}"
        """Names the weights and all else that a stored vector depends on."""

    def query(self, text: str) -> NDArray[np.float32]:
        vector: NDArray[np.float32] = self._encoded(self._model.encode_query, [text])[0]
        return vector

    def passages(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self._encoded(self._model.encode_document, texts)

    def lengths(self, texts: Sequence[str]) -> list[int]:
        """In tokens, which is what a batch is padded to."""
        tokenizer, most = self._model.tokenizer, self._model.max_seq_length
        if not callable(tokenizer):
            # Static embeddings have a bare tokenizer, and no padding.
            return list(map(len, texts))
        with self._lock:
            return list(
                map(len, tokenizer(list(texts), truncation=True, max_length=most).input_ids)
            )

    def _encoded(self, encode: Any, texts: Sequence[str]) -> NDArray[np.float32]:
        with self._lock:
            vectors = encode(
                list(texts),
                batch_size=self._batch,
                normalize_embeddings=True,
                show_progress_bar=False,
            )
        return np.asarray(vectors, dtype=np.float32)


class Reranker:
    def __init__(self, name: str) -> None:
        from sentence_transformers import CrossEncoder

        self._model = _open(CrossEncoder, name, max_length=_TOKENS)
        self._batch = _CPU_PAIRS if self._model.device.type == "cpu" else _GPU_BATCH
        self._lock = Lock()
        # Methods, forks and comparisons ask about the same pairs again and again.
        self._logits: dict[tuple[str, str], float] = {}

    def relevance(self, query: str, texts: Sequence[str]) -> NDArray[np.float64]:
        """From 0 to 1, for each text."""
        pairs = [(query, text) for text in texts]
        with self._lock:
            if len(self._logits) > _REMEMBERED_PAIRS:
                self._logits.clear()
            if new := [pair for pair in dict.fromkeys(pairs) if pair not in self._logits]:
                logits = self._model.predict(
                    new,
                    batch_size=self._batch,
                    activation_fn=lambda it: it,
                    show_progress_bar=False,
                )
                self._logits.update(zip(new, map(float, logits), strict=True))
            return 1 / (1 + np.exp(-np.array([self._logits[pair] for pair in pairs])))


def encoder(choice: str, report: Report = silent) -> Encoder:
    return _once(Encoder, EMBEDDERS.get(choice, choice), report)


def reranker(choice: str, report: Report = silent) -> Reranker:
    """The cross-encoder that goes with a choice of encoder."""
    return _once(Reranker, RERANKERS.get(choice, RERANKERS["english"]), report)


def _once(kind: Callable[[str], _Loaded], name: str, report: Report) -> _Loaded:
    with _loading:
        if (kind, name) not in _loaded:
            report(Progress(f"Loading {name}"))
            _loaded[kind, name] = kind(name)
        loaded: _Loaded = _loaded[kind, name]
        return loaded


def _open(kind: Any, name: str, **options: Any) -> Any:
    """From the cache if it is there, which never touches the network."""
    from transformers.utils import logging

    logging.disable_progress_bar()
    options["model_kwargs"] = {"use_safetensors": True}
    try:
        return kind(name, local_files_only=True, **options)
    except Exception:
        try:
            return kind(name, **options)
        except Exception as error:
            raise SkillRagError(f"Could not load the encoder {name}: {one_line(error)}") from error


def _digest(model: Any) -> str:
    pooling = [module.get_config_dict() for module in list(model)[1:]]
    digest = hashlib.sha256(repr((model.max_seq_length, model.prompts, pooling)).encode())
    for tensor in model.parameters():
        values = tensor.detach().flatten()
        digest.update(values[:: max(len(values) // 1024, 1)].float().cpu().numpy().tobytes())
    return digest.hexdigest()[:12]
