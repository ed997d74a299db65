from collections.abc import Callable
from pathlib import Path

import pytest

from skillrag.errors import SkillRagError
from skillrag.ingest.predictions import read_predictions

Save = Callable[..., Path]


def test_predictions_are_kept_as_given(save: Save) -> None:
    text = """{"raw_output": "x", "prediction": " Answer:  A|B.\\n", "answers": ["a|b", "c"]}
{"prediction": "", "answers": ["yes"]}
{"prediction": null, "answers": "no"}
"""
    assert read_predictions(save("p.jsonl.gz", text)) == [
        (" Answer:  A|B.\n", ("a|b", "c")),
        ("", ("yes",)),
        ("", ("no",)),
    ]


def test_a_table(save: Save) -> None:
    path = save("p.csv", "Prediction;Answers\nOslo;Oslo|Christiania\n;Bern\n")
    assert read_predictions(path) == [("Oslo", ("Oslo", "Christiania")), ("", ("Bern",))]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"answers": ["a"]}', "line 1 has no field named 'prediction'"),
        ('{"prediction": "a"}', "line 1 has no field named 'answers'"),
        ('{"prediction": ["a"], "answers": ["a"]}', "line 1 has a list or an object"),
        ("", "it holds no predictions"),
    ],
)
def test_faults(save: Save, text: str, message: str) -> None:
    with pytest.raises(SkillRagError, match=message):
        read_predictions(save("p.jsonl", text))
