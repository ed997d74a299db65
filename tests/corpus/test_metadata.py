import json
from dataclasses import replace

import pytest

from skillrag.corpus.collection import Collection
from skillrag.corpus.store import index, open_collection
from skillrag.errors import SkillRagError
from skillrag.retrieval.registry import RETRIEVERS, open_retriever
from skillrag.settings import Settings
from skillrag.study.setup import Setup

ROWS = [
    {"id": "a", "text": "Leave is long.", "source": "Terms.pdf", "year": 2023, "tags": ["hr", "x"]},
    {"id": "b", "text": "Leave is short.", "metadata": {"year": 2024.0, "by": {"team": "HR"}}},
    {"id": "c", "text": "Leave is paid.", "year": 2024, "draft": True, "url": "x?a=b", "no": None},
    {"id": "d", "text": "Leave is leave."},
]


def indexed(folder, rows=ROWS):
    (folder / "p.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return index([folder / "p.jsonl"], "c")


@pytest.fixture
def collection(tmp_path):
    indexed(tmp_path)
    return open_collection("c")


def found(collection, **settings):
    hits = open_retriever(collection, Settings(**settings)).search("leave", 9)
    return "".join(sorted(hit.id for hit in hits))


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        (["year=2024"], "bc"),
        (["year=2024", "year=2023"], "abc"),
        (["year=2024", "draft=true"], "c"),
        ([" Source = terms.PDF"], "a"),
        (["tags=x"], "a"),
        (["by.team=hr"], "b"),
        (["url=x?a=b"], "c"),
        ({"year": [2023, 2024], "draft": True}, "c"),
    ],
)
def test_conditions(collection, where, expected):
    in_memory = Collection.in_memory("c", list(collection.passages))
    assert found(collection, where=where) == found(in_memory, where=where) == expected


@pytest.mark.parametrize("retriever", RETRIEVERS)
def test_every_retriever_keeps_to_them(collection, toys, retriever):
    assert found(collection, retriever=retriever, where=["year=2024"], files=["p.jsonl"]) == "bc"


@pytest.mark.parametrize(
    ("where", "message"),
    [
        (["yaer=2024"], "no metadata named 'yaer'. It has: source, year"),
        (["year=1999"], "no passage whose year is '1999'. It has: 2023, 2024"),
        (["year=2023", "draft=true"], "No passage of 'c' meets all of these"),
        (["year"], "where takes key=value"),
        ({"year": None}, "where takes key=value"),
        ({"year": []}, "where takes key=value"),
        ("year=2024", "where must be a list"),
    ],
)
def test_a_condition_that_cannot_be_met_is_an_error(collection, where, message):
    with pytest.raises(SkillRagError, match=message):
        found(collection, where=where)


def test_search_shows_the_other_columns_of_a_table(tmp_path, json_of):
    path = tmp_path / "shop.csv"
    path.write_text("id,name,price,content\n1,Copper kettle,49,1.5 litres\n2,Pot,25,0.8 litres\n")
    index([path], "c")
    (hit,) = json_of("search", "litres", "--collection", "c", "--where", "price=49")
    assert (hit["text"], hit["source"]) == ("1.5 litres", "shop.csv, row 2")
    assert hit["metadata"] == {"name": "Copper kettle", "price": "49"}


def test_an_embedding_is_named_once_and_not_kept(tmp_path):
    (warning,) = indexed(tmp_path, [row | {"embedding": [0.5] * 384} for row in ROWS]).warnings
    assert "'embedding' was left out" in warning
    assert open_collection("c").passage("d").metadata == ()


def test_new_metadata_matters_only_to_a_study_that_filters_by_it(collection, tmp_path):
    plain, filtered = Setup(), Setup(settings=Settings(where=["year=2024"]))
    indexed(tmp_path, [row | {"year": 2024} for row in ROWS])
    changed = open_collection("c")
    assert plain.searching(changed) == plain.searching(collection)
    (change,) = filtered.searching(collection).changes_to(filtered.searching(changed))
    assert change.startswith("selection was")
    stored = filtered.searching(changed)
    assert Setup.from_dict(stored.to_dict()) == stored != replace(stored, settings=Settings())
