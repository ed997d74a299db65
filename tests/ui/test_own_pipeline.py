"""The app as `serve` starts it with the owner's own retriever and model."""

import gradio as gr
import pytest
from playwright.sync_api import expect

from skillrag.cli import main
from skillrag.loop.runtime import Runtime
from skillrag.study.store import Study, study_names
from tests.scripted import knows, runtime_of, script
from tests.servers import completion, search, serving
from tests.ui.test_ask import ask
from tests.ui.test_data import click, step
from tests.ui.visitor import free_port


@pytest.mark.parametrize("public", [False, True])
def test_questions_and_studies_go_through_both(new_page, monkeypatch, public):
    served, port = [], free_port()
    monkeypatch.setattr(Runtime, "load", lambda *_: runtime_of(script(knows("Oda Lind", "Lind"))))
    monkeypatch.setattr(gr.Blocks, "block_thread", lambda app: served.append(app))
    with (
        serving(lambda body: search(body["query"], body["k"])) as retriever,
        serving(lambda _: completion("Answer: Madame Lind")) as writer,
    ):
        line = f"serve --port {port} --retriever {retriever.url} --writer big"
        assert main([*line.split(), "--writer-url", writer.url, *["--public"] * public]) == 0
        page = new_page(f"http://127.0.0.1:{port}/")
        expect(page.get_by_text("Ready:")).to_be_visible()
        ask(page, "Who directed Red Ferry?")
        run = page.locator('[data-state="finished"]', has_text="Madame Lind").first
        expect(run).to_contain_text("Oda Lind")
        assert retriever.seen
        assert writer.seen
        if public:
            assert retriever.url not in page.content()
            assert writer.url not in page.content()
        else:
            page.get_by_role("tab", name="Your data").click()
            click(page, "I have a running pipeline")
            expect(page.locator("#your-data")).to_contain_text("big writes the answers")
            step(page, "Questions")
            page.get_by_label("Or paste").fill("Who directed Red Ferry?\tMadame Lind")
            click(page, "Use these questions")
            expect(page.locator(".sd-questions")).to_contain_text("Madame Lind")
            step(page, "Study")
            expect(page.locator("#your-data").get_by_text("How much the model")).to_be_visible()
            expect(page.locator("#your-data").get_by_text("How passages are found")).to_be_hidden()
            click(page, "Run the study")
            expect(page.locator(".sd-study")).to_contain_text("1 of 1 question")
            (trace,) = Study.open(study_names()[-1]).traces("skill")
            assert (trace.writer, trace.settings.retriever) == ("big", "external")
        page.close()
        served[0].close()
