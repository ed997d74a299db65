"""Whatever can be done with a recorded run can be done with a live one."""

import json
import re
from dataclasses import replace

import pytest
from selectolax.lexbor import LexborHTMLParser

from skillrag.loop.methods import METHODS
from skillrag.loop.runtime import Runtime
from skillrag.settings import Settings
from skillrag.trace import trace_from_json
from skillrag.ui.server.published import Published
from skillrag.ui.shared.recordings import open_recording
from tests.scripted import ScriptedModel, knows, script
from tests.ui.visitor import Visitor

QUESTION = "Where did the director of Perfect Blue go to college?"


def calibrated(*_):
    """It passes for the starter's model, and so has its prober, trained router and map."""
    failures = open_recording("starter").map.failures
    failure = min(failures, key=lambda each: each.round.confidence)

    class Lookalike(ScriptedModel):
        def _reply(self, request):
            return replace(super()._reply(request), states=failure.round.states)

    replies = {"rewrite": "Kon university", "focus": "It.\nMissing: Kon university"}
    model = Lookalike(script(knows("never said", ""), ["focus"], plan="1. Who?", **replies))
    model.info = failure.trace.fingerprint.model
    return Runtime(model, "")


def shown(updates, part="columns"):
    """The last value that this part of the page was given."""
    updates = json.loads(updates)
    assert [update["error"] for update in updates if "error" in update] == []
    values = [update.get(part) for update in updates]
    return [each for each in values if each and each != {"__type__": "update"}][-1]


def keys(updates):
    page = LexborHTMLParser("".join(shown(updates)))
    assert [node.text() for node in page.css("[role=alert]")] == []
    columns = [node.attributes for node in page.css("article")]
    assert {column["data-state"] for column in columns} == {"finished"}
    return [column["data-key"] for column in columns]


def ask_and_inspect(visitor, question=QUESTION, **values):
    *_, answered = visitor.ask(question, **values)
    assert 'data-state="finished"' in answered
    visitor.do("inspect", "click")
    (opened,) = visitor.events("inspect", "click")[0]["outputs"]
    assert f'"changed_state_ids":[{opened}]' in "".join(visitor.heard[-2:])
    (event,) = [it for it in visitor.events(None, "change") if it["targets"][0][0] == opened]
    return json.dumps(list(visitor.stream(event)))


def exported(visitor, format_):
    return shown(visitor.send("columns", action="export", format=format_), "fork")["text"]


@pytest.mark.parametrize("public", [False, True])
def test_routed_runs_are_inspected_forked_twice_exported_and_linked(serve, home, public):
    url, _ = serve(calibrated, Published([], Settings()) if public else None)
    for router in ("prompt", "trained"):
        visitor = Visitor(url)
        updates = ask_and_inspect(visitor, Router=router)
        assert "nearest recorded failures" in shown(updates)[0]
        (column,) = keys(updates)
        for form in ({"query": "Kon's university"}, {"skill": "rewrite"}):
            at = {"column": column, "round": 2}
            assert "<form" in shown(visitor.send("fork", action="offer_fork", **at), "fork")["html"]
            updates = visitor.send("fork", action="fork", form=form, **at)
            column = keys(updates)[1]
        assert all(each["path"] for each in shown(updates, "trajectory-map")["paths"])

        text = exported(visitor, "json")
        traces = [trace_from_json(json.dumps(each)) for each in json.loads(text)]
        assert [bool(trace.fork) for trace in traces] == [True, True, False]
        assert traces[2].rounds[1].routing.router == router
        assert exported(visitor, "html").count("<polyline") >= 3

        link = LexborHTMLParser(shown(updates, "trajectory-head")).css_first("[data-link]")
        if public:
            assert link is None and not (home / "runs.sqlite").exists()
        else:
            other = Visitor(url)
            other.http.params = link.attributes["data-link"]
            reopened = keys(other.do(None, "load"))
            assert exported(other, "json") == text
            fork = {"column": reopened[1], "round": 1, "form": {"skill": "exit"}}
            assert len(keys(other.send("fork", action="fork", **fork))) == 4


def test_every_method_is_inspected_forked_and_run_again(serve):
    visitor = Visitor(serve(calibrated)[0])
    for method in METHODS:
        (column,) = keys(ask_and_inspect(visitor, Method=method))
        for index, form in enumerate([{"threshold": 0.99}, {"query": "Satoshi Kon"}]):
            at = {"column": column, "round": index}
            visitor.send("fork", action="fork", form=form, **at)
        assert len(keys(visitor.send("columns", action="run_live", column=column))) == 4


def test_a_live_run_of_a_recorded_question_stands_beside_the_recording(serve):
    url, recorded = serve(calibrated)[0], open_recording("starter").map.failures[0].trace
    visitor, other = Visitor(url), Visitor(url)
    assert "known answer" in shown(ask_and_inspect(visitor, recorded.question), "trajectory-head")
    head = shown(visitor.send("columns", action="show", run="probing"), "trajectory-head")
    other.http.params = LexborHTMLParser(head).css_first("[data-link]").attributes["data-link"]
    assert other.http.params["question"] == recorded.id
    assert re.findall(r">(Live|Recorded)<", "".join(shown(other.do(None, "load")))) == [
        "Live",
        "Recorded",
    ]
