import json

import pytest

from scripts.question_files import first_questions
from skillrag.corpus.collection import Collection
from skillrag.trace import Passage

PASSAGES = [Passage(f"p{n}", "", f"Oda was raised in Tromso, says book {n}.") for n in range(3)]


@pytest.mark.parametrize(("name", "evidence"), [("triviaqa", "enough"), ("hotpotqa", "partial")])
def test_one_of_triviaqas_supporting_passages_is_enough(tmp_path, name, evidence):
    rows = [
        {"question": f"Where was Oda raised, {n}?", "answers": ["Tromso"], "support": support}
        for n, support in enumerate((["p0", "p1"], [], ["p2"]))
    ]
    path = tmp_path / "test.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    supported, unknown = first_questions(path, 2, Collection.in_memory(name, PASSAGES))
    assert [supported.evidence_in([it]) for it in PASSAGES] == [evidence, evidence, "none"]
    assert unknown.evidence_in(PASSAGES) is None
