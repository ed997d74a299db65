import sqlite3
from contextlib import closing

import pytest

from skillrag.corpus import store
from skillrag.corpus.collection import Collection
from skillrag.corpus.terms import codes
from skillrag.errors import SkillRagError
from skillrag.retrieval.registry import (
    RETRIEVERS,
    open_retriever,
)
from skillrag.retrieval.rerank import RERANK_DEPTH
from skillrag.settings import Settings
from skillrag.trace import Passage

DENSE = Settings(retriever="dense")
EVERY_WAY = [Settings(retriever=name, rerank=on) for name in RETRIEVERS for on in (False, True)]


def numbered(count):
    return [Passage(str(n), "", f"note {n} " + "word " * (n * 7 % 50)) for n in range(count)]


def ids(hits):
    return [hit.id for hit in hits]


@pytest.mark.parametrize("retriever", ["dense", "hybrid"])
def test_a_synonym_is_found_where_bm25_finds_nothing(office, toys, retriever):
    assert office.search("salary", 3) == []
    assert (
        open_retriever(office, Settings(retriever=retriever)).search("salary", 3)[0].source
        == "hr/wages.txt"
    )


def test_hybrid_keeps_the_best_of_each_retriever(toys):
    both = [Passage(f"both{n}", "", f"salary rota for {'the long ' * n}week") for n in range(3, 30)]
    lexical = Passage("lexical", "", "zq zq zq")
    semantic = Passage("semantic", "", "wages")
    collection = Collection.in_memory("c", [*both, lexical, semantic])
    assert ids(collection.search("salary zq", 1)) == ["lexical"]
    assert ids(open_retriever(collection, DENSE).search("salary zq", 1)) == ["semantic"]
    fused = ids(open_retriever(collection, Settings(retriever="hybrid")).search("salary zq", 4))
    assert {"lexical", "semantic"} < set(fused)


def test_an_update_embeds_only_what_changed(office, docs, toys):
    open_retriever(office, DENSE)
    embedded = toys["english"].embedded
    assert len(embedded) == len(office.passages)
    embedded.clear()
    (docs / "hr" / "wages.txt").write_text("Wages arrive weekly.")
    store.index([docs], "office")
    updated = store.open_collection("office")
    assert open_retriever(updated, DENSE).search("salary", 1)[0].text == "Wages arrive weekly."
    assert embedded == ["wages\nWages arrive weekly."]
    open_retriever(updated, Settings(retriever="dense", encoder="multilingual"))
    assert len(toys["multilingual"].embedded) == len(updated.passages)


def test_embedding_goes_longest_first_and_resumes_after_a_stop(toys):
    shown, encoder = [], toys["english"]

    def stop_early(progress):
        if progress.doing == "Embedding" and progress.done >= 100:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        open_retriever(Collection.in_memory("c", numbered(300)), DENSE, stop_early)
    kept = len(encoder.embedded)
    resumed = Collection.in_memory("c", numbered(300))
    open_retriever(resumed, DENSE, shown.append)
    steps = [progress.done for progress in shown if progress.doing == "Embedding"]
    assert 100 <= kept == steps[0] < steps[-1] == 300 == len(encoder.embedded)
    lengths = encoder.lengths(encoder.embedded)
    assert lengths == sorted(lengths, reverse=True)
    reopened = Collection.in_memory("c", numbered(300))
    assert open_retriever(reopened, DENSE).search("word", 300) == open_retriever(
        resumed, DENSE
    ).search("word", 300)
    assert len(encoder.embedded) == 300


def test_unusable_vector_files_get_a_clear_message(toys, home):
    open_retriever(Collection.in_memory("c", numbered(3)), DENSE)
    path = home / "vectors" / "english.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(SkillRagError, match=r"format 99.*upgrade"):
        open_retriever(Collection.in_memory("c", numbered(3)), DENSE)
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(SkillRagError, match=r"damaged .*: delete it"):
        open_retriever(Collection.in_memory("c", numbered(3)), DENSE)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Is the SQ7742X like the kb-310's lid or E14?", ["sq7742x", "kb310", "e14"]),
        ("Order 4402117, part 310-22-8 and 7742X", ["4402117", "310228", "7742x"]),
        ("In the 1990s, the 21st of 12,000 won 3.5 in 1998-99 at 100m", []),
    ],
)
def test_codes(text, expected):
    assert codes(text) == expected


@pytest.mark.parametrize("rerank", [False, True])
@pytest.mark.parametrize("code", ["KB-310", "kb310"])
def test_an_exact_code_ranks_first_though_the_encoders_prefer_its_siblings(toys, rerank, code):
    siblings = [Passage(f"s{n}", f"KB-{n}", "Brewer filter life.") for n in range(311, 350)]
    wanted = Passage("wanted", "KB-310", "Change the cartridge after 150 litres.")
    collection = Collection.in_memory("c", [*siblings, wanted])
    query = f"{code} brewer filter life"
    assert "wanted" not in ids(open_retriever(collection, DENSE).search(query, RERANK_DEPTH))
    settings = Settings(retriever="hybrid", rerank=rerank)
    assert ids(open_retriever(collection, settings).search(query, 1)) == ["wanted"]


def test_reranking_reorders_the_top_and_nothing_else(toys):
    passages = [Passage(str(n), "", "days " + "other " * n) for n in range(30)]
    passages[8] = Passage("8", "", "days " + "leave " * 8)
    collection = Collection.in_memory("c", passages)
    plain = ids(collection.search("holiday vacation days", 30))
    reranked = ids(
        open_retriever(collection, Settings(rerank=True)).search("holiday vacation days", 30)
    )
    assert (plain.index("8"), reranked.index("8") < 3) == (8, True)
    assert reranked[RERANK_DEPTH:] == plain[RERANK_DEPTH:]


@pytest.mark.parametrize("settings", EVERY_WAY)
def test_a_deeper_search_only_adds_to_the_end(toys, settings):
    starter, query = store.open_collection("starter"), "How much does the SQ7742X kettle hold?"
    deep = open_retriever(starter, settings).search(query, 30)
    assert open_retriever(starter, settings).search(query, 3) == deep[:3]
    assert [hit.score for hit in deep] == sorted((hit.score for hit in deep), reverse=True)
    assert len(set(ids(deep))) == 30


@pytest.mark.parametrize(
    "bad", [{"rerank": "yes"}, {"encoder": " "}, {"files": "a.md"}, {"files": [""]}]
)
def test_bad_retrieval_settings_are_refused(bad):
    with pytest.raises(SkillRagError, match=f"^{next(iter(bad))} must be"):
        Settings(**bad)


def test_index_embeds_when_asked(docs, toys, json_of):
    json_of("index", docs, "--name", "office")
    assert toys["english"].embedded == []
    count = json_of("index", docs, "--name", "office", "--embed")["passages"]
    flags = ["--collection", "office", "--retriever", "hybrid", "--rerank"]
    assert len(toys["english"].embedded) == count
    assert json_of("search", "salary", *flags)[0]["source"] == "hr/wages.txt"
    assert len(toys["english"].embedded) == count
