"""The user's own retriever and writer, through the loop, studies and the commands."""

import json
import sys
from pathlib import Path

import pytest

from skillrag import intervals
from skillrag.cli import main
from skillrag.corpus.store import open_collection
from skillrag.datasets import starter
from skillrag.errors import ExternalError, SkillRagError
from skillrag.loop.calibration import shipped_calibrations
from skillrag.loop.runtime import Runtime
from skillrag.loop.signals import signals
from skillrag.model.choice import SMOLLM2
from skillrag.model.endpoint import Endpoint
from skillrag.retrieval.external.opening import open_external
from skillrag.settings import Settings
from skillrag.study.running import run_study
from skillrag.study.store import Study
from skillrag.trace import Fork, Question
from tests.scripted import LIBRARY, knows, runtime_of, script
from tests.servers import DROP, Response, completion, search, serving

ROOT = Path(__file__).parents[2]
RAISED = "Where did the director of Red Ferry grow up?"
QUESTIONS = [
    Question(f"q{n}", f"Which ferry is numbered {n}00?", ("a boat",)) for n in range(1, 13)
]


@pytest.fixture(autouse=True)
def no_retries(monkeypatch):
    monkeypatch.setattr("skillrag.model.endpoint.RETRIES", 0)
    monkeypatch.setattr("skillrag.retrieval.external.http.RETRIES", 0)


def observer(route=("exit",), **options):
    sure_of_tromso = knows("Tromso", "Tromso")
    say = script(
        lambda task: ("Answer: Oda Lind", 0.95) if "Who directed" in task else sure_of_tromso(task),
        route,
        rewrite=" Oda Lind, raised",
        plan="Find first: the director\n1. Who directed Red Ferry?\n2. Where did #1 grow up?",
        focus=" The director is Oda Lind.\nMissing: Oda Lind raised",
    )
    return runtime_of(say, **options)


def last(events):
    return list(events)[-1].trace


def steps(trace):
    return [(it.skill, it.queries, [p.id for p in it.passages], it.answer) for it in trace.rounds]


@pytest.mark.parametrize("skill", ["rewrite", "decompose", "focus", "exit"])
def test_each_skill_runs_as_it_does_on_a_local_collection(skill):
    runtime, settings = observer([skill]), Settings(k=2, rounds=2, router="prompt")
    theirs = last(runtime.ask(RAISED, open_external(search), "skill", settings))
    assert steps(theirs) == steps(last(runtime.ask(RAISED, LIBRARY, "skill", settings)))
    assert theirs.rounds[1].routed == skill
    assert theirs.outcome == ("abstained" if skill == "exit" else "answered")
    assert (theirs.collection, theirs.settings.retriever) == ("", "external")


def test_a_fork_can_pin_what_a_search_returned():
    runtime, theirs = observer(), open_external(search)
    trace = last(runtime.ask(RAISED, theirs, "single", Settings(k=1)))
    assert theirs.passage("fees") is None
    theirs.search("Band C or Tromso", 5)
    fork = Fork(0, pin=(theirs.passage("fees"), theirs.passage("lind")))
    assert (trace.answer, last(runtime.fork(trace, fork, theirs, trace.settings)).answer) == (
        "no",
        "Tromso",
    )


def test_the_trained_router_runs_where_nothing_is_found():
    nothing = open_external(lambda query: [])
    trace = last(observer().ask(RAISED, nothing, "skill", Settings(router="trained")))
    assert trace.rounds[1].routing.router == "trained"


def test_the_manual_says_how_often_the_trained_router_chooses_alike():
    local = open_collection("starter")
    theirs = open_external(lambda query, k: local.search(query, k))
    router = shipped_calibrations()[SMOLLM2].card.trained_router

    def choice(question, collection):
        return router.first_choice(signals(question, local.search(question, 3), collection))

    asked = [each.question for each in starter.questions("test")]
    alike = intervals.share([choice(each, local) == choice(each, theirs) for each in asked])
    assert f"{alike} of" in (ROOT / "docs" / "your-pipeline.md").read_text("utf-8")


def study_with(writer=None, collection=LIBRARY, name="s", questions=QUESTIONS):
    runtime = observer(width=1).with_writer(writer)
    return run_study(runtime, name, questions, collection, ["single"], Settings())


def test_a_writer_that_dies_stops_the_study_and_nothing_is_written_twice():
    with serving(lambda _: DROP if len(server.seen) > 3 else completion("Answer: it")) as server:
        with pytest.raises(ExternalError, match=r"stopped after 5 questions.*connection failed"):
            study_with(Endpoint("big", server.url))
        assert (len(Study.open("s").finished()), len(server.seen)) == (3, 8)
        server.answer = lambda _: completion("Answer: it")
        study = study_with(Endpoint("big", server.url))
    assert (len(server.seen), study.errors()) == (8 + 9, {})
    assert [(it.id, it.writer) for it in study.traces("single")] == [
        (it.id, "big") for it in QUESTIONS
    ]


def test_questions_that_always_fail_do_not_hold_up_the_rest():
    def find(body):
        is_refused = any(it.question == body["query"] for it in QUESTIONS[:5])
        return Response("no", 400) if is_refused else search(body["query"], body["k"])

    with serving(find) as server:
        for finished in (0, 7):
            with pytest.raises(ExternalError, match="answered 400"):
                study_with(collection=open_external(server.url))
            assert len(Study.open("s").finished()) == finished


def test_generations_and_studies_are_keyed_by_the_writer_and_the_retriever():
    def answer(name, writer=None):
        return study_with(writer, name=name, questions=QUESTIONS[:1]).trace("q1", "single").answer

    with serving(lambda body: completion(f"Answer: {body['model']}{body.get('seed', '')}")) as it:
        big, small = Endpoint("big", it.url), Endpoint("small", it.url)
        assert [answer("a"), answer("b", big), answer("c", small)] == ["no", "big", "small"]
        assert answer("d", Endpoint("big", it.url, {"seed": 7})) == "big7"
        assert (answer("e", big), answer("f"), len(it.seen)) == ("big", "no", 3)
        with pytest.raises(SkillRagError, match="writer was big, now small"):
            answer("b", small)
    setup = Study.open("b").setup
    setup.check_pipeline(LIBRARY, observer().with_writer(big).model)
    with pytest.raises(SkillRagError, match=f"with --writer big --writer-url {it.url}"):
        setup.check_pipeline(LIBRARY, observer().model)
    study_with(collection=open_external(search))
    with pytest.raises(SkillRagError, match=r"retriever source was tests\.servers:search, now"):
        study_with(collection=open_external(LIBRARY))


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(Runtime, "load", lambda *_: observer())
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)
    row = {"id": "q", "question": RAISED, "answers": ["Tromso"], "support": ["raised in Tromso"]}
    (tmp_path / "q.jsonl").write_text(json.dumps(row))

    def run(line):
        code = main([*line.split(), "--json"])
        printed = capsys.readouterr()
        assert "hush" not in printed.out + printed.err
        return printed.err if code else json.loads(printed.out)

    return run


def test_the_commands_run_on_both_and_no_key_is_kept(command, monkeypatch, home):
    monkeypatch.setenv("SKILLRAG_WRITER_KEY", "hush-1")
    monkeypatch.setenv("SKILLRAG_RETRIEVER_KEY", "hush-2")
    with (
        serving(lambda body: search(body["query"], body["k"])) as retriever,
        serving(lambda _: completion("Answer: Bergen")) as writer,
    ):
        theirs = f"--retriever {retriever.url}?token=hush-3"
        both = f"{theirs} --writer big --writer-url {writer.url}?token=hush-4"
        assert command(f"search Tromso {theirs}")[0]["id"] == "lind"
        assert command(f"recall q.jsonl {theirs}")["recall"] == 0
        assert command(f"ask Where? {both}")["writer"] == "big"
        assert command(f"study q.jsonl --name s {both}")["questions"] == 1
    assert {(it["key"], it["path"]) for it in writer.seen} == {
        ("Bearer hush-1", "/v1/chat/completions?token=hush-4")
    }
    assert Study.open("s").questions()[0].support == ("lind",)
    assert command("causes s")["wrong"] == 1
    assert command("report s")
    assert not [it for it in home.rglob("*") if it.is_file() and b"hush" in it.read_bytes()]


def test_what_a_study_names_is_never_opened(command, tmp_path):
    (tmp_path / "once.py").write_text("def find(query):\n    return ['Raised in Tromso.']")
    assert command("study q.jsonl --name s --retriever once:find")["questions"] == 1
    del sys.modules["once"]
    assert all(isinstance(command(it), dict) for it in ("causes s", "report s", "compare s s"))
    assert "retriever source was once:find" in command("study q.jsonl --name s")
    assert "once" not in sys.modules


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("ask Where? --writer big", "needs a model's name and an address"),
        ("ask Where? --writer big --writer-url localhost:1", "must look like http"),
        ("ask Where? --retriever tests.servers:search --collection docs", "omit --collection"),
        ("ask Where? --retriever tests.servers:search --where a=b", "Filter inside your own"),
        ("calibrate --retriever tests.servers:search", "needs a built-in retriever"),
    ],
)
def test_flags_that_do_not_go_together_are_refused(command, line, why):
    assert why in command(line)
