import json
from collections.abc import Callable
from pathlib import Path

import pytest

from skillrag.errors import SkillRagError
from skillrag.ingest.passages import read_passages
from skillrag.ingest.questions import read_questions

Save = Callable[..., Path]

NATIVE = Path(__file__).parents[3] / "shared" / "data" / "native"
MILL, POND = "The mill is old. Ada runs it.", "The pond is deep."
ASKED = {"question": "Who runs the mill?", "answer": "Ada", "type": "bridge"}
HOTPOT = ASKED | {
    "_id": "q1",
    "context": [["Pond", [POND]], ["Mill", ["The mill is old.", " Ada runs it."]]],
    "supporting_facts": [["Mill", 0], ["Mill", 1]],
}
MUSIQUE = ASKED | {
    "id": "q1",
    "answer_aliases": [],
    "paragraphs": [
        {"title": "Pond", "paragraph_text": POND, "is_supporting": False},
        {"title": "Mill", "paragraph_text": MILL, "is_supporting": True},
    ],
}
QA = {"id": "q1", "question": ASKED["question"], "answers": [{"text": "Ada"}, {"text": "Ada"}]}
LAYOUTS = {
    "hotpot": [HOTPOT],
    "hotpot on the Hub": HOTPOT
    | {
        "context": {"title": ["Pond", "Mill"], "sentences": [[POND], [MILL]]},
        "supporting_facts": {"title": ["Mill"], "sent_id": [1]},
    },
    "musique": MUSIQUE,
    "dpr": [
        {
            "question": ASKED["question"],
            "answers": ["Ada"],
            "positive_ctxs": [{"title": "Mill", "text": MILL, "passage_id": "7"}],
            "hard_negative_ctxs": [{"title": "Pond", "text": POND, "passage_id": "8"}],
        }
    ],
    "squad": {
        "version": "1.1",
        "data": [
            {"title": "Pond", "paragraphs": [{"context": POND, "qas": []}]},
            {"title": "Mill", "paragraphs": [{"context": MILL, "qas": [QA]}]},
        ],
    },
    "squad on the Hub": QA | {"title": "Mill", "context": MILL, "answers": {"text": ["Ada"]}},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_support_names_the_passages_of_the_same_file(save: Save, layout: str) -> None:
    path = save("dev.json", json.dumps(LAYOUTS[layout]))
    passages = {p.id: (p.title, p.text) for p in read_passages(path, "any label", print)}
    (question,) = read_questions(path)
    assert (question.question, question.answers) == ("Who runs the mill?", ("Ada",))
    assert question.kind is None
    assert [passages[id_] for id_ in question.support] == [("Mill", MILL)]
    assert len(passages) == (1 if layout == "squad on the Hub" else 2)


def test_unanswerable_questions(save: Save) -> None:
    twins = json.dumps([MUSIQUE, MUSIQUE | {"answerable": False}])
    twin = read_questions(save("full.json", twins))[1]
    assert (twin.id, twin.answers, twin.unanswerable) == ("q1-unanswerable", (), True)

    impossible = QA | {"answers": [], "is_impossible": True}
    squad = {"data": [{"title": "Mill", "paragraphs": [{"context": MILL, "qas": [impossible]}]}]}
    (question,) = read_questions(save("v2.json", json.dumps(squad)))
    assert (question.support, question.unanswerable) == ((), True)


def test_support_missing_from_the_context_still_counts(save: Save) -> None:
    record = HOTPOT | {"supporting_facts": [["Mill", 0], ["Weir", 0]]}
    assert read_questions(save("dev.json", json.dumps([record])))[0].support[1:] == ("Weir",)


def test_a_broken_record_is_named(save: Save) -> None:
    broken = MUSIQUE | {"paragraphs": [{"paragraph_text": POND}]}
    with pytest.raises(SkillRagError, match=r"item 2 looks like MuSiQue .*no 'title'"):
        read_questions(save("dev.json", json.dumps([MUSIQUE, broken])))


@pytest.mark.skipif(not NATIVE.is_dir(), reason="the publishers' samples are not here")
@pytest.mark.parametrize(
    ("folder", "questions", "passages"),
    [("hotpotqa", 4, 40), ("2wiki", 4, 40), ("musique", 3, 60), ("dpr", 5, 39)],
)
def test_real_samples(folder: str, questions: int, passages: int) -> None:
    (path,) = (NATIVE / folder).glob("*.json*")
    ids = {passage.id for passage in read_passages(path, path.name, print)}
    asked = read_questions(path)
    assert (len(asked), len(ids)) == (questions, passages)
    assert all(q.answers and q.support and ids.issuperset(q.support) for q in asked)
