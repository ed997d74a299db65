from dataclasses import replace

import numpy as np
import pytest

from skillrag.atlas.failure_map import FailureMap, failure_states, project
from skillrag.atlas.separability import Sample, separability
from skillrag.errors import SkillRagError
from tests.scripted import knows, run, script


def samples(gap, words=False):
    random, found = np.random.default_rng(0), []
    for n in range(60):
        label, state = "abc"[n % 3], random.normal(size=200)
        state[20 * (n % 3) : 20 * (n % 3) + 20] += gap
        question = f"{label if words else ''} q{n}"
        # Two near-identical rounds per question: noise would score well if they were split.
        found += [
            Sample(state + random.normal(size=200) / 9, label, question, r, 9, "") for r in (1, 2)
        ]
    return found


def test_planted_clusters_are_found():
    result = separability(samples(gap=1.5))
    assert result.low > 0.85
    assert result.p == 0.005
    assert max(result.shuffled, result.text_only, result.circumstances_only) < 0.45


def test_noise_is_not_and_the_text_control_sees_what_the_words_give_away():
    result = separability(samples(gap=0, words=True))
    assert result.score < 0.5
    assert result.p > 0.05
    assert result.text_only > 0.95


def test_too_few_questions_give_no_score():
    result = separability(samples(gap=2)[:24])
    assert (result.score, result.classes) == (None, {"a": 4, "b": 4, "c": 4})


def test_the_map_keeps_planted_islands_apart_and_places_a_new_state_in_its_own():
    trace, random = run(script(knows("never", "")), "Which ferry?"), np.random.default_rng(0)

    def state(island):
        return (random.normal(size=(2, 16)) + 8 * np.eye(16)[island]).astype(np.float32)

    failures = failure_states(
        replace(trace, rounds=tuple(replace(r, states=state(n % 2)) for r in trace.rounds))
        for n in range(40)
    )
    assert [failure.index for failure in failures] == [1] * 40
    failure_map = FailureMap(failures, project(failures))
    for island in (0, 1):
        distances = np.linalg.norm(
            failure_map.coordinates - failure_map.place(state(island)), axis=1
        )
        assert set(np.argsort(distances)[:15] % 2) == {island}
    own = failure_map.place(failures[3].round.states)
    assert own == pytest.approx(tuple(failure_map.coordinates[3]), abs=1e-3)
    with pytest.raises(SkillRagError, match="at least 10 failure states, and there are 9"):
        project(failures[:9])
