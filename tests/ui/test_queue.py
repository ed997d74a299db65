"""Many people, one model. `measure_load.py` has the timings."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from threading import Event, get_ident

import pytest
from playwright.sync_api import expect

from skillrag.corpus.store import open_collection
from skillrag.errors import SkillRagError
from skillrag.settings import Settings
from skillrag.study.running import run_study
from skillrag.trace import Question
from skillrag.ui.server import queue
from skillrag.ui.server.model_service import ModelService
from skillrag.ui.server.published import Published
from tests.scripted import ScriptedModel, runtime_of, script
from tests.ui.visitor import Visitor, until


def echo(task):
    question = task.rpartition("Question: ")[2]
    return "slow " * 20_000 if "slowly" in question else (f"Answer: {question}", 0.99)


def test_twenty_visitors_browse_while_five_wait_their_turn(serve, monkeypatch):
    go, step = Event(), ScriptedModel.step
    url, service = serve(lambda *_: runtime_of(script(echo)), Published([], Settings()))
    until(lambda: not service.progress)
    monkeypatch.setattr(ScriptedModel, "step", lambda model: go.wait(0.01) and step(model))
    monkeypatch.setattr(queue, "LENGTH", 5)
    visitors = [Visitor(url) for _ in range(20)]

    with ThreadPoolExecutor(20) as threads:
        try:
            runs = []
            for n, visitor in enumerate(visitors[:5]):
                runs.append(threads.submit(list, visitor.ask(f"Riddle {n}?")))
                until(lambda: len(service.queue) == len(runs))
            for place, visitor in enumerate(visitors[2:5], 1):
                until(lambda: f"number {place} in the queue" in "".join(visitor.heard))  # noqa: B023
            views = threads.map(lambda it: it.view("atlas", study="starter"), visitors[5:])
            assert all(view["map"]["x"] for view in views)
            assert "The queue is full, with 5" in list(visitors[5].ask("One more?"))[-1]
            assert not any(run.done() for run in runs)
        finally:
            go.set()

    for n, visitor in enumerate(visitors):
        assert set(re.findall(r"Riddle (\d)", "".join(visitor.heard))) == set(str(n) * (n < 5))
    for n, run in enumerate(runs):
        assert 'data-outcome="answered"' in run.result()[-1]
        places = [int(it) for it in re.findall(r"number (\d) in", "".join(run.result()))]
        assert places == sorted(places, reverse=True) and bool(places) == (n >= 2)
    assert len(service.queue) == 0


def test_a_closed_tab_frees_the_model_and_its_place_in_the_queue(serve, new_page):
    runtime = runtime_of(script(echo), pause=0.003)
    url, service = serve(lambda *_: runtime, Published([], Settings()))
    page, others = new_page(url), [Visitor(url).ask(f"Answer slowly, {n}") for n in range(3)]
    page.locator("#question input").fill("Answer slowly, page")
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(page.locator(".sr-streaming")).to_contain_text("slow slow")
    second, third, fourth = others
    assert any("slow slow" in frame for frame in second)
    assert "number 1 in the queue" in next(third)
    assert "number 2 in the queue" in next(fourth)

    third.close()
    assert any("number 1 in the queue" in frame for frame in fourth)
    page.close()
    assert any("slow slow" in frame for frame in fourth)
    live = [job for job in runtime.model.jobs if job.urgent]
    until(lambda: [job.cancelled for job in live] == [True, False, False], 20)
    second.close()
    fourth.close()
    until(lambda: all(job.cancelled for job in live) and not service.queue, 20)


def test_a_live_question_goes_ahead_of_a_study(serve, small_runtime):
    url, service = serve(lambda *_: small_runtime)
    # As many as fill the model several times over: in line behind them, the question would be last.
    count = 4 * small_runtime.model.width
    questions = [Question(f"q{n}", f"Who made kettle {n}?") for n in range(count)]

    def work(runtime, report, stopped):
        starter = open_collection("starter")
        run_study(runtime, "long", questions, starter, ["wide"], Settings(), False, report, stopped)

    study = service.start_study("long", work)
    try:
        until(lambda: study.progress.unit == "question")
        *_, answered = Visitor(url).ask("Who directed Perfect Blue?", Method="single")
        assert 'data-state="finished"' in answered
        assert (study.progress.done, study.problem) == (0, None)
    finally:
        service.stop_study()
        assert study.wait(60)


def test_live_runs_are_all_stepped_on_one_thread():
    service, threads = ModelService(), []

    def steps():
        try:
            while True:
                threads.append(get_ident())
                yield "event"
        finally:
            threads.append(get_ident())

    def follow(_):
        with closing(service.follow(steps(), lambda: True)) as events:
            return list(islice(events, 3))

    with ThreadPoolExecutor(4) as visitors:
        assert list(visitors.map(follow, range(4))) == [["event"] * 3] * 4
    until(lambda: len(threads) == 16)
    assert len(set(threads)) == 1


def test_a_run_that_outlasts_the_limit_is_stopped(serve, monkeypatch):
    monkeypatch.setattr(Published, "run_seconds", 1)
    url, _ = serve(lambda *_: runtime_of(script(echo), pause=0.003), Published([], Settings()))
    assert "a run is stopped after 1 seconds" in list(Visitor(url).ask("Answer slowly"))[-1]


def test_one_who_stops_asking_for_their_place_is_passed_over(monkeypatch):
    now, runs = [0.0], queue.RunQueue()
    monkeypatch.setattr(queue, "monotonic", lambda: now[0])
    monkeypatch.setattr(queue, "LENGTH", 2)
    with runs.joined(), runs.joined() as ahead:
        assert ahead() == 1
        with pytest.raises(SkillRagError, match="queue is full"), runs.joined():
            pass
        now[0] += 60
        assert ahead() == 0
    assert len(runs) == 0
