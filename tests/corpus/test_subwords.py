import json
from pathlib import Path

import numpy as np
import pytest

from skillrag.corpus.collection import Collection
from skillrag.corpus.store import index, open_collection
from skillrag.corpus.subwords import TERMS_VERSION, subwords
from skillrag.datasets import starter
from skillrag.loop.signals import signals
from skillrag.retrieval.registry import open_retriever
from skillrag.settings import Settings
from skillrag.trace import Passage

FILE = Path(__file__).parent / "faults" / "search-passages.jsonl"
FINDS = {
    "2.4.1": "ver",
    "2.4": "ver",
    "3.11": "py",
    "v3.11.4": "py",
    "invoice totals": "camel",
    "invoiceTotals": "camel",
    "maxRetryCount": "snake",
    "IT": "it",
    "ＩＴ": "it",
    "WHO": "who",
    "도서관": "ko",
    "도서관이": "ko",
    "문": "ko",
    "ห้องสมุด": "th",
    "猫": "zh",
    "猫吃什么": "zh",
    "تغلق": "ar",
    "مكتبة": "ar",
}


def of(*texts):
    passages = [Passage(text, "", text) for text in texts]
    return Collection.in_memory("c", passages, TERMS_VERSION)


def found(collection, query, retriever="bm25"):
    search = open_retriever(collection, Settings(retriever=retriever)).search
    return [hit.id for hit in search(query, 5)]


@pytest.mark.parametrize("retriever", ["bm25", "rank-bm25", "links"])
def test_each_query_finds_its_passage_and_no_other(retriever):
    index([FILE], "c")
    collection = open_collection("c")
    assert {query: found(collection, query, retriever) for query in FINDS} == {
        query: [id_] for query, id_ in FINDS.items()
    }
    for query in ("3.1", "2.4.2", "4.1", "it", "Who", "WHO IS IT"):
        assert found(collection, query, retriever) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("parseHTTPResponse", ["pars", "http", "respons"]),
        ("(python3.11.4),", ["3.11", "3.11.4"]),
        ("IT-Support's", ["IT"]),
        ("Plain words, URLs, PhD? 3.5 A", []),
        ("שָׁלוֹם", ["שלום"]),
    ],
)
def test_subwords(text, expected):
    assert subwords(text) == expected


def test_a_whole_word_ranks_above_a_part_of_one():
    collection = of("See 3.11.4", "See 3.11", "Call getInvoice", "Call invoice", "Tea")
    assert found(collection, "3.11") == ["See 3.11", "See 3.11.4"]
    assert found(collection, "invoice") == ["Call invoice", "Call getInvoice"]
    assert found(collection, "getInvoice")[0] == "Call getInvoice"


def test_a_name_is_split_only_if_the_collection_lacks_it():
    collection = of("Ask McKenzie", "Ask McCoy", "Ask Fleet Boston")
    assert found(collection, "McKenzie") == ["Ask McKenzie"]
    assert found(collection, "FleetBoston") == ["Ask Fleet Boston"]


def test_a_collection_of_nothing_but_subwords():
    assert found(of("IT", "WHO"), "WHO") == ["WHO"]


def test_subwords_change_neither_the_first_terms_scores_nor_the_routers_signals():
    rows = [json.loads(line) for line in FILE.read_text("utf-8").splitlines()]
    passages = [*starter.passages(), *(Passage(row["id"], "", row["text"]) for row in rows)]
    old, new = (Collection.in_memory("c", passages, terms) for terms in (1, TERMS_VERSION))
    for query in [*FINDS, *(each.question for each in starter.questions("train")[:40])]:
        assert np.array_equal(new.as_of(1, True).bm25.scores(query), old.bm25.scores(query))
        evidence = new.search(query, 3)
        assert signals(query, evidence, new) == signals(query, evidence, old)
    assert open_collection("starter").bm25.version == 1
