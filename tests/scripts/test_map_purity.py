import numpy as np

from scripts.prober.map_purity import purity_lines
from skillrag.calibration.attempts import Attempt
from skillrag.model.requests import Reply
from skillrag.trace import Cost
from tests.planted import without_umap


def test_only_the_layer_that_holds_a_label_is_pure_by_it(monkeypatch):
    without_umap(monkeypatch)
    attempts, topics = [], {}
    for n in range(60):
        written, checked = np.random.default_rng(n).normal(size=(2, 2, 20)).astype(np.float32)
        checked[1, n % 2] += 30
        written[0, n // 30] += 30
        reply, check = (Reply("", (), (), it, (), Cost()) for it in (written, checked))
        attempts.append(Attempt(f"q{n}", "before", False, reply))
        attempts.append(Attempt(f"q{n}", "after", False, reply, check, ("none", "enough")[n % 2]))
        topics[f"q{n}"] = ("north", "south")[n // 30]
    count, *lines = purity_lines(attempts, topics)
    assert count == "60 attempts at 60 questions"
    assert ["evidence 1.00" in it for it in lines] == [False, True, False, False]
    assert ["topic 1.00" in it for it in lines] == [False, False, True, False]
