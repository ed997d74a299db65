"""A program written against a release still runs.

Each file in `interfaces/` was recorded from its release and is never edited. It holds every option
of every command, a session of commands with the JSON fields that each gave, the Python names, and
the fields of `/ask`. A JSON field that an earlier file holds is left out.
"""

import inspect
import json
import re
import shlex
import zlib
from dataclasses import fields
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace

import gradio as gr
import httpx
import pytest
from gradio_client import Client

import skillrag
from skillrag.cli import main
from skillrag.cli.commands import parser
from skillrag.datasets import starter
from skillrag.loop.prompts import v2
from skillrag.model.download import Size
from tests import logs
from tests.drafting import drafting, kettle_manual
from tests.scripted import ScriptedModel
from tests.ui.visitor import free_port, until

INTERFACES = sorted((Path(__file__).parent / "interfaces").glob("*.json"))
# The keys of these objects come from the data, and are no part of the interface.
KEYED_BY_DATA = (
    "causes", "classes", "confusion", "still_wrong", "errors", "unavailable", "planted_by_model",
    "sources",
)  # fmt: skip
# The members of these are alike, so their names are kept, and their fields only once.
ALIKE = re.compile(
    r"\.(methods|differences|intervals|gate|gate_curves|separability|paper|rows|unseen)$"
)
QUESTION = "Who directed Perfect Blue?"
FILES = {
    "docs/fees.md": "# Tariff\n\nLate books cost nine crowns.\n\n# Hours\n\nDoors open at ten.",
    "docs/old.txt": "The annex is closed.",
    "docs/photo.xyz": "\0",
    "rooms.jsonl": '{"id": "room", "title": "Rooms", "text": "The reading room seats forty."}',
    "questions.jsonl": '{"id": "a", "question": "How many does the reading room seat?", '
    '"answers": ["forty"], "support": ["room"]}',
    "predictions.jsonl": '{"prediction": "Oda Lind", "answers": ["Lind"]}',
}


@pytest.fixture(params=INTERFACES, ids=lambda path: path.stem)
def released(request):
    return json.loads(request.param.read_text())


@pytest.fixture(autouse=True)
def machine(monkeypatch, tmp_path, toys):
    """A folder of files to work in, and a scripted model that knows every other answer."""
    questions = starter.questions("train") + starter.questions("test")
    known = {each.question: each.answers[0] for each in questions[::2] if each.answers}

    def say(request):
        if "kettle K" in request.messages[-1].content:
            return drafting()(request)
        if request.messages[-1].content == v2.PROMPTS.check:
            return 0.2 if "zzz" in request.messages[-2].content else 0.9
        if request.options:
            return request.options[0].strip()
        if request.opening == "Name:":
            return f" way {zlib.crc32(repr(request).encode())}\n"
        answer = known.get(request.messages[-1].content.rpartition("Question: ")[2])
        return (f"Answer: {answer}", 0.9) if answer else ("Answer: zzz", 0.2)

    def load(*_):
        choice = SimpleNamespace(reason="It is scripted.", device="cpu")
        return SimpleNamespace(engine=ScriptedModel(say), choice=choice, notices=())

    monkeypatch.setattr("skillrag.model.loading.load", load)
    monkeypatch.setattr("skillrag.model.download.size_of", lambda _: Size(1e9, 1e9))
    monkeypatch.chdir(tmp_path)
    Path("docs").mkdir()
    for name, text in FILES.items():
        Path(name).write_text(text)
    kettle_manual(tmp_path)
    logs.written(tmp_path, [it | {"id": f"{it['id']}{n}"} for n in range(3) for it in logs.ROWS])


def fields_of(value, path=""):
    """Every path into a JSON value, such as `.rounds[].answer`, and each with its type."""
    if isinstance(value, dict):
        by_data = path.removesuffix(".*").endswith(KEYED_BY_DATA) and ".causes." not in path
        shared = by_data or ALIKE.search(path)
        inner = [(f"{path}.{'*' if shared else key}", each) for key, each in value.items()]
        inner += [(f"{path}.{key}", None) for key in value if not by_data]
    elif isinstance(value, list):
        inner = [(f"{path}[]", each) for each in value]
    else:
        kind = {bool: "boolean", int: "number", float: "number", str: "text"}.get(type(value))
        return {path, f"{path}: {kind}"} if kind else {path}
    return {path}.union(*(fields_of(each, name) for name, each in inner))


def options_of(command):
    """By flag or position: how many values it takes, whether it is needed, and its choices."""
    positional = [action for action in command._actions if not action.option_strings]
    return {
        name: {"values": action.nargs, "required": action.required, "choices": action.choices}
        for action in command._actions
        for name in action.option_strings or [f"argument {positional.index(action) + 1}"]
    }


def commands():
    return parser()._subparsers._group_actions[0].choices


def run_line(line, capsys):
    capsys.readouterr()
    assert main([*shlex.split(line), "--json"]) == 0, f"{line}: {capsys.readouterr().err}"
    return fields_of(json.loads(capsys.readouterr().out))


def ask_over_http(line, monkeypatch):
    """Runs `serve`, and calls it in the place where it would wait for Ctrl+C."""
    port, found = free_port(), set()
    url = f"http://127.0.0.1:{port}/"

    def answers():
        data = {"data": [QUESTION, "starter", "skill", {}]}
        call = httpx.post(f"{url}gradio_api/call/ask", json=data).json()
        return "event: complete" in httpx.get(f"{url}gradio_api/call/ask/{call['event_id']}").text

    def call(page):
        try:
            until(answers)
            client = Client(url, verbose=False, analytics_enabled=False)
            named = {"collection": "starter", "method": "skill", "settings": {"k": 2}}
            for update in client.submit(question=QUESTION, **named, api_name="/ask"):
                found.update(fields_of(update))
            assert client.predict(QUESTION, api_name="/ask")["trace"]["question"] == QUESTION
        finally:
            page.close()

    monkeypatch.setattr(gr.Blocks, "block_thread", call)
    monkeypatch.setattr("webbrowser.open", lambda *_: True)
    assert main([*shlex.split(line), "--port", str(port)]) == 0
    return found


def signature_of(name):
    parameters = inspect.signature(attrgetter(name)(skillrag)).parameters
    return {it.name: [it.kind.name, it.default is it.empty] for it in parameters.values()}


def test_every_option_is_still_taken_and_no_new_one_is_required(released):
    for command, options in released["options"].items():
        today = options_of(commands()[command])
        assert set(options) - set(today) == set(), command
        for name, now in today.items():
            then = options.get(name, now | {"required": False})
            assert now["values"] == then["values"], (command, name)
            assert now["required"] <= then["required"], (command, name)
            assert not now["choices"] or set(then["choices"]) <= set(now["choices"]), name


def test_a_session_of_commands_gives_every_field(released, capsys):
    for line, expected in released["session"].items():
        assert sorted(set(expected) - run_line(line, capsys)) == [], line


def test_commands_that_need_a_network_or_real_weights_still_parse(released):
    for line in released["parsed"]:
        words = shlex.split(line)
        assert parser().parse_args(words).run.__name__ == words[0]


def test_the_recorded_lines_use_every_flag(released):
    lines = [
        shlex.split(it) for it in (*released["session"], *released["parsed"], released["serve"])
    ]
    for command, options in released["options"].items():
        used = {word for words in lines if words[0] == command for word in words}
        flags = {name for name in options if name.startswith("-")}
        assert flags - used <= {"-h", "--help", "--json", "--port"}, command


def test_the_served_app_answers_ask_with_every_field(released, monkeypatch):
    assert sorted(set(released["ask"]) - ask_over_http(released["serve"], monkeypatch)) == []


def test_the_python_names_take_the_same_arguments(released):
    assert set(released["names"]) <= set(skillrag.__all__)
    for name, then in released["signatures"].items():
        now = signature_of(name)
        assert {key: now.get(key) for key in then} == then, name
        assert not any(required for key, (_, required) in now.items() if key not in then), name
    assert set(released["trace"]) <= {field.name for field in fields(skillrag.Trace)}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_python_program_runs(released):
    assert skillrag.index("docs", Path("rooms.jsonl"), name="library") > 2
    rag = skillrag.SkillRag("scripted", precision="full")
    settings = skillrag.Settings(**released["settings"])
    trace = rag.ask("Late books?", collection="library", method="single", settings=settings)
    assert isinstance(trace, skillrag.Trace)
    assert trace.settings == settings
    assert "nine crowns" in trace.rounds[0].passages[0].text
    paper = rag.ask(QUESTION, settings=skillrag.Settings.preset("paper")).to_dict()
    assert (paper["collection"], paper["method"], paper["settings"]["k"]) == ("starter", "skill", 5)
    with pytest.raises(skillrag.SkillRagError, match="absent"):
        rag.ask(QUESTION, collection="absent")
