from dataclasses import replace

import numpy as np
import pytest

from skillrag.analysis.maps.density import density
from skillrag.analysis.maps.failure_map import FailureMap, RecordedRound, vectors_of
from skillrag.analysis.maps.projection import PROJECTIONS, project, trustworthiness
from skillrag.errors import SkillRagError
from tests.scripted import knows, run, script


@pytest.mark.parametrize("projection", PROJECTIONS)
def test_the_map_keeps_planted_islands_apart_and_places_a_new_state_in_its_own(projection):
    trace, random = run(script(knows("never", "")), "Which ferry?"), np.random.default_rng(0)

    def state(island):
        return (random.normal(size=(2, 16)) + 8 * np.eye(16)[island]).astype(np.float32)

    traces = (
        replace(trace, id=n, rounds=tuple(replace(r, states=state(n % 2)) for r in trace.rounds))
        for n in range(40)
    )
    failures = [RecordedRound(each, 1) for each in traces]
    points = project(vectors_of(failures, "attempt", 0), projection)
    failure_map = FailureMap(failures, points, "attempt", 0)
    for island in (0, 1):
        new = state(island)
        distances = np.linalg.norm(failure_map.coordinates - failure_map.place(new), axis=1)
        assert set(np.argsort(distances)[:15] % 2) == {island}
        assert set(np.argsort(failure_map.distances(new))[:8] % 2) == {island}
    own = failures[3].round.states
    assert failure_map.place(own) == pytest.approx(tuple(failure_map.coordinates[3]), abs=1e-3)
    assert np.argmin(failure_map.distances(own)) == 3


def test_too_few_states_are_refused_and_identical_ones_stay_finite():
    with pytest.raises(SkillRagError, match=r"at least 10 attempts .*, and there are 9"):
        project(np.eye(9))
    points = project(np.ones((12, 8)), "tsne")
    assert np.isfinite(points).all()
    assert np.isfinite(density(points)["z"]).all()


def test_trustworthiness_tells_a_faithful_picture_from_a_random_one():
    random = np.random.default_rng(0)
    angles = random.uniform(0, 2 * np.pi, 200)
    ring = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    vectors = ring @ random.normal(size=(2, 30))
    assert trustworthiness(vectors, ring).value > 0.98
    assert trustworthiness(vectors, random.permutation(ring)).value < 0.6


def test_the_contours_peak_where_points_crowd():
    points = np.repeat([[0.0, 0.0], [9.0, 1.0]], 6, axis=0)
    grid = density(points[2:])
    row, column = np.unravel_index(np.argmax(grid["z"]), np.shape(grid["z"]))
    assert (grid["x"][column], grid["y"][row]) == pytest.approx((9, 1), abs=0.2)
