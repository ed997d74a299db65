"""An endpoint writes, and the scripted model observes."""

import traceback

import pytest

from skillrag.errors import ExternalError, SkillRagError
from skillrag.loop.driver import stream
from skillrag.loop.prompts.v1 import PROMPTS
from skillrag.loop.warm_up import warm_up
from skillrag.model.endpoint import Endpoint
from skillrag.model.requests import Request
from skillrag.settings import Settings
from skillrag.trace import Fork, Message
from tests.scripted import LIBRARY, runtime_of, script
from tests.servers import DROP, HALF, HANG, Response, completion, in_turn, serving

ASKED = PROMPTS.answer("What does band C cost?", [], ())
ENDING = Request(ASKED.messages, "It costs nine.\nAnswer:", 20, r"\w.*\n")
REWRITE = PROMPTS.rewrite("What does it cost?")
SOON = {"retry-after-ms": "1"}


def written(request, *answers, **options):
    with serving(in_turn(*answers)) as server:
        return Endpoint("big", server.url, **options).write(request), server.seen


@pytest.mark.parametrize(
    ("request_", "said", "text"),
    [
        (ASKED, "Nine.\nAnswer: nine\nAnything else?", "Nine.\nAnswer: nine\n"),
        (ASKED, "<think>Answer: ten\n</think>\n\nAnswer: nine", "Answer: nine"),
        (ASKED, None, ""),
        (REWRITE, "Formal terms: tariff, fee", " tariff, fee"),
        (REWRITE, "Sure!\n**Formal terms:** tariff", " tariff"),
        (REWRITE, "tariff", " tariff"),
        (ENDING, "nine", " nine"),
        (ENDING, "It costs nine.\nAnswer: nine", " nine"),
        (ENDING, "So it is nine. Answer: nine", " nine"),
        (PROMPTS.answer("Cost?", [], ["It is nine."]), "Answer: nine", "\nAnswer: nine"),
    ],
)
def test_a_reply_continues_the_opening_and_ends_at_the_stop(request_, said, text):
    assert written(request_, completion(said))[0] == text


def test_an_opening_is_sent_unless_the_examples_teach_it():
    _, (taught,) = written(REWRITE, completion("fee"))
    assert [it["content"] for it in taught["messages"]] == [it.content for it in REWRITE.messages]
    _, (asked,) = written(ENDING, completion("nine"))
    assert asked["messages"][-2] == {"role": "assistant", "content": ENDING.opening}


def test_options_add_and_remove_fields_and_no_other_key_is_sent(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant for another server")
    _, (usual,) = written(ASKED, completion("x"))
    _, (changed,) = written(ASKED, completion("x"), options={"temperature": None, "seed": 1})
    assert (usual["model"], usual["temperature"], usual["key"]) == ("big", 0, "Bearer none")
    assert set(usual) ^ set(changed) == {"temperature", "seed"}


def test_a_cut_off_reply_never_gives_half_an_answer():
    assert written(ASKED, completion("It is late.\nAnswer: 9 Ma", "length"))[0] == "It is late.\n"
    assert written(ASKED, completion("and on " * 50, "length"))[0].startswith("and on and on")
    for said in ("Answer: 9 Ma", "<think>Let me see. ", None):
        with pytest.raises(ExternalError, match=r"cut off.*--writer-options"):
            written(ASKED, completion(said, "length"))


def test_passing_faults_are_tried_again():
    faults = [HALF, Response("slow down", 429, SOON), Response("", 503, SOON)]
    text, seen = written(ASKED, *faults, completion("Answer: nine"))
    assert (text, len(seen)) == ("Answer: nine", 4)


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        (Response({"error": "hush is wrong"}, 401), r"401.*\*\*\* is wrong.*SKILLRAG_WRITER_KEY"),
        (Response("slow down", 429), "429: slow down"),
        (Response("<p>Welcome"), "not a chat completion"),
        ({"choices": []}, "not a chat completion"),
        (completion("Ans", "content_filter"), "content filter"),
        (DROP, "connection failed"),
        (HANG, "did not answer in time"),
    ],
)
def test_a_failure_names_its_cause_and_never_the_key(answer, why, monkeypatch):
    monkeypatch.setenv("SKILLRAG_WRITER_KEY", "hush")
    monkeypatch.setattr("skillrag.model.endpoint.RETRIES", 0)
    with pytest.raises(ExternalError, match=why) as raised:
        written(ASKED, answer, timeout=0.2 if answer is HANG else 60)
    assert "hush" not in "".join(traceback.format_exception(raised.value))


def test_the_endpoint_writes_and_the_observer_gates_and_routes():
    def write(body):
        task = body["messages"][-1]["content"]
        if "Formal terms" in body["messages"][1]["content"]:
            return completion("Formal terms: tariff")
        return completion("Answer: nine" if "nine crowns" in task else "Answer: ten")

    routing = script(lambda _: "Answer: the observer's own", route=["rewrite"])

    def observe(request):
        if request.forced is None:
            return routing(request)
        return "ignored", 0.95 if "nine" in request.forced else 0.3

    local = runtime_of(observe)
    with serving(write) as server:
        runtime = local.with_writer(Endpoint("big", server.url))
        list(stream(runtime.model, warm_up(PROMPTS)))
        assert server.seen == []
        settings = Settings(router="prompt")
        trace = list(runtime.ask("What is the ferry fare?", LIBRARY, "skill", settings))[-1].trace
        fork = list(runtime.fork(trace, Fork(1, query="tariff"), LIBRARY, settings))[-1].trace
    assert (trace.writer, trace.model, trace.outcome) == ("big", "scripted", "answered")
    assert [it.answer for it in trace.rounds] == ["ten", "ten", "nine"]
    assert trace.rounds[2].queries == ("tariff",)
    assert all(it.states is not None for it in trace.rounds)
    assert (fork.writer, fork.answer) == ("big", "nine")
    # Three attempts and the rewrite, then the fork's attempt: the diagnosis was not sent.
    assert len(server.seen) == 5
    with pytest.raises(SkillRagError, match="written by big"):
        local.fork(trace, Fork(1, query="tariff"), LIBRARY, settings)


def test_stopping_a_run_does_not_wait_for_the_endpoint():
    def program():
        yield Request((Message("user", "Hello?"),))

    local = runtime_of(lambda _: "")
    with serving(in_turn(HANG)) as server:
        events = stream(local.with_writer(Endpoint("big", server.url)).model, program())
        while not server.seen:
            next(events)
        events.close()
    assert local.model.requests == []
