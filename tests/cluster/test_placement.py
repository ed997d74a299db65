import sys

import pytest

from skillrag.cli import main
from skillrag.model.cluster.placement import placements, usual_model
from skillrag.trace import ModelInfo


def node(alive=True, **resources):
    return {"Alive": alive, "Resources": resources}


def test_each_gpu_gets_a_worker_and_then_no_other_node_does():
    pair = node(CPU=9.0, GPU=2.0)
    nodes = [node(CPU=4.0), pair, node(alive=False, CPU=4.0, GPU=1.0)]
    assert placements(nodes) == [(pair, 4, 1), (pair, 4, 1)]


def test_without_gpus_each_node_with_cores_gets_one_worker():
    small, large = node(CPU=2.0), node(CPU=16.0)
    assert placements([node(), small, large]) == [(small, 2, 0), (large, 16, 0)]


def test_the_model_that_most_workers_run_is_kept():
    usual, odd = (ModelInfo("m", "w", "nf4", (1,), dtype) for dtype in ("bfloat16", "float32"))
    assert usual_model({"a": odd, "b": usual, "c": usual}) == usual


@pytest.mark.parametrize(
    "command", [["study", "starter", "--name", "s"], ["calibrate"], ["record"]]
)
def test_without_the_extra_there_is_one_line(command, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ray", None)
    assert main([*command, "--ray"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "needs the ray extra" in line


@pytest.mark.parametrize("address", ["local", "", "ray://head:10001", "127.0.0.1:99999"])
def test_only_a_heads_address_is_taken(address, capsys):
    assert main(["record", "--ray", address]) == 1
    assert "HOST:PORT" in capsys.readouterr().err
