import pytest

from skillrag.corpus.collection import Collection
from skillrag.corpus.store import open_collection
from skillrag.model.choice import GEMMA_LARGE, SMOLLM2
from skillrag.retrieval.language import encoder_notice, language_notice
from skillrag.settings import Settings
from skillrag.trace import Passage

GERMAN = "Alle Mitarbeiter haben dreißig Tage Urlaub im Jahr und können fünf davon übertragen."
ENGLISH = "The staff get thirty days of leave, and five of them move to the next year."


def of(*texts):
    return Collection.in_memory("mine", [Passage(str(n), "", t) for n, t in enumerate(texts)])


@pytest.mark.parametrize("model", [SMOLLM2, GEMMA_LARGE])
@pytest.mark.parametrize(
    ("text", "language"),
    [
        (GERMAN, "German"),
        ("员工每年有三十天的假期，可以结转到下一年。详见 the HR portal。", "Chinese"),
        ("Los empleados tienen treinta días de vacaciones y pueden pasarlos al año.", "Spanish"),
        ("Сотрудники получают тридцать дней отпуска в год и могут перенести их.", "Russian"),
    ],
)
def test_another_language_is_named(model, text, language):
    notice = language_notice(of(text, text, ENGLISH), model)
    assert f"mostly in {language}" in notice
    assert "--model" in notice


def test_english_and_other_models_get_no_notice():
    rows = ["sku: KB-310\nprice: 12.50\ncolour: red\nweight: 3 kg\nmaterial: steel", "12 13"]
    people = "name: Zoë Müller\ncity: Düsseldorf\nrole: sales manager\nteam: northern region"
    for collection in (open_collection("starter"), of(ENGLISH, GERMAN, ENGLISH), of(*rows, people)):
        assert language_notice(collection, SMOLLM2) is None
    assert language_notice(of(GERMAN), "Qwen/Qwen2.5-1.5B-Instruct") is None


def test_the_english_encoder_gets_a_notice_where_it_is_used():
    assert "--encoder multilingual" in encoder_notice(of(GERMAN), Settings(rerank=True))
    assert encoder_notice(of(GERMAN), Settings()) is None
    assert encoder_notice(of(GERMAN), Settings(retriever="dense", encoder="multilingual")) is None
    assert encoder_notice(of(ENGLISH), Settings(retriever="dense")) is None
