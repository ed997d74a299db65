import json

import pytest

from skillrag.cli import main

ROWS = [
    {"id": "b", "question": "How long?", "prediction": "7 years", "answers": ["seven years"]},
    {"id": "a", "question": "How long?", "prediction": "25 days", "answers": ["5"]},
    {"id": "a", "question": "When?", "prediction": "1932 or 1933", "answers": "1932"},
    {"question": "Who?", "prediction": "Oda", "answers": []},
    {"id": 9, "question": "Who?", "prediction": "I do not know.", "kind": "unanswerable"},
    {"id": "f", "question": "Who?", "prediction": None, "answers": ["Oda"]},
]


def written(tmp_path, text, name="answers.jsonl"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return str(tmp_path / name)


def test_rows_keep_their_order_and_each_has_a_reason(tmp_path, capsys):
    file = written(tmp_path, "\n".join(map(json.dumps, ROWS)))
    assert main(["grade", file, "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["rows"]
    assert [(row["id"], row["right"], row["score"]) for row in rows] == [
        ("b", True, 1),
        ("a", False, 0),
        ("a", None, 0.5),
        ("4", None, None),
        ("9", True, 1),
        ("f", False, 0),
    ]
    assert main(["grade", file]) == 0
    *lines, total = capsys.readouterr().out.splitlines()
    assert all(row["reason"] in line for row, line in zip(rows, lines, strict=True))
    assert total == "Of 6: 2 right, 2 wrong, 1 cannot tell, 1 no reference"


def test_answer_is_the_prediction_beside_a_ground_truth(tmp_path, capsys):
    file = written(tmp_path, "Question;Answer;Ground truth\nWho?;Tom;Oda|Ilse\n", "ragas.csv")
    assert main(["grade", file, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["wrong"] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"prediction": "a", "truth": "a"}', "line 1 has no field named 'answers'"),
        ('{"question": "Who?", "answer": "a"}', "line 1 has no field named 'prediction'"),
        ('{"prediction": ["a"], "answers": ["a"]}', "not one value"),
        ("[]", "no predictions"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, capsys, text, message):
    assert main(["grade", written(tmp_path, text)]) == 1
    assert message in capsys.readouterr().err
