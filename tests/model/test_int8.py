import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from skillrag.errors import SkillRagError
from skillrag.model.int8.conversion import quantise
from skillrag.model.int8.decoder import Decoder
from skillrag.model.int8.graph import Graph
from skillrag.model.loading import load, load_network
from skillrag.model.reference import read_through
from tests.model.test_engine import REQUESTS, assert_plain, engine_for, replies


@pytest.mark.parametrize("width", [256, 72])
def test_a_layer_stays_close_despite_outliers_and_ignores_its_batch(width, monkeypatch):
    monkeypatch.setattr("skillrag.model.int8.conversion._ROWS", 24)
    torch.manual_seed(0)
    weight, bias, inputs = torch.randn(64, width), torch.randn(64), torch.randn(20, width)
    inputs[:, 5] *= 500
    inputs[3] *= 100
    graph, parts = Graph(), quantise(weight, inputs.abs().amax(0))
    layer = graph.compile([graph.linear(graph.input(), parts, bias.numpy())], 2)
    inputs[0, 5] = inputs[1] = 0
    exact, outputs = inputs @ weight.T + bias, torch.from_numpy(layer(inputs.numpy())[0])
    assert ((outputs - exact).norm(dim=1) / exact.norm(dim=1)).max() < 0.03
    np.testing.assert_allclose(layer(inputs[:1].numpy())[0], outputs[:1], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", ["llama", "granite", "smollm3", "mistral", "qwen2", "qwen3"])
def test_without_its_rounding_the_decoder_is_the_model_itself(tiny, name, monkeypatch):
    """Rounding would hide a small fault in the graphs, so here they get the float32 weights."""
    weights = load_network(Path(tiny[name]), "full", "cpu").state_dict()

    def exact_layer(path, layer):
        return {"scale": np.float32(1), "float_weight": weights[f"{layer}.weight"].T.numpy()}

    def exact_linear(graph, rows, parts, bias):
        product = graph("MatMul", rows, parts["float_weight"])
        return product if bias is None else graph("Add", product, bias)

    monkeypatch.setattr("skillrag.model.int8.decoder.read_layer", exact_layer)
    monkeypatch.setattr(Graph, "linear", exact_linear)
    engine = engine_for(tiny[name], "int8")
    assert isinstance(engine.runner, Decoder)
    batched, cached = replies(engine, REQUESTS), replies(engine, REQUESTS)
    assert_plain(tiny[name], engine, REQUESTS * 2, batched + cached)
    assert [reply.cost.read_tokens for reply in cached] == [1] * len(REQUESTS)


@pytest.mark.parametrize("name", ["granite", "qwen2", "gemma2", "hybrid"])
def test_int8_states_stay_close_to_float32(tiny, name):
    threads, tokens = torch.get_num_threads(), list(range(10, 90))
    int8, exact = (
        read_through(engine_for(tiny[name], precision).runner, tokens[:50], tokens[50:]).states
        for precision in ("int8", "full")
    )
    assert 0 < np.linalg.norm(int8 - exact) / np.linalg.norm(exact) < 0.2
    assert torch.get_num_threads() == threads


def test_onnxruntime_reports_to_no_one_and_stays_usable_by_others():
    code = """
import os, numpy, onnx.parser
from skillrag.model.int8.graph import Graph, ort
graph = Graph()
graph.compile([graph("Abs", graph.input())], 2)
other = '<ir_version: 10, opset_import: ["": 21]> g (float[1] x) => (float[1] y) {y = Neg(x)}'
session = ort.InferenceSession(onnx.parser.parse_model(other).SerializeToString())
print(os.environ["ORT_DISABLE_TELEMETRY"], session.run(None, {"x": numpy.ones(1, "f")})[0])
"""
    bare = {name: it for name, it in os.environ.items() if not name.startswith("ORT_")}
    assert subprocess.check_output([sys.executable, "-c", code], env=bare, text=True) == "1 [-1.]\n"


@pytest.mark.parametrize("name", ["llama", "gemma2"])
def test_converted_weights_are_kept_and_damage_is_named(tiny, name, home):
    seen = []
    for _ in range(2):
        load(tiny[name], "int8", seen.append)
    assert sum("Converting" in progress.doing for progress in seen) == 1
    (stored,) = (home / "weights").glob("*.safetensors")
    whole = stored.read_bytes()
    for damaged in (whole[:1000], whole[:-1] + bytes([whole[-1] ^ 1])):
        stored.write_bytes(damaged)
        with pytest.raises(SkillRagError, match=r"damaged .*: delete it"):
            load(tiny[name], "int8")
