import pytest

from skillrag.corpus.collection import Collection
from skillrag.datasets import starter
from skillrag.errors import SkillRagError
from skillrag.retrieval import encoders
from skillrag.retrieval.registry import open_retriever
from skillrag.settings import Settings
from skillrag.study.setup import Setup
from skillrag.trace import Passage

pytestmark = pytest.mark.model

WAYS = [{"retriever": "dense"}, {"retriever": "hybrid"}, {"retriever": "hybrid", "rerank": True}]


def best(texts, query, **settings):
    collection = Collection.in_memory("c", [Passage(text, "", text) for text in texts])
    assert collection.search(query, 1) == []
    return open_retriever(collection, Settings(**settings)).search(query, 1)[0].text


@pytest.mark.parametrize("way", WAYS)
def test_a_reworded_question(way):
    texts = ["The canteen serves soup.", "Wages arrive monthly.", "Parking is behind the mill."]
    assert best(texts, "How often are salaries paid?", **way) == texts[1]


@pytest.mark.parametrize("way", WAYS)
def test_a_question_in_another_language(way):
    texts = ["食堂每天供应汤。", "工资每月发放一次。", "停车场在工厂后面。"]
    assert (
        best(texts, "Wie oft wird das Gehalt gezahlt?", encoder="multilingual", **way) == texts[1]
    )


@pytest.mark.parametrize("rerank", [False, True])
@pytest.mark.parametrize("code", ["SQ7742X", "SQ7742K"])
def test_a_product_code_beats_its_siblings(code, rerank):
    kettles = Collection.in_memory("c", [p for p in starter.passages() if "SQ7742" in p.title])
    query = f"How many millilitres does the {code} hold?"
    (hit,) = open_retriever(kettles, Settings(retriever="hybrid", rerank=rerank)).search(query, 1)
    assert hit.id == f"gear-{code.lower()}"


def test_vectors_are_filed_by_weights():
    assert encoders.encoder("english").key != encoders.encoder("multilingual").key
    assert encoders.Encoder(encoders.EMBEDDERS["english"]).key == encoders.encoder("english").key


def test_e5_gets_its_prefixes_and_new_vectors_except_in_a_study_begun_without_them():
    name, text = "intfloat/e5-small-v2", "Wages arrive monthly."
    now, before = encoders.encoder(name), encoders.encoder_without_prefixes(name)
    assert now.key != before.key
    assert now.query(text) == pytest.approx(before.query(f"query: {text}"), abs=1e-5)
    assert now.passages([text]) == pytest.approx(before.passages([f"passage: {text}"]), abs=1e-5)

    collection = Collection.in_memory("c", [Passage("a", "", text)])
    released = Setup(settings=Settings(retriever="dense", encoder=name))
    for setup, model in ((released, before), (released.searching(collection), now)):
        (hit,) = open_retriever(setup.as_searched(collection), setup.settings).search("pay", 1)
        assert hit.score == pytest.approx(model.query("pay") @ model.passages([text])[0], abs=1e-3)


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(SkillRagError, match="Could not load the encoder"):
        encoders.encoder(str(tmp_path))
