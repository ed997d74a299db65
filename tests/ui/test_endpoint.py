import json

import httpx
import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError

from skillrag.settings import Settings
from skillrag.trace import trace_from_json
from skillrag.ui.server.published import Published
from tests.scripted import knows, runtime_of, script
from tests.ui.visitor import until

QUESTION = "Who directed Perfect Blue?"
SAY = script(knows("Satoshi Kon", "Satoshi Kon"))


def client_of(url, **options):
    return Client(url, verbose=False, analytics_enabled=False, **options)


def test_ask_streams_a_run_and_is_the_only_endpoint(serve):
    url, _ = serve(lambda *_: runtime_of(SAY, pause=0.02))
    client = client_of(url)
    offered = client.view_api(return_format="dict")
    assert (list(offered["named_endpoints"]), offered["unnamed_endpoints"]) == (["/ask"], {})

    *before, last = client.submit(QUESTION, api_name="/ask")
    trace = trace_from_json(json.dumps(last["trace"]))
    assert (trace.answer, trace.outcome, len(trace.rounds)) == ("Satoshi Kon", "answered", 2)
    assert [each["answer"] for each in last["rounds"]] == ["no", "Satoshi Kon"]
    assert {update["trace"] for update in before} == {None}
    assert any(len(update["rounds"]) == 1 and update["writing"] for update in before)

    single = client.predict(QUESTION, method="single", settings={"k": 1}, api_name="/ask")
    assert [len(each["passages"]) for each in single["trace"]["rounds"]] == [1]

    call = httpx.post(f"{url}gradio_api/call/ask", json={"data": [QUESTION, "starter", "none", {}]})
    events = httpx.get(f"{url}gradio_api/call/ask/{call.json()['event_id']}").text
    (plain,) = json.loads(events.partition("event: complete\ndata: ")[2])
    assert plain["trace"]["method"] == "none"


def test_a_bad_call_is_refused_by_name_and_a_cancelled_one_frees_the_model(serve, tmp_path):
    runtime = runtime_of(script(lambda _: "slow " * 20_000), pause=0.003)
    url, service = serve(lambda *_: runtime, Published([], Settings()))
    client = client_of(url)
    for arguments, refusal in [
        ({"question": " "}, "The question is blank"),
        ({"question": ["?"]}, "must be text"),
        ({"collection": "../x"}, "Unknown collection"),
        ({"method": "magic"}, "Unknown method"),
        ({"settings": "paper"}, "must be an object"),
        ({"settings": {"model": "mine"}}, "Unknown setting 'model'"),
        ({"settings": {"threshold": "high"}}, "threshold must be a number"),
        ({"settings": {"k": 10}}, "k is at most 5"),
        ({"settings": {"encoder": str(tmp_path)}}, "encoder cannot be changed"),
        ({"method": "single", "settings": {"files": ["absent.txt"]}}, "no file named"),
    ]:
        with pytest.raises(AppError, match=refusal):
            client.predict(**{"question": QUESTION} | arguments, api_name="/ask")

    job = client.submit(QUESTION, api_name="/ask")
    until(lambda: any(update["writing"] for update in job.outputs()))
    job.cancel()
    until(lambda: all(it.ended for it in runtime.model.jobs if it.urgent) and not service.queue, 20)


def test_a_password_guards_the_endpoint(serve):
    url, _ = serve(lambda *_: runtime_of(SAY), password="sésame")
    for credentials in (None, ("me", "sesame")):
        with pytest.raises(ValueError, match=r"credentials|Could not login"):
            client_of(url, auth=credentials)
    for route in ("queue/join", "call/ask", "upload"):
        assert httpx.post(f"{url}gradio_api/{route}", json={"data": []}).status_code == 401
    assert "Quillfeather" not in httpx.get(url).text
    answered = client_of(url, auth=("me", "sésame")).predict(QUESTION, api_name="/ask")
    assert answered["trace"]["answer"] == "Satoshi Kon"
