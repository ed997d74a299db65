from threading import Event

import gradio as gr
import pytest
from playwright.sync_api import expect

from skillrag.corpus import store
from skillrag.retrieval import encoders
from skillrag.settings import Settings
from skillrag.tasks import Progress
from skillrag.ui.server.access import Access
from skillrag.ui.shared.retriever_status import RetrieverChoice, statuses
from skillrag.ui.shared.settings_form import SettingsForm
from tests.retrieval.toy import use_toys

GERMAN = "Alle Mitarbeiter haben dreißig Tage Urlaub im Jahr und können fünf davon übertragen."


@pytest.fixture
def german(tmp_path, monkeypatch):
    for name in ("urlaub.txt", "<b>kopie.txt"):
        (tmp_path / name).write_text(GERMAN, "utf-8")
    (tmp_path / "p.csv").write_text("id,text,Jahr\n1,Urlaub,2024\n")
    store.index([*tmp_path.glob("*.txt"), tmp_path / "p.csv"], "firma")
    return use_toys(monkeypatch)


def test_choice_a_retriever_gets_it_ready(browser, german):
    with gr.Blocks(analytics_enabled=False) as app:
        form = SettingsForm(Settings(), Access())
        shown = gr.Textbox(label="Chosen")
        gr.Button("Show").click(lambda values: repr(form.settings(values)), form.inputs, shown)
    _, address, _ = app.launch(
        server_name="127.0.0.1", prevent_thread_lock=True, quiet=True, _frontend=False
    )
    page = browser.new_page()

    def choose(label, option):
        page.get_by_label(label, exact=True).click()
        page.get_by_role("option", name=option, exact=True).click()

    def expect_chosen(settings):
        page.get_by_role("button", name="Show").click()
        expect(page.get_by_label("Chosen")).to_have_value(repr(settings))

    try:
        page.goto(address)
        status = page.locator(".sr-retriever-status").first
        expect_chosen(Settings())
        choose("Collection", "firma")
        choose("Retriever", "hybrid")
        expect(status).to_contain_text("--encoder multilingual")
        choose("Encoder", "multilingual")
        expect(status).not_to_contain_text("--encoder multilingual")
        choose("Reranking", "cross-encoder")
        choose("Files (all if empty)", "<b>kopie.txt")
        page.keyboard.press("Escape")
        files = ("<b>kopie.txt",)
        expect_chosen(
            Settings(retriever="hybrid", rerank=True, encoder="multilingual", files=files)
        )
        assert len(german["multilingual"].embedded) == 3
        choose("Metadata (key=value)", "jahr=2024")
        page.keyboard.press("Escape")
        expect(status).to_contain_text("meets all of these: jahr=2024, <b>kopie.txt")
        page.get_by_role("button", name="Default settings").click()
        expect(page.get_by_label("Retriever", exact=True)).to_have_value("bm25")
        expect_chosen(Settings())
    finally:
        page.close()
        app.close()


def test_a_later_choice_stops_the_work_for_an_earlier_one(german, monkeypatch):
    stopped, never = Event(), Event()

    def endless(choice, report):
        try:
            while not never.wait(0.01):
                report(Progress("Embedding", 1_200, 5_000, "passages"))
        finally:
            stopped.set()

    monkeypatch.setattr(encoders, "encoder", endless)
    choice = RetrieverChoice()
    first = statuses(choice, Access(), "firma", Settings(retriever="dense"))
    assert any("Embedding: 1,200 of 5,000 passages" in line for line in first)
    *_, refusal = statuses(choice, Access(), "firma", Settings(files=("<img>",)))
    assert "no file named &#x27;&lt;img&gt;" in refusal
    assert list(first) == []
    assert stopped.wait(10)
