"""Deleting a collection, such that a new one of its name starts with no marks and no studies."""

from contextlib import ExitStack, suppress
from itertools import count

from skillrag.corpus.store import collection_names, delete_collection
from skillrag.errors import SkillRagError
from skillrag.storage.home import holding
from skillrag.study.marks import marks_version, move_marks
from skillrag.study.store import Study, study_names, study_path


def delete_and_set_aside(name: str) -> None:
    """Its studies and marks are kept together, under a name such as `shop.deleted-1`."""
    by_collection = _studies_by_collection()
    taken = {*collection_names(), *by_collection}
    names = (f"{name[:40]}.deleted-{number}" for number in count(1))
    aside = next(it for it in names if it not in taken and not marks_version(it))
    studies = by_collection.get(name, [])
    with ExitStack() as locks:
        for study in studies:
            busy = f"The study {study.name!r} is running on {name!r}: stop it first."
            locks.enter_context(holding(study_path(study.name).with_suffix(".lock"), busy))
        delete_collection(name)
        move_marks(name, aside)
        for study in studies:
            study.set_note("setup", study.note("setup") | {"collection": aside})


def _studies_by_collection() -> dict[str, list[Study]]:
    """The user's own. A damaged one is passed over."""
    found: dict[str, list[Study]] = {}
    for name in study_names()[1:]:
        with suppress(SkillRagError):
            study = Study.open(name)
            found.setdefault(study.setup.collection, []).append(study)
    return found
