import pytest
import torch

from skillrag.retrieval import encoders


def too_old(*_, **__):
    raise RuntimeError("CUDA error: no kernel image is available for execution on the device")


@pytest.mark.parametrize(
    ("has_cuda", "kernel", "device"),
    [(False, too_old, "cpu"), (True, too_old, "cpu"), (True, None, "cuda")],
    ids=["Apple Silicon", "a card that torch cannot run", "a working card"],
)
def test_where_an_encoder_runs(monkeypatch, has_cuda, kernel, device):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: not has_cuda)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_cuda)
    monkeypatch.setattr(torch, "ones", kernel or (lambda size, device: torch.zeros(size)))
    assert encoders._open(lambda _, **options: options, "any")["device"] == device


@pytest.mark.parametrize(
    ("name", "wants"),
    [
        ("intfloat/multilingual-e5-large", True),
        ("/cache/models--intfloat--e5-base-v2/snapshots/0a1b", True),
        ("intfloat/multilingual-e5-large-instruct", False),
        ("/models/0be5-small/minilm", False),
        ("english", False),
    ],
)
def test_which_encoders_want_prefixes(name, wants):
    assert encoders.wants_prefixes(name) == wants
