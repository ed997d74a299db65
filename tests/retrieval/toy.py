"""Stand-ins for the encoders, which know a few synonyms and cannot tell codes apart."""

import re
import zlib

import numpy as np

from skillrag.retrieval import encoders

SYNONYMS = {"salary": "wages", "pay": "wages", "holiday": "leave", "vacation": "leave"}
SIZE = 512


def _vector(text):
    vector = np.zeros(SIZE, dtype=np.float32)
    for word in re.findall(r"\b[a-z]{3,}\b", text.lower()):
        vector[zlib.crc32(SYNONYMS.get(word, word).encode()) % SIZE] += 1
    return vector / (np.linalg.norm(vector) or 1)


class ToyEncoder:
    size = SIZE

    def __init__(self, key):
        self.key, self.embedded = key, []

    def query(self, text):
        return _vector(text)

    def lengths(self, texts):
        return [len(text.split()) for text in texts]

    def passages(self, texts):
        self.embedded += texts
        return np.stack([_vector(text) for text in texts])


class ToyReranker:
    def relevance(self, query, texts):
        return np.array([0.99 * float(_vector(query) @ _vector(text)) for text in texts])


def use_toys(monkeypatch):
    """Returns the encoders, by their names in settings."""
    toys = {name: ToyEncoder(name) for name in ("english", "multilingual")}
    monkeypatch.setattr(encoders, "encoder", lambda choice, report=None: toys[choice])
    monkeypatch.setattr(encoders, "reranker", lambda choice, report=None: ToyReranker())
    return toys
