import gzip
import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from skillrag import intervals
from skillrag.grading.scoring import Score, score


@pytest.mark.parametrize(
    ("prediction", "answers", "expected"),
    [
        ("The Wren.", ["wren"], Score(1, 1, 1)),
        ("in Graz, Austria", ["Vienna", "Graz"], Score(0, 1, 0.5)),
        ("Linz", ["Graz"], Score(0, 0, 0)),
        ("", ["The"], Score(0, 0, 0)),
        ("Graz", [], Score(0, 0, 0)),
        ("北京市。", ["北京"], Score(0, 1, 0.8)),
    ],
)
def test_score(prediction, answers, expected):
    assert score(prediction, answers) == expected


def test_scores_agree_with_every_row_the_papers_authors_scored(outside_data):
    with gzip.open(outside_data / "scoring" / "gemma-2-9b-it.jsonl.gz", "rt") as lines:
        rows = [json.loads(line) for line in lines]
    assert len(rows) == 2500
    for row in rows:
        ours = score(row["prediction"], row["answers"])
        assert (ours.em, ours.acc, ours.f1) == pytest.approx((row["em"], row["acc"], row["f1"]))


def test_auroc_is_scikit_learns_with_ties():
    random = np.random.default_rng(0)
    right = random.random(80) < 0.4
    scores = (right + random.normal(size=80)).round(1)
    estimate = intervals.auroc(right, scores, range(80))
    assert estimate.value == pytest.approx(roc_auc_score(right, scores))
    assert estimate.low < estimate.value < estimate.high
    assert intervals.auroc([True, True], [1, 2], [0, 1]) is None


def test_repeating_a_questions_rows_does_not_narrow_its_interval():
    random = np.random.default_rng(0)
    right, scores = random.random(40) < 0.5, random.random(40)
    once = intervals.auroc(right, scores, range(40))
    often = intervals.auroc(np.tile(right, 9), np.tile(scores, 9), np.tile(range(40), 9))
    assert (often.low, often.high, often.n) == pytest.approx((once.low, once.high, 40))


def test_a_share_has_wilsons_interval():
    from scipy.stats import binomtest

    for hits in (0, 7, 20):
        ours = intervals.share([1] * hits + [0] * (20 - hits))
        theirs = binomtest(hits, 20).proportion_ci(method="wilson")
        assert (ours.low, ours.high) == pytest.approx(tuple(theirs), abs=1e-6)
