"""What a run's steps say, in words."""

from dataclasses import replace

import pytest
from selectolax.lexbor import LexborHTMLParser

from skillrag.loop.explaining import explain
from skillrag.trace import LOGGED, Evidence, Message, Verdict
from skillrag.ui.display.answers import answer_html
from skillrag.ui.display.timeline import Timeline
from skillrag.ui.display.wording import gate_words
from skillrag.ui.shared.recordings import open_recording
from tests.scripted import knows, run, script


def drawn(trace):
    return LexborHTMLParser(Timeline.of(trace, None).html())


def texts(page, selector):
    return [" ".join(node.text().split()) for node in page.css(selector)]


@pytest.fixture
def answered():
    return run(script(knows("Oda Lind", "Oda Lind")), "Who directed Red Ferry?", "single")


@pytest.mark.parametrize(
    ("verdict", "words"),
    [
        (Verdict(0.3, 0.55, "prober"), "Probably wrong 30% confident, and 55% is needed."),
        (Verdict(0.548, 0.55, "prober"), "Not sure enough 54% confident, and 55% is needed."),
        (Verdict(0.55, 0.55, "prober"), "Accepted 55% confident, and 55% is needed."),
        (
            Verdict(0.3, 0.9, "token probability"),
            "Not sure enough 30% confident, and 90% is needed.",
        ),
        (
            Verdict(0.2, 0.5, "observer"),
            "Suspect it scores 20%, and an answer under 50% is flagged.",
        ),
    ],
)
def test_the_gates_decision_agrees_with_its_rounded_figures(verdict, words):
    assert " ".join(gate_words(verdict)) == words


def test_each_recorded_failure_gets_a_plain_sentence_and_its_scores_are_folded_away():
    trace = open_recording("starter").examples()["exit"]
    page = drawn(trace)
    failures = [it for it in trace.rounds if not it.closed_book]
    assert texts(page, ".sr-diagnosis") == [explain(trace.question, it) for it in failures]
    assert "Strongest signals" not in page.text()
    assert page.css("details:not([open]) .sr-signals")
    assert page.css(".sr-scores") == page.css("details:not([open]) > .sr-scores")


def test_the_observers_findings_are_put_in_words(answered):
    assert texts(drawn(answered), ".sr-evidence") == []
    checked = replace(answered.rounds[0], evidence=Evidence(0.2, 0.7, 0.1), backed=0.1)
    assert texts(drawn(replace(answered, rounds=(checked,))), ".sr-evidence") == [
        "The passages probably hold only part of what the question needs (70% likely). "
        "They probably do not back the answer (90% likely)."
    ]


def test_a_full_answer_keeps_its_lines_and_code_and_stays_text():
    text = "Set `<b>`:\n1. Open it.\nIt is\nred.\n```py\nif a < b:\n    go()\n```\nDone <i>"
    assert str(answer_html(text, ["It is red."])).replace(
        ' title="The passages probably do not back this"', ""
    ) == (
        'Set <code>&lt;b&gt;</code>:\n1. Open it.\n<mark class="sr-unbacked">It is\nred.</mark>'
        '<code class="sr-block">if a &lt; b:\n    go()</code>Done &lt;i&gt;'
    )


def test_a_logged_answer_names_its_writer_its_observer_and_what_came_before(answered):
    said = "Oda Lind did. She won a prize."
    verdict = Verdict(0.2, 0.5, "observer")
    round_ = replace(answered.rounds[0], prompt=(), unbacked=("She won a prize.",), verdict=verdict)
    history = (Message("user", "Name a <b>film</b>."), Message("assistant", "Red Ferry."))
    logged = replace(
        answered, method=LOGGED, writer="help desk", history=history, rounds=(round_,), answer=said
    )
    page = drawn(logged)
    assert texts(page, ".sr-authors") == ["Written by help desk. Observed by scripted."]
    assert texts(page, ".sr-history .sr-text") == [turn.content for turn in history]
    assert texts(page, ".sr-answer .sr-unbacked") == ["She won a prize."]
    assert texts(page, ".sr-diagnosis") == [logged.reason]
    assert "No model has observed it." in drawn(replace(logged, model="")).text()
