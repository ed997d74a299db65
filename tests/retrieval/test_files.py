from dataclasses import replace

import pytest

from skillrag.corpus import store
from skillrag.corpus.collection import Collection
from skillrag.errors import SkillRagError
from skillrag.retrieval.registry import (
    RETRIEVERS,
    open_retriever,
)
from skillrag.settings import Settings


@pytest.fixture(params=["stored", "in memory"])
def either(request, office):
    in_memory = Collection.in_memory("office", list(office.passages))
    return office if request.param == "stored" else in_memory


def files_found(collection, query, settings):
    return {
        hit.source.partition(",")[0]
        for hit in open_retriever(collection, settings).search(query, 10)
    }


def test_browsing(either):
    assert either.files() == {
        "hr/leave.md": 3,
        "hr/wages.txt": 1,
        "shop/leave.md": 1,
        "shop/prices.csv": 3,
    }
    first, second, third = either.passages_of("hr/leave.md")
    assert second.source == "hr/leave.md, Carry-over"
    assert either.passage(second.id) == second
    assert either.neighbours(second.id) == [first, third]
    assert either.neighbours(first.id) == either.neighbours(third.id) == [second]
    assert either.passage("nothing") is None
    assert either.neighbours("nothing") == either.passages_of("nothing") == []


@pytest.mark.parametrize("rerank", [False, True])
@pytest.mark.parametrize("retriever", RETRIEVERS)
def test_every_retriever_keeps_to_the_chosen_files(office, toys, retriever, rerank):
    settings = Settings(retriever=retriever, rerank=rerank)
    assert files_found(office, "leave policy", settings) >= {"hr/leave.md", "shop/leave.md"}
    limited = replace(settings, files=("shop/leave.md",))
    assert files_found(office, "leave policy", limited) == {"shop/leave.md"}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["hr"], {"hr/leave.md", "hr/wages.txt"}),
        (["leave.md"], {"hr/leave.md", "shop/leave.md"}),
        (["./docs/hr/leave.md", "WAGES"], {"hr/leave.md", "hr/wages.txt"}),
        (["C:\\work\\shop\\Leave.md"], {"shop/leave.md"}),
    ],
)
def test_files_as_people_name_them(either, names, expected):
    assert files_found(either, "leave wages", Settings(files=names)) == expected


def test_an_unknown_file_is_refused_with_the_closest(office):
    with pytest.raises(SkillRagError, match=r"no file named 'hr/wage.txt'. Closest: hr/wages.txt"):
        open_retriever(office, Settings(files=("hr/wage.txt",))).search("wages", 1)


def test_a_shared_passage_is_found_through_either_file(tmp_path, json_of):
    for name in "ab":
        lines = f'{{"id": "shared", "text": "Tea."}}\n{{"id": "{name}", "text": "More tea."}}'
        (tmp_path / f"{name}.jsonl").write_text(lines)
    store.index([tmp_path / "a.jsonl", tmp_path / "b.jsonl"], "c")
    hits = json_of("search", "tea", "--collection", "c", "--file", "b.jsonl")
    assert [hit["id"] for hit in hits] == ["shared", "b"]
