import numpy as np
import pytest

from skillrag.errors import SkillRagError
from skillrag.loop.answering import answer, parse_answer
from skillrag.loop.events import Writing, replay
from skillrag.model.requests import Reply, Request
from skillrag.settings import Settings
from skillrag.trace import Cost, Fork, Note, Round, trace_from_json
from tests.scripted import LIBRARY, knows, run, runtime_of, script

HOPS = "Where did the director of Red Ferry grow up?"
NEVER = knows("nothing has this", "")


def ids(passages):
    return [passage.id for passage in passages]


def malformed(round_):
    return [step.label for step in round_.steps if isinstance(step, Note) and step.malformed]


def test_a_confident_closed_book_attempt_never_retrieves():
    trace = run(script(knows("Question", "Mars")), "Which planet is red?")
    assert (trace.answer, trace.outcome, trace.citation) == ("Mars", "answered", None)
    assert [(r.queries, r.passages, r.routed) for r in trace.rounds] == [((), (), None)]


def test_one_retrieval_answers_and_cites_the_sentence():
    trace = run(script(knows("Oda Lind", "Oda Lind")), "Who directed Red Ferry?")
    assert [r.verdict.passed for r in trace.rounds] == [False, True]
    assert trace.citation.sentence == "It was directed by Oda Lind."
    assert "[Red Ferry] Red Ferry is a film." in trace.rounds[1].prompt[-1].content


def test_an_answer_that_no_sentence_holds_has_no_citation():
    assert run(script(knows("Passages", "Zebedee")), "Who directed Red Ferry?").citation is None


def test_rewrite_searches_in_new_words_and_keeps_names_and_codes():
    say = script(knows("seven days", "seven days"), ["rewrite"], rewrite=" bereavement leave\n")
    trace = run(say, "How long off does form HR-62 give after a death at Marrow?")
    assert trace.rounds[1].routed == trace.rounds[2].skill == "rewrite"
    assert trace.rounds[2].queries == ("HR-62 Marrow bereavement leave",)
    assert trace.outcome == "answered"


def test_rewrite_keeps_what_the_question_names_or_the_new_query_finds_again():
    _, first, second = run(script(NEVER, ["rewrite", "exit"], rewrite=" 200 sons"), HOPS).rounds
    assert ids(first.passages) == ["film", "boat1", "boat2"]
    assert ids(second.passages)[:3] == ["film", "boat2", "lind"]
    assert ids(second.set_aside) == ["boat1"]


def test_decompose_feeds_each_answer_into_the_next_step():
    def attempt(task):
        if task.endswith("Who or what is the director of Red Ferry?"):
            return "It is by Oda Lind.\nAnswer: Oda Lind.", 0.95
        return knows("Tromso", "Tromso")(task)

    plan = "Find first: the director of Red Ferry\n1. Where did #1 grow up?"
    last = run(script(attempt, ["decompose"], plan=plan), HOPS).rounds[-1]
    assert last.queries == (
        "Who or what is the director of Red Ferry?",
        "Where did Oda Lind grow up?",
    )
    assert [step.text for step in last.steps if isinstance(step, Note)][1:] == [
        "Oda Lind",
        "Tromso",
    ]
    assert ids(last.passages) == ["film", "lind"]
    assert ids(last.set_aside) == ["boat1", "boat2"]
    assert last.text.startswith("It is by Oda Lind. So.")
    assert last.cost.written_tokens == 4


def test_decompose_asks_no_next_step_about_a_step_that_found_nothing():
    plan = "Find first: the director of Red Ferry\n1. Where did #1 grow up?"
    say = script(lambda task: "Answer: Not mentioned in the passages", ["decompose"], plan=plan)
    last = run(say, HOPS, rounds=2).rounds[-1]
    assert last.queries == ("Who or what is the director of Red Ferry?",)
    assert "So it is" not in last.text


def test_decompose_follows_a_comparison_for_each_side_and_weighs_the_results():
    years = {"Boat 1": "May 1953", "Boat 2": "1862"}

    def attempt(task):
        asked = task.rpartition("Question: ")[2]
        year = next((it for boat, it in years.items() if asked == f"When was {boat} built?"), "no")
        return (f"In {year}.\nAnswer: {year}", 0.3 if year == "no" else 0.9)

    plan = "Compare: Boat 1 | Boat 2\n1. When was X built?\nPick: the earlier"
    say = script(attempt, ["decompose", "exit"], plan=plan)
    last = run(say, "Which is older, Boat 1 or Boat 2?").rounds[2]
    assert last.queries == ("When was Boat 1 built?", "When was Boat 2 built?")
    assert last.text.startswith(
        "In May 1953. In 1862. 1862 is earlier than May 1953, so it is Boat 2."
    )
    # The gate weighs the steps' replies with the attempt's own.
    assert 0.3 < last.confidence < 0.9


def test_focus_searches_for_the_gap_and_keeps_the_useful_evidence_in_front():
    say = script(knows("Tromso", "Tromso"), ["focus"], focus=" Oda Lind.\nMissing: Oda Lind youth")
    _, first, second = run(say, HOPS).rounds
    assert second.queries == ("Oda Lind youth",)
    assert ids(second.passages) == ["film", "lind"]
    assert second.set_aside == first.passages[1:]
    assert "Answer: no" not in second.prompt[-1].content


def test_focus_adds_the_known_names_to_a_gap_that_has_no_subject():
    say = script(NEVER, ["focus", "exit"], focus=" Oda Lind directed it.\nMissing: youth")
    assert run(say, HOPS).rounds[2].queries == ("Oda Lind youth",)


@pytest.mark.parametrize("skill", ["rewrite", "decompose", "focus"])
def test_a_malformed_reply_is_shown_and_searches_nothing(skill):
    say = script(NEVER, [skill, "exit"], rewrite="?!", plan="I refuse.", focus="It is in Oslo.")
    trace = run(say, HOPS)
    repaired = trace.rounds[2]
    assert trace.failures == [1]
    assert len(malformed(repaired)) == 1
    assert repaired.queries == ()
    assert not repaired.closed_book


def test_a_query_is_never_repeated():
    repaired = run(script(NEVER, ["focus", "exit"], focus=f"x\nMissing: {HOPS}"), HOPS).rounds[2]
    assert (repaired.queries, malformed(repaired)) == ((), ["No new gap named"])


def test_exit_abstains_with_the_diagnosis_and_makes_no_further_attempt():
    trace = run(script(NEVER), HOPS)
    assert (trace.outcome, len(trace.rounds)) == ("abstained", 2)
    assert trace.rounds[-1].routing.diagnosis == "The passages lack it."
    assert trace.reason.endswith("The passages lack it.")


def test_the_round_limit_ends_unsure_with_the_most_confident_attempt():
    attempts = iter(
        [("Answer: a", 0.2), ("Answer: b", 0.6), ("Answer: c", 0.4), ("Answer: d", 0.3)]
    )
    say = script(lambda _: next(attempts), ["focus"], rewrite="tariff", focus="x\nMissing: sons")
    trace = run(say, HOPS)
    assert (trace.outcome, trace.answer) == ("unsure", "b")
    assert [r.routed for r in trace.rounds] == [None, "focus", "rewrite", None]
    assert trace.rounds[2].routing.ruled_out == ("focus",)


def test_the_accepted_attempt_is_the_answer_though_a_stricter_gate_saw_more_confidence():
    attempts = iter([("Answer: guess", 0.895), ("Answer: read", 0.885)])
    assert run(script(lambda _: next(attempts)), HOPS).answer == "read"


@pytest.mark.parametrize(
    ("method", "evidence"),
    [("none", [0]), ("single", [3]), ("wide", [9]), ("probing", [0, 3, 6, 9])],
)
def test_each_method_gets_its_evidence_and_never_routes(method, evidence):
    trace = run(script(NEVER), "Which ferry?", method)
    assert [len(r.passages) for r in trace.rounds] == evidence
    assert not any(r.routed or r.skill or r.dropped for r in trace.rounds)
    assert trace.outcome == "unsure"


def test_probing_searches_again_with_the_failed_attempt():
    assert run(script(NEVER), HOPS, "probing").rounds[2].queries == (f"{HOPS} Answer: no",)


def test_evidence_over_the_budget_is_dropped_and_kept_in_the_trace():
    say = script(NEVER, ["focus"], focus="x\nMissing: ferry numbered")
    trace = run(say, "Is Boat 1 or Boat 2 a ferry?", k=1, rounds=2)
    runtime = runtime_of(say)
    pinned = Fork(2, query="ferry", pin=tuple(LIBRARY.passages[2:3]))
    *_, end = runtime.fork(trace, pinned, LIBRARY, trace.settings)
    first, last = end.trace.rounds[1:]
    assert (len(last.passages), last.dropped) == (2, first.passages)
    assert len(first.steps[0].ranking) == 13


def test_a_long_passage_is_cut_and_the_cut_is_kept():
    from skillrag.corpus.collection import Collection
    from skillrag.trace import Passage

    text = " ".join(f"word{n}" for n in range(40))
    long = Collection.in_memory("long", [Passage("p", "Title", text)])
    *_, end = runtime_of(script(NEVER)).ask("word1", long, "single", Settings(passage_tokens=16))
    (passage,) = end.trace.rounds[0].passages
    assert passage.text.endswith("word14")
    assert passage.text + passage.cut == text


def test_a_query_that_matches_nothing_is_said_so():
    # Sure enough for the gate after retrieval, but it is still the closed-book guess.
    trace = run(script(lambda _: ("Answer: guess", 0.885)), "zzyzx")
    assert (trace.outcome, trace.failures) == ("abstained", [])
    assert "No passage matched" in trace.reason


def test_a_reply_that_never_answers_is_brought_to_an_answer():
    def say(request):
        return " Oda Lind" if request.opening.endswith("Answer:") else "It is long, and"

    (attempt,) = run(say, HOPS, "none").rounds
    assert (attempt.text, attempt.answer) == ("It is long, and\nAnswer: Oda Lind", "Oda Lind")


@pytest.mark.parametrize(
    ("ending", "tokens", "expected"),
    [("Red", 80, "Red Ferry"), ("Red", 79, "Red"), ("Red\n", 80, "Red")],
)
def test_an_answer_that_the_token_limit_cut_short_is_written_again(ending, tokens, expected):
    def reply(text, count):
        return Reply(text, (7,) * count, (-1.0,) * count, np.zeros((1, 1)), (), Cost())

    program = answer(Request((), max_tokens=80))
    next(program)
    with pytest.raises(StopIteration) as end:
        assert program.send(reply(f"Why.\nAnswer: {ending}", tokens)).opening == "Why.\nAnswer:"
        program.send(reply(" Red Ferry", 3))
    assert parse_answer(end.value.value.text) == expected


def test_a_recorded_run_replays_as_the_live_one_ran():
    say = script(NEVER, ["focus", "exit"], focus="x\nMissing: sons")
    live = runtime_of(say).ask(HOPS, LIBRARY, "skill", Settings())
    live = [event for event in live if not isinstance(event, Writing)]
    replayed = list(replay(live[-1].trace))
    assert list(map(type, replayed)) == list(map(type, live))
    assert [e for e in replayed if not isinstance(e, Round)] == [
        e for e in live if not isinstance(e, Round)
    ]


def test_a_trace_has_the_promised_fields_and_survives_json():
    import json

    trace = run(script(NEVER, ["focus", "exit"], focus="x\nMissing: sons"), HOPS)
    data = trace.to_dict()
    assert {"id", "question", "method", "model", "answer", "outcome", "rounds"} <= set(data)
    assert {"skill", "queries", "passages", "answer", "confidence", "routed"} <= set(
        data["rounds"][1]
    )
    assert {"id", "title", "text", "score"} <= set(data["rounds"][1]["passages"][0])
    assert "states" not in data["rounds"][0]
    assert trace_from_json(json.dumps(data)) == trace


def test_closing_a_run_cancels_its_request():
    runtime = runtime_of(script(NEVER), pause=0.001)
    events = runtime.ask(HOPS, LIBRARY, "skill", Settings())
    next(event for event in events if isinstance(event, Writing))
    events.close()
    assert [job.cancelled for job in runtime.model.jobs] == [True]


@pytest.mark.parametrize(
    ("question", "message"), [(" \n", "blank"), ("x" * 1001, "limit is 1,000")]
)
def test_a_bad_question_is_refused(question, message):
    with pytest.raises(SkillRagError, match=message):
        run(script(NEVER), question)


def test_the_trained_router_names_its_signals():
    runtime = runtime_of(script(NEVER))
    *_, end = runtime.ask(HOPS, LIBRARY, "skill", Settings(router="trained", rounds=2))
    routing = end.trace.rounds[1].routing
    assert routing.router == "trained"
    assert routing.skill == max(routing.scores, key=routing.scores.get)
    assert sum(routing.scores.values()) == pytest.approx(1)
    assert routing.signals[0].weight >= routing.signals[-1].weight > 0
