from statistics import fmean

import pytest

from skillrag.corpus.collection import Collection
from skillrag.corpus.store import open_collection
from skillrag.corpus.terms import names, terms
from skillrag.datasets import starter
from skillrag.retrieval.registry import open_retriever
from skillrag.settings import Settings
from skillrag.trace import Passage


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The kettles were boiling.", ["kettl", "boil"]),
        ("SQ7742X, C++, C# and C 3.5", ["sq7742x", "c++", "c#", "c", "3.5"]),
        ("KB-310's lid", ["kb310", "kb", "310", "lid"]),
        ("12,262 metres, not 3,5", ["12262", "metr", "not", "3,5"]),
        ("Köln’s café in Łódź", ["koln", "cafe", "lodz"]),
        ("东京大学X1", ["东京", "京大", "大学", "x1"]),
        ("ガンダム 猫", ["ガン", "ンダ", "ダム", "猫"]),
    ],
)
def test_terms(text, expected):
    assert terms(text) == expected


def test_names_skip_a_sentences_first_word():
    assert names("Tell me. Does Oda own an SQ7742X? I think 2019.") == ["Oda", "SQ7742X", "2019"]


def test_bm25s_and_the_reference_rank_alike():
    collection, shared, same_first = open_collection("starter"), [], []
    for question in starter.questions("train"):
        ours, reference = (
            [
                hit.id
                for hit in open_retriever(collection, Settings(retriever=retriever)).search(
                    question.question, 5
                )
            ]
            for retriever in ("bm25", "rank-bm25")
        )
        shared.append(len(set(ours) & set(reference)) / len(ours))
        same_first.append(ours[0] == reference[0])
    # Not identical: the two define idf a little differently.
    assert fmean(shared) > 0.98
    assert fmean(same_first) > 0.98


@pytest.mark.parametrize("retriever", ["bm25", "rank-bm25"])
def test_a_tiny_collection_finds_matches_and_nothing_else(retriever):
    tiny = Collection.in_memory(
        "tiny", [Passage("a", "Kettle", "Boils."), Passage("b", "", "Urn.")]
    )
    assert [
        hit.id for hit in open_retriever(tiny, Settings(retriever=retriever)).search("kettles", 10)
    ] == ["a"]
    assert (
        open_retriever(tiny, Settings(retriever=retriever)).search("zzyzx", 10)
        == open_retriever(tiny, Settings(retriever=retriever)).search("the ?", 10)
        == []
    )


def test_a_product_code_beats_its_siblings():
    assert "SQ7742X" in repr(open_collection("starter").search("sq7742x", 1)[0])


def test_links_follow_a_mentioned_title_that_the_query_cannot_match():
    films = Collection.in_memory(
        "films",
        [
            Passage("film", "Red Ferry (film)", "A drama by Oda Lind Berg."),
            Passage("short", "Oda Lind", "A poet."),
            Passage("maker", "Oda Lind Berg (1950)", "Raised in Tromso."),
            Passage("boat", "Boats", "A ferry carries cars."),
        ],
    )

    def found(query, retriever):
        return [
            hit.id for hit in open_retriever(films, Settings(retriever=retriever)).search(query, 5)
        ]

    assert found("Where is the director of Red Ferry from?", "bm25") == ["film", "boat"]
    assert found("Where is the director of Red Ferry from?", "links") == ["film", "maker", "boat"]
    assert found("zzyzx", "links") == []


def test_links_follow_a_mention_of_a_heading():
    handbook = Collection.in_memory(
        "handbook",
        [
            Passage("claims", "staff > Claims", "Refused? See the appeals procedure."),
            Passage("appeals", "staff > Appeals procedure", "Write within 28 days."),
            Passage("lunch", "staff > Lunch", "Soup at noon."),
        ],
    )
    hits = open_retriever(handbook, Settings(retriever="links")).search("refused", 3)
    assert [hit.id for hit in hits] == ["claims", "appeals"]
