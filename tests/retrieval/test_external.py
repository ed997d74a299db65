import sys
from types import SimpleNamespace

import numpy as np
import pytest

from skillrag.errors import ExternalError, SkillRagError
from skillrag.retrieval.external.opening import open_external
from skillrag.retrieval.registry import open_retriever
from skillrag.settings import Settings
from skillrag.trace import Question
from tests.scripted import LIBRARY
from tests.servers import DROP, HALF, HANG, Response, in_turn, search, serving

HIT = {"id": "fees", "title": "Tariff", "text": "Band C costs nine crowns."}


def found(hits):
    return open_external(lambda query: hits).search("cost", 20)


@pytest.mark.parametrize(
    "hits",
    [
        [HIT],
        {"passages": [HIT]},
        [(HIT, np.float32(0.5))],
        [SimpleNamespace(**HIT)],
        (each for each in [HIT, HIT, {"text": " "}]),
        [{"pageContent": HIT["text"], "metadata": {"chunk_id": "fees", "title": "Tariff"}}],
    ],
)
def test_hits_of_every_usual_shape_give_the_same_passage(hits):
    assert [{name: getattr(it, name) for name in HIT} for it in found(hits)] == [HIT]


def test_a_passage_without_an_id_of_its_own_gets_a_lasting_one():
    first, second = found(["One.", "Two."])
    assert found(["Two."]) == [second]
    assert first.id != second.id
    shared = found([{"id": 0, "text": "One."}, {"id": 0, "text": "Two."}])
    assert [it.id.partition("#")[0] for it in shared] == ["0", "0"]
    assert shared[0].id != shared[1].id


@pytest.mark.parametrize(
    ("hits", "why"),
    [
        (None, "returned a NoneType, not a list"),
        ("One.", "returned a str, not a list"),
        ([HIT, {"snippet": "One."}], "hit 2 has no field named 'text' .found: 'snippet'"),
    ],
)
def test_hits_that_cannot_be_read_are_named(hits, why):
    with pytest.raises(ExternalError, match=why):
        found(hits)


def test_a_function_is_told_how_many_are_wanted_only_if_it_asks():
    asking = [
        lambda query, k: [str(k)],
        lambda query, how_many: [str(how_many)],
        lambda query, language="en", *, top_k=4: [str(top_k)],
    ]
    assert [open_external(it).search("?", 7)[0].text for it in asking] == ["7"] * 3
    assert open_external(lambda query, language="en": [language]).search("?", 7)[0].text == "en"
    assert len(open_external(lambda query: list("abc")).search("?", 2)) == 2


def test_a_module_is_found_in_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "shop_app.py").write_text("def find(query, k):\n    return [query]\nlimit = 3")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert open_external("shop_app:find").search("fees", 1)[0].text == "fees"
    refused = {
        "shop_app:absent": "has no attribute 'absent'",
        "shop_app:limit": "is not a retriever",
        "shop_app.py:find": "MODULE:NAME",
        "no_such_app:find": "No module named 'no_such_app'",
    }
    for given, why in refused.items():
        with pytest.raises(SkillRagError, match=why):
            open_external(given)


def test_a_langchain_retriever_fits_as_it_is():
    from langchain_core.documents import Document
    from langchain_core.embeddings import DeterministicFakeEmbedding
    from langchain_core.vectorstores import InMemoryVectorStore

    def hits():
        documents = [
            Document(it.text, metadata={"source": "shop.md", "title": it.title})
            for it in LIBRARY.passages
        ]
        store = InMemoryVectorStore.from_documents(documents, DeterministicFakeEmbedding(size=16))
        return open_external(store.as_retriever(search_kwargs={"k": 5})).search(HIT["text"], 20)

    first, *others = hits()
    assert (first.title, first.text, first.source) == ("Tariff", HIT["text"], "shop.md")
    assert len(others) == 4
    assert hits()[0].id == first.id


def test_a_llamaindex_retriever_fits_as_it_is():
    from llama_index.core import MockEmbedding, VectorStoreIndex
    from llama_index.core.schema import TextNode

    nodes = [
        TextNode(id_="fees", text=HIT["text"], metadata={"file_name": "shop.md"}),
        TextNode(text="Doors open at ten."),
    ]
    index = VectorStoreIndex(nodes, embed_model=MockEmbedding(embed_dim=4))
    collection = open_external(index.as_retriever(similarity_top_k=20))
    doors, fees = sorted(collection.search("cost", 20), key=lambda it: it.text, reverse=True)
    assert (fees.id, fees.text, fees.source, fees.score) == ("fees", HIT["text"], "shop.md", 1)
    (question,) = collection.resolved([Question("q", "When?", support=(nodes[1].node_id,))])
    assert question.support == (doors.id,)


def test_support_is_found_by_id_title_or_quotation_with_no_collection():
    supports = ["lind", "Tariff", "leave lasts seven days", "nowhere.pdf"]
    questions = [Question(it, "Who is Oda Lind?", support=(it,)) for it in supports]
    notices = []
    resolved = open_external(search).resolved(questions, notices.append)
    assert [it.support for it in resolved] == [("lind",), ("fees",), ("leave",), ("nowhere.pdf",)]
    assert "that your retriever returned: 'nowhere.pdf'" in notices[0]
    assert open_external(lambda query: []).resolved(questions) == questions


def test_reranking_works_and_filters_are_refused(monkeypatch):
    shortest = SimpleNamespace(relevance=lambda _, texts: np.array([1 / len(it) for it in texts]))
    monkeypatch.setattr("skillrag.retrieval.encoders.reranker", lambda *_: shortest)
    collection = open_external(lambda query: ["A long one.", "Short."])
    assert open_retriever(collection, Settings(rerank=True)).search("?", 1)[0].text == "Short."
    with pytest.raises(SkillRagError, match="Filter inside your own retriever"):
        open_retriever(collection, Settings(files=["a.md"]))
    with pytest.raises(SkillRagError, match="needs a built-in retriever"):
        open_retriever(LIBRARY, Settings(retriever="external"))


def test_an_endpoint_gets_the_documented_request_and_is_tried_again(monkeypatch):
    monkeypatch.setenv("SKILLRAG_RETRIEVER_KEY", "hush\n")
    with serving(in_turn(Response(status=429), HALF, [HIT])) as server:
        assert open_external(server.url).search("cöst", 5)[0].id == "fees"
    assert server.seen == [{"path": "/v1", "key": "Bearer hush", "query": "cöst", "k": 5}] * 3


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        (Response("hush is no key", 401), r"401: \*\*\* is no key .* SKILLRAG_RETRIEVER_KEY"),
        (Response("<p>Sign in"), "not JSON: <p>Sign in"),
        (DROP, "did not answer"),
        (HANG, "timed out"),
    ],
)
def test_an_endpoints_failure_is_one_line_without_secrets(answer, why, monkeypatch):
    monkeypatch.setenv("SKILLRAG_RETRIEVER_KEY", "hush")
    monkeypatch.setattr("skillrag.retrieval.external.http.RETRIES", 0)
    with serving(in_turn(answer)) as server, pytest.raises(ExternalError, match=why) as raised:
        open_external(f"{server.url}?token=hush", 0.2 if answer is HANG else 60).search("?", 1)
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize("url", ["http://me:hush@127.0.0.1/", "http://", "http://127.0.0.1:hush/"])
def test_a_bad_address_is_refused_without_being_repeated(url):
    with pytest.raises(SkillRagError, match="An address") as raised:
        open_external(url)
    assert "hush" not in str(raised.value)
