import pytest

from skillrag.corpus.store import collection_names
from skillrag.errors import SkillRagError
from skillrag.storage.home import holding
from skillrag.study.deleting import delete_and_set_aside
from skillrag.study.marks import mark_answer, marks_of
from skillrag.study.store import study_path
from tests import faults


def test_each_deleted_namesake_keeps_its_own_marks(tmp_path):
    for answer in ("first", "second"):
        faults.collection(tmp_path)
        mark_answer("office", "Which?", answer, True)
        delete_and_set_aside("office")
    names = ("office", "office.deleted-1", "office.deleted-2")
    assert [[it.value for it in marks_of(name)] for name in names] == [[], ["first"], ["second"]]


def test_nothing_changes_while_one_of_its_studies_runs(tmp_path):
    study = faults.study(tmp_path)
    mark_answer("office", "Which?", "this", True)
    running = holding(study_path("s").with_suffix(".lock"), "")
    with running, pytest.raises(SkillRagError, match="'s' is running on 'office'"):
        delete_and_set_aside("office")
    assert study.setup.collection in collection_names()
    assert marks_of("office")
