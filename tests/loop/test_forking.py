import json

import pytest

from skillrag.errors import SkillRagError
from skillrag.loop.events import Began
from skillrag.settings import Settings
from skillrag.trace import Fork, trace_from_json
from tests.scripted import LIBRARY, knows, run, runtime_of, script

HOPS = "Where did the director of Red Ferry grow up?"
SAY = script(knows("Tromso", "Tromso"), focus=" Oda Lind.\nMissing: Oda Lind youth")
LIND = next(passage for passage in LIBRARY.passages if passage.id == "lind")


def branch(trace, fork, say=SAY, **settings):
    runtime = runtime_of(say)
    events = list(runtime.fork(trace, fork, LIBRARY, Settings(**settings)))
    result = events[-1].trace
    assert sum(isinstance(event, Began) for event in events) == len(result.rounds)
    assert trace_from_json(json.dumps(result.to_dict())) == result
    return result, runtime.model.requests


def test_a_forced_skill_goes_on_where_the_router_gave_up():
    original = run(SAY, HOPS)
    forked, requests = branch(original, Fork(2, skill="focus"))
    assert (original.outcome, forked.outcome, forked.answer) == ("abstained", "answered", "Tromso")
    assert forked.rounds[0] == original.rounds[0]
    assert forked.rounds[1].routing.router == "forced"
    assert len(requests) == 2


def test_an_edited_query_replaces_the_rounds_own():
    forked, _ = branch(run(SAY, HOPS), Fork(1, query=" Oda  Lind "))
    assert (forked.rounds[1].queries, forked.answer) == (("Oda Lind",), "Tromso")


def test_an_edited_query_leaves_the_rounds_skill_at_work():
    say = script(knows("Tromso", "Tromso"), ["focus"], focus=" It.\nMissing: Oda Lind youth")
    original = run(say, HOPS)
    forked, _ = branch(original, Fork(2, query="Oda Lind"), say)
    before, after = original.rounds[2], forked.rounds[2]
    assert (after.skill, after.queries) == ("focus", ("Oda Lind",))
    assert before.set_aside and after.set_aside == before.set_aside


@pytest.mark.parametrize(
    ("plan", "queries"),
    [("1. Who made Red Ferry?\n2. Who raised #1?", 2), ("No plan at all.", 1)],
)
def test_forced_decompose_plans_and_then_searches_for_the_edited_query(plan, queries):
    say = script(knows("Tromso", "Tromso"), plan=plan)
    forked, _ = branch(run(SAY, HOPS), Fork(2, "decompose", "Oda Lind"), say)
    redone = forked.rounds[2]
    assert "plan" in redone.steps[0].label.lower()
    assert (redone.queries[0], len(redone.queries)) == ("Oda Lind", queries)


def test_a_dropped_passage_takes_no_slot_and_stays_out_of_forks_of_the_fork():
    def read(trace):
        return {passage.id for each in trace.rounds for passage in each.passages}

    first, _ = branch(run(SAY, HOPS, "probing", k=1), Fork(1, drop=("film",)), k=1)
    assert [len(each.passages) for each in first.rounds] == [0, 1, 2, 3]
    second, _ = branch(first, Fork(2, query="Red Ferry film"), k=1)
    third, _ = branch(second, Fork(3), k=1)
    assert "film" not in read(second) | read(third)
    assert "film" in read(branch(first, Fork(1), k=1)[0])


def test_a_pinned_passage_is_read_and_outlasts_the_budget():
    forked, _ = branch(run(SAY, HOPS), Fork(1, pin=(LIND,)), rounds=1)
    assert (forked.rounds[1].queries, forked.answer) == ((HOPS,), "Tromso")
    assert (len(forked.rounds[1].passages), len(forked.rounds[1].dropped)) == (3, 1)


def test_a_dropped_passage_stays_out_of_every_later_round():
    forked, _ = branch(run(SAY, HOPS, "probing"), Fork(1, drop=("film",)))
    assert len(forked.rounds) == 4
    assert "film" not in {passage.id for each in forked.rounds for passage in each.passages}
    assert [passage.id for passage in forked.rounds[1].set_aside] == ["film"]


def test_a_lower_threshold_accepts_a_kept_round_without_the_model():
    forked, requests = branch(run(SAY, HOPS), Fork(2), threshold=0.2)
    assert (forked.outcome, len(forked.rounds), requests) == ("answered", 1, [])


def test_a_higher_threshold_goes_on_past_the_accepted_round():
    original = run(SAY, "Who is Oda Lind?")
    forked, _ = branch(original, Fork(2), threshold=0.99)
    assert (original.outcome, forked.outcome) == ("answered", "abstained")


def test_forcing_exit_abstains_even_after_an_accepted_attempt():
    forked, _ = branch(run(SAY, "Who is Oda Lind?"), Fork(2, skill="exit"))
    assert (forked.outcome, len(forked.rounds)) == ("abstained", 2)


@pytest.mark.parametrize(
    ("fork", "message"),
    [
        (Fork(7), "no round 8"),
        (Fork(0, query="x"), "closed-book"),
        (Fork(0, skill="focus"), "later round"),
        (Fork(1, skill="guess"), "Unknown skill"),
        (Fork(1, query=" "), "blank"),
        (Fork(2, skill="exit", query="Oda Lind"), "without a search"),
    ],
)
def test_a_fork_that_makes_no_sense_is_refused(fork, message):
    with pytest.raises(SkillRagError, match=message):
        runtime_of(SAY).fork(run(SAY, HOPS), fork, LIBRARY, Settings())
