"""Messages from the page's scripts to Python."""

from threading import Event

from playwright.sync_api import expect

from skillrag.ui.shared import settings_form
from skillrag.ui.tabs.atlas import tab as atlas
from tests.scripted import knows, runtime_of, script
from tests.ui.visitor import Visitor


def loader(*_):
    return runtime_of(script(knows("never", "")))


def test_a_bad_message_is_refused_by_name(serve):
    visitor = Visitor(serve(loader)[0])
    for sent in (None, {}, "sent", {"sent": None}, {"sent": {"action": ["stop"]}}):
        assert "The page sent a bad action." in visitor.do("columns", "message", sent=sent)
    at = {"column": "a", "round": 0}
    for source, message, fault in [
        ("columns", {"action": "erase"}, "action"),
        ("columns", {"action": "offer_fork", **at, "round": "-1"}, "round"),
        ("columns", {"action": "mark_answer", **at, "verdict": "maybe"}, "verdict"),
        ("fork", {"action": "fork", **at, "form": {"threshold": "high"}}, "form.threshold"),
        ("trajectory-map", {"action": "open"}, "question"),
        ("atlas", {"action": "open", "study": 1, "question": "q", "run": "skill"}, "study"),
        ("data-files", {"action": "page", "key": "files", "first": -1}, "first"),
        ("data-files", {"action": "add_documents", "files": [{}]}, "files.0.name"),
    ]:
        assert f"The page sent a bad {fault}" in visitor.send(source, **message)


def test_a_slow_reply_holds_up_no_later_one_and_a_failed_one_says_so(open_app, monkeypatch):
    view, began, go, ended = atlas.atlas_view, Event(), Event(), Event()

    def uneven(study, request, report):
        if request.get("projection") == "tsne":
            began.set()
            go.wait(60)
            ended.set()
            return view(study, {})
        if request.get("projection") == "umap" and ended.is_set():
            raise RuntimeError("A fault in the view.")
        return view(study, request)

    monkeypatch.setattr(atlas, "atlas_view", uneven)
    page = open_app(loader)
    page.get_by_role("tab", name="Atlas").click()
    source = page.locator(".at-source")
    expect(source).to_contain_text("UMAP")
    page.locator("[data-projection=tsne]").click()
    assert began.wait(60)
    page.locator("[data-projection=pca]").click()
    expect(source).to_contain_text("PCA")
    go.set()
    assert ended.wait(60)
    page.locator("[data-projection=umap]").click()
    expect(page.locator("#atlas [role=alert]")).to_have_text("The server did not answer.")
    expect(source).to_contain_text("PCA")
    page.locator("[data-projection=pca]").click()
    expect(page.locator("#atlas .sv")).to_have_attribute("data-state", "ready")


def test_a_stream_with_nothing_to_say_leaves_the_page_as_it_is(serve, monkeypatch):
    """Gradio sends null for every output of a stream that ends without a frame."""
    monkeypatch.setattr(settings_form, "statuses", lambda *_: iter(()))
    visitor = Visitor(serve(loader)[0])
    # After a live run, there is no recorded one to run live.
    list(visitor.ask("When?"))
    streams = [it for it in visitor.config["dependencies"] if it["types"]["generator"]]
    emptied = {
        name
        for event in streams
        if event["outputs"] and event["api_name"] != "ask"
        for update in visitor.stream(event)
        for name, value in update.items()
        if value is None
    }
    assert len(streams) > 10
    assert emptied == set()
