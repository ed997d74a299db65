"""Results that are slow to work out, kept with the study that they come from."""

import json
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from threading import Lock
from typing import Any

from skillrag.errors import SkillRagError
from skillrag.grading.verdicts import JUDGE
from skillrag.storage.home import checked_name, replacing
from skillrag.storage.identity import digest, identifying
from skillrag.study.marks import marked_questions_of
from skillrag.study.router_choices import CHOICES_NOTE
from skillrag.study.store import Study, cache_folder

ANALYSIS = 5
"""Raise it when a stored result would come out differently, so that it is made again."""

# Several tabs ask for the same thing at once, and only the first should do the work.
_working: defaultdict[tuple[str, str], Lock] = defaultdict(Lock)


def cached(study: Study, name: str, make: Callable[[], Any], usable: Callable[[Any], bool]) -> Any:
    """JSON-ready data from the study's notes; for a read-only study, also from the home's cache."""
    with _working[study.name, name]:
        if (value := study.note(name)) and usable(value):
            return value
        setup = digest(study.setup.to_dict())
        path = cache_folder(study.name) / f"{checked_name(name, 'result')}-{setup}.json"
        # Whatever is wrong with a file in the cache, it is simply made again.
        with suppress(OSError, ValueError, LookupError, TypeError):
            if usable(value := json.loads(path.read_bytes())):
                return value
        text = json.dumps(make())
        try:
            study.set_note(name, json.loads(text))
        except SkillRagError:
            with suppress(OSError), replacing(path) as scratch:
                scratch.write_text(text, encoding="utf-8")
        return json.loads(text)


def cached_while_unchanged(study: Study, name: str, make: Callable[[], Any]) -> Any:
    """Made again when the study gains or replaces a trace, a mark is made, or the judge changes."""
    version = study_version(study)
    return cached(
        study,
        name,
        lambda: {"version": version, "value": make()},
        lambda stored: stored["version"] == version,
    )["value"]


def study_version(study: Study) -> str:
    released = "id question answers support kind source wrong_answers"
    questions = [identifying(each, released) for each in marked_questions_of(study)]
    parts = study.setup.to_dict(), study.finished(), study.revision(), questions
    return digest(ANALYSIS, JUDGE, *parts, *filter(None, [study.note(CHOICES_NOTE)]))
