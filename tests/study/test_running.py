import itertools
import multiprocessing
import os
import resource
import signal
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pytest
from filelock import FileLock

from skillrag.analysis.report import study_report
from skillrag.analysis.routing import study_routing
from skillrag.errors import SkillRagError
from skillrag.loop.methods import METHODS
from skillrag.settings import Settings
from skillrag.study.router_choices import CHOICES_NOTE
from skillrag.study.running import run_study
from skillrag.study.store import Study, study_path
from skillrag.trace import Question
from tests.scripted import LIBRARY, knows, runtime_of, script

QUESTIONS = [
    Question(
        f"q{n}", f"Where did director {n}x of Red Ferry grow up?", ("Tromso",), ("film", "lind")
    )
    for n in range(8)
]
SAY = script(knows("Tromso", "Tromso"), ["focus"], focus="x\nMissing: Oda Lind")
EVERYTHING = [(question.id, "skill") for question in QUESTIONS]


def study(say=SAY, name="s", methods=("skill",), questions=QUESTIONS, tries=False, **settings):
    runtime = runtime_of(say, width=3)
    stored = run_study(runtime, name, questions, LIBRARY, methods, Settings(**settings), tries)
    return stored, runtime.model.requests


def test_methods_share_their_first_rounds_and_a_second_run_asks_nothing():
    stored, requests = study(methods=METHODS)
    assert len(stored.finished()) == len(METHODS) * len(QUESTIONS)
    assert len(requests) == len(set(requests))
    assert stored.trace("q0", "skill", states=True).rounds[0].states.shape == (2, 16)
    assert study(methods=METHODS)[1] == []


def test_another_threshold_replays_the_stored_generations():
    study()
    lenient, requests = study(name="lenient", threshold=0.1)
    assert requests == []
    assert {len(trace.rounds) for trace in lenient.traces("skill")} == {1}


def test_other_settings_are_refused_by_name():
    study(questions=QUESTIONS[:2])
    with pytest.raises(SkillRagError, match="k was 3, now 2; rounds was 3, now 1"):
        study(k=2, rounds=1)
    with pytest.raises(SkillRagError, match="question 1 has changed"):
        study(questions=QUESTIONS[1:])
    assert study()[0].finished() == EVERYTHING


def test_a_failed_question_is_recorded_and_alone_runs_again():
    def flaky(request):
        if "3x" in request.messages[-1].content:
            raise RuntimeError("boom")
        return SAY(request)

    stored, _ = study(flaky)
    assert stored.errors() == {"q3": "RuntimeError: boom"}
    stored, requests = study()
    assert (stored.errors(), stored.finished()) == ({}, EVERYTHING)
    assert all("3x" in repr(request) for request in requests)


def _killed_at_the_sixth_question():
    def say(request):
        if "5x" in repr(request) and request.options:
            os.kill(os.getpid(), signal.SIGKILL)
        return SAY(request)

    study(say)


def _on_a_small_disk():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (44_000, 44_000))
    with pytest.raises(SkillRagError, match="check the free space"):
        study()


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(
    ("mishap", "status"), [(_killed_at_the_sixth_question, -signal.SIGKILL), (_on_a_small_disk, 0)]
)
def test_after_a_mishap_nothing_finished_is_lost_or_run_twice(mishap, status):
    process = multiprocessing.get_context("fork").Process(target=mishap)
    process.start()
    process.join(60)
    assert process.exitcode == status
    kept = list(Study.open("s").traces("skill"))
    assert 0 < len(kept) < len(QUESTIONS)
    stored, requests = study()
    assert stored.finished() == EVERYTHING
    assert not any(trace.question in repr(requests) for trace in kept)


def test_a_study_can_be_read_but_not_run_again_while_it_runs():
    counts = []

    def watching(request):
        counts.append(len(Study.open("s").finished()))
        return SAY(request)

    study(watching)
    assert {0, 3, 6} <= set(counts)
    with (
        FileLock(study_path("s").with_suffix(".lock")),
        pytest.raises(SkillRagError, match="running"),
    ):
        study()


def test_a_newer_or_damaged_study_is_named():
    study(questions=QUESTIONS[:1])
    with closing(sqlite3.connect(study_path("s"))) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(SkillRagError, match="format 99"):
        Study.open("s").finished()
    study_path("s").write_bytes(b"rubbish" * 1000)
    with pytest.raises(SkillRagError, match="damaged"):
        Study.open("s").finished()


@pytest.mark.parametrize("name", ["starter", "../up", ""])
def test_a_bad_name_is_refused(name):
    with pytest.raises(SkillRagError, match="name"):
        study(name=name)


def test_the_report_counts_what_happened():
    def attempt(task):
        if "moon" in task:
            return "Answer: cheese", 0.99
        return knows("Tromso", "in Tromso")(task)

    questions = [
        *QUESTIONS[:3],
        Question("wrong", "What is the moon?", ("rock",)),
        Question("none", "Who owns ferry 100?", kind="unanswerable"),
        Question("open", "Any moon?"),
    ]

    def say(request):
        if request.options and "owns" in repr(request):
            return "exit"
        return script(attempt, ["focus"], focus="x\nMissing: Oda Lind")(request)

    stored, _ = study(say, methods=("single", "skill"), questions=questions, tries=True)
    report = study_report(stored)
    skill = report["methods"]["skill"]
    assert (report["model"], report["questions"]) == ("scripted", 6)
    assert (skill["em"], skill["acc"], skill["f1"]) == pytest.approx((0, 3 / 4, 1 / 2))
    assert skill["intervals"]["acc"]["n"] == 4
    assert (skill["support_found"], report["methods"]["single"]["support_found"]) == (1, 0.5)
    assert skill["abstained"] == pytest.approx(1 / 6)
    assert skill["wrong_while_confident"] == pytest.approx(1 / 5)
    assert (skill["accuracy_when_answering"], skill["unanswerable_declined"]) == (3 / 4, 1)
    assert report["differences"]["skill - single"]["acc"] == 3 / 4
    assert report["skills"] == {"rewrite": 0, "decompose": 0, "focus": 3, "exit": 1}
    assert report["gate"]["before"]["auroc"] is None
    fixable = report["separability"]["fixable"]
    assert (fixable["classes"], fixable["score"]) == ({"fixable": 3, "irreducible": 1}, None)


def test_tries_give_the_best_routing_and_the_routers_regret():
    say = script(knows("Tromso", "Tromso"), ["rewrite"], rewrite="tariff", focus="x\nMissing: Oda")
    stored, _ = study(say, tries=True, rounds=2)
    results = study_routing(stored, QUESTIONS)
    assert results.fixed.pop("trained router").n == len(QUESTIONS)
    assert {name: estimate.value for name, estimate in results.fixed.items()} == {
        "prompt router": 0,
        "at random": pytest.approx(1 / 3),
        "always rewrite": 0,
        "always decompose": 0,
        "always focus": 1,
        "best possible": 1,
    }
    assert (results.regret["prompt"].value, results.regret["prompt"].n) == (1, len(QUESTIONS))


def test_tries_also_score_the_router_that_did_not_run_and_charge_no_run_for_it():
    say = script(knows("Tromso", "Tromso"), ["focus"], rewrite="tariff", focus="x\nMissing: Oda")
    stored, _ = study(say, tries=True, rounds=2, router="trained")
    assert study_report(stored)["routing"]["fixed"]["prompt router"]["value"] == 1
    routings = [it.routing for trace in stored.traces("skill") for it in trace.rounds if it.routing]
    assert {(it.router, it.prompt_choice) for it in routings} == {("trained", None)}

    stored.set_note(CHOICES_NOTE, dict(list(stored.note(CHOICES_NOTE).items())[1:]))
    assert list(study_report(stored)["routing"]["regret"]) == ["trained"]


def run_panels(names):
    def say(request):
        if request.opening == "Name:":
            return next(names)
        if request.opening.endswith("Description:"):
            return " Look elsewhere.\nMore"
        if request.opening == "Technique:":
            return "B"
        return " tariff\n" if request.opening.endswith("Search:") else SAY(request)

    wrong = [replace(question, answers=("Bergen",)) for question in QUESTIONS[:7]]
    questions = [*wrong, replace(QUESTIONS[7], answers=("no",))]
    return run_study(runtime_of(say), "s", questions, LIBRARY, [], Settings(), panels=True)


def test_panels_run_on_what_the_plain_rounds_left_wrong_with_skills_the_model_named():
    stored = run_panels(iter(f" Trick {n}\n" for n in range(9)))
    assert stored.note("invented skills") == {f"trick {n}": "Look elsewhere." for n in range(7)}
    assert Counter(run for _, run in stored.finished()) == {
        "probing": 8,
        "skill": 8,
        "free": 7,
        "invented": 7,
    }
    assert stored.trace("q0", "free").rounds[2].queries == ("tariff",)
    assert [r.routed for r in stored.trace("q0", "invented").rounds][1:3] == ["trick 1", "trick 0"]


def test_panel_d_is_refused_when_the_model_names_too_few_skills():
    with pytest.raises(SkillRagError, match=r"needs 6 skills .* gave 1"):
        run_panels(itertools.repeat(" Search again"))
    assert ("q0", "free") in Study.open("s").finished()
