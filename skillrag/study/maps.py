"""A study's map. It is fitted once and stored, so its points never jump."""

import numpy as np

from skillrag.atlas.failure_map import FailureMap, failure_states, project
from skillrag.study.store import Study


def study_map(study: Study) -> FailureMap:
    failures = failure_states(study.traces("skill", states=True))
    keys = [[failure.trace.id, failure.index] for failure in failures]
    stored = study.note("map")
    if not stored or stored["failures"] != keys:
        stored = {
            "failures": keys,
            "coordinates": project(failures).astype(float).round(4).tolist(),
        }
        study.set_note("map", stored)
    return FailureMap(failures, np.array(stored["coordinates"]))
