"""Public mode, as a client sees it that need not keep to what the page offers."""

import re
from operator import itemgetter

import pytest

from skillrag.corpus.store import index, open_collection
from skillrag.errors import SkillRagError
from skillrag.retrieval.registry import open_retriever
from skillrag.settings import Settings
from skillrag.study.running import run_study
from skillrag.trace import Question
from skillrag.ui.server.published import Published
from skillrag.ui.server.routes import MAX_REQUEST_BYTES
from tests.planted import without_umap
from tests.retrieval.toy import use_toys
from tests.scripted import knows, runtime_of, script
from tests.ui.visitor import Visitor, until

SAY = script(knows("seven days", "seven days"))
UNPUBLISHED = ("payroll", "audit", "ninety crowns")


@pytest.fixture
def runtime(tmp_path, monkeypatch):
    """The owner has `office` with its study `trial`, and `payroll` with its study `audit`."""
    without_umap(monkeypatch)
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path / "gradio"))
    runtime, strict = runtime_of(SAY), Settings(threshold=0.99)
    for collection, study, text in [
        ("office", "trial", "Bereavement leave lasts seven days."),
        ("payroll", "audit", "The director earns ninety crowns."),
    ]:
        (tmp_path / f"{collection}.txt").write_text(text)
        index([tmp_path / f"{collection}.txt"], collection)
        questions = [Question(f"q{n}", f"What leave has director {n}?") for n in range(12)]
        run_study(runtime, study, questions, open_collection(collection), ["skill"], strict)
    return runtime


@pytest.fixture
def url(serve, runtime, tmp_path):
    """Whatever a test does there, no file changes and no other model is loaded."""
    loads = []

    def loader(name, precision, report):
        loads.append(name)
        return runtime

    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    url, service = serve(loader, Published(["office", "trial"], Settings()))
    before = files()
    until(lambda: not service.progress)
    yield url
    assert files() == before
    assert (loads, service.study, runtime.calibration) == ([None], None, None)


def open_run(visitor, question="q0"):
    """Returns the key of the run's column."""
    visitor.do("study", "change", {"study": "trial"})
    shown = act(visitor, action="open", question=question)
    return re.search(r'data-column=\\"(\w+)', shown)[1]


def act(visitor, **action):
    return visitor.send("columns", **action)


def test_a_visitor_explores_asks_and_forks_what_is_published(url, tmp_path):
    visitor, other = Visitor(url), Visitor(url)
    for projection in ("umap", "tsne", "pca"):
        assert len(visitor.view("atlas", study="trial", projection=projection)["map"]["x"]) == 12
    assert visitor.view("analysis", study="trial")["report"]["questions"] == 12
    *_, answered = visitor.ask("How long is my bereavement leave?", Collection="office")
    assert 'data-outcome="answered"' in answered

    column = open_run(visitor)
    forked = act(visitor, action="fork", column=column, round=1, form={"query": "my bereavement"})
    assert "Fork 1" in forked
    assert "Probing-RAG" in act(visitor, action="show", run="probing")
    assert "my bereavement" in act(visitor, action="export", format="json")
    assert "no longer on show" in (open_run(other) and act(other, action="close", column=column))
    assert "my bereavement" not in "".join(other.heard + Visitor(url).heard)

    for mark in (
        {"action": "mark_answer", "round": 0, "verdict": "right"},
        {"action": "mark_support", "passage": open_collection("office").passages[0].id, "on": True},
    ):
        assert "visitors cannot mark" in act(visitor, column=column, **mark)
    form = {"query": "leave", "retriever": "dense"}
    assert "does not offer the dense" in act(
        visitor, action="fork", column=column, round=1, form=form
    )
    heard = "".join(visitor.heard)
    assert [text for text in (*UNPUBLISHED, str(tmp_path)) if text in heard] == []


def test_no_event_reaches_what_is_not_published(url, tmp_path):
    visitor = Visitor(url)
    names = {visitor.name_of(each["id"]) for each in visitor.config["components"]}
    assert not names & {"your-data", "Model", "Load model", "Record the starter study"}
    for tab in ("atlas", "analysis"):
        assert visitor.view(tab, study="audit") == {
            "error": "Unknown study 'audit': choose from starter, trial."
        }
    values = {"question": "Who earns?", "Collection": "payroll", "study": "audit"}
    message = {"action": "open", "study": "audit", "question": "q0", "run": "skill"}
    sent = {"sent": message, "number": 9}
    examples = visitor.id_of("examples"), visitor.id_of("examples-note")
    for event in filter(itemgetter("backend_fn"), visitor.config["dependencies"]):
        # The examples take no input, and play for some seconds.
        if not any(examples[0] < (id_ or 0) < examples[1] for id_, _ in event["targets"]):
            list(visitor.stream(event, values, sent))
    for link, refusal in {
        "study=audit&question=q0": "Unknown study",
        "study=trial&run=kept-0": "this server keeps none",
    }.items():
        visitor.http.params = link
        assert refusal in visitor.do(None, "load")
    heard = "".join(visitor.heard)
    assert [text for text in ("ninety crowns", "payroll.txt", str(tmp_path)) if text in heard] == []


def test_files_go_neither_in_nor_out(url, tmp_path):
    visitor, own = Visitor(url), tmp_path / "payroll.txt"
    http = visitor.http
    assert http.post("gradio_api/upload", files={"files": ("a.txt", b"text")}).status_code == 404
    for path in (f"file={own}", f"file/{own}", "deep_link?session_hash=a", "monitoring"):
        assert http.get(f"gradio_api/{path}").status_code == 404

    def join(question):
        body = {"data": [question, "starter", "skill", None]}
        return http.post("gradio_api/call/ask", json=body).status_code

    assert join({"path": f"{url}config", "meta": {"_type": "gradio.FileData"}}) == 400
    assert join("x" * MAX_REQUEST_BYTES) == 413


def test_a_failure_names_no_path_of_the_server(url, runtime, home, capsys):
    def broken(request):
        raise RuntimeError(f"Cannot read {home}/weights")

    *_, refused = Visitor(url).ask("x" * 1001)
    assert "the limit is 1,000" in refused
    runtime.model.script = broken
    *_, failed = Visitor(url).ask("Why?")
    assert "Its log has the cause" in failed and str(home) not in failed
    assert f"{home}/weights" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("The study is damaged: /srv/data/trial.sqlite", False),
        (r"Cannot read C:\Users\me\model", False),
        ("No folder '~/models/mine'.", False),
        ("google/gemma-2-9b-it is gated: see https://huggingface.co/google/gemma-2-9b-it", True),
        ("There is no file named 'handbook/2026/notes.txt'.", True),
    ],
)
def test_a_message_is_held_back_if_it_names_a_path(message, shown):
    assert (Published([], Settings()).explain(SkillRagError(message)) == message) == shown


def test_visitors_get_the_owners_retrievers_and_no_others(runtime, monkeypatch, tmp_path):
    toys = use_toys(monkeypatch)
    access = Published(["office"], Settings(retriever="dense", k=7))
    embedded = len(toys["english"].embedded)
    assert embedded > len(open_collection("starter").passages)

    (tmp_path / "later.txt").write_text("Indexed while the server runs.")
    index([tmp_path / "later.txt"], "office")
    allowed = Settings(retriever="dense", k=7)
    found = open_retriever(access.collection_for("office", allowed), allowed).search(
        "leave server", 5
    )
    assert [passage.text for passage in found] == ["Bereavement leave lasts seven days."]
    assert len(toys["english"].embedded) == embedded
    for settings, refusal in [
        (Settings(retriever="hybrid"), "does not offer the hybrid"),
        (Settings(rerank=True), "does not offer reranking"),
        (Settings(encoder=str(tmp_path)), "encoder cannot be changed"),
        (Settings(encoder="multilingual"), "encoder cannot be changed"),
        (Settings(k=8), "k is at most 7"),
        (Settings(passage_tokens=2000), "passage_tokens is at most 200"),
    ]:
        with pytest.raises(SkillRagError, match=refusal):
            access.collection_for("office", settings)


def test_publishing_a_study_takes_its_collection_too(runtime):
    with pytest.raises(SkillRagError, match="quotes the collection 'payroll': publish that too"):
        Published(["audit"], Settings())
    with pytest.raises(SkillRagError, match="no collection or study 'ofice'"):
        Published(["ofice"], Settings())


def test_a_collections_name_does_not_publish_a_study_of_that_name(runtime):
    run_study(
        runtime, "office", [Question("q", "Who?")], open_collection("office"), ["none"], Settings()
    )
    bare, both = (Published(["office", *more], Settings()) for more in ([], ["study:office"]))
    assert (bare.collection_names(), bare.study_names()) == (["starter", "office"], ["starter"])
    assert "--publish study:office" in bare.notices[0]
    assert (both.study_names(), both.notices) == (["starter", "office"], [])
    assert Published(["collection:office"], Settings()).notices == []
    with pytest.raises(SkillRagError, match="no study 'payroll'"):
        Published(["study:payroll"], Settings())
