import json
from pathlib import Path

import pytest

from scripts import planted_causes
from scripts.planted_causes.__main__ import confusion_table, diagnoses, planted_failures, summary
from scripts.planted_causes.plants import Item
from skillrag.corpus.collection import Collection
from skillrag.diagnosis import causes
from skillrag.trace import Passage
from tests.scripted import LIBRARY, runtime_of, script

ITEM = Item(
    "Which team issues a visitor badge?",
    "Front_Desk",
    "Ask the people at Front_Desk for one.",
    "Payroll",
    "Front_Desk",
    "badge",
)
TEXT = f"A visitor badge is issued {'on request and ' * 12}by the team Front_Desk on the day."
OFFICE = Collection.in_memory(
    "office", [*LIBRARY.passages, Passage("badge", "Visitors", TEXT, source="visitors.md")]
)


def reader(task):
    fooled = "Payroll" in task or "Front_Desk" not in task
    return f"Answer: {'Payroll' if fooled else 'Front_Desk'}", 0.9


def test_each_cause_is_planted_in_a_working_run_and_tabulated():
    failures = planted_failures(runtime_of(script(reader)), OFFICE, [ITEM])
    assert [failure.plant.cause for failure in failures] == list(causes.LOOP_CAUSES)
    found = list(diagnoses(failures, marked=True))
    assert [each.named for each in found] == [name for name in causes.LOOP_CAUSES for _ in range(6)]
    assert "| 2 split across chunks |  | 6 |  |" in confusion_table(found)
    assert "| all, with the answers marked | 54 of 54, 1.00 [0.21, 1.00] |" in summary(failures)


@pytest.mark.parametrize(("answer", "planted"), [("Payroll", []), ("Front_Desk", ["rejected"])])
def test_only_a_run_that_worked_and_then_failed_counts(answer, planted):
    runtime = runtime_of(script(lambda task: (f"Answer: {answer}", 0.9)))
    failures = planted_failures(runtime, OFFICE, [ITEM])
    assert [failure.plant.cause.split()[2] for failure in failures] == planted


@pytest.mark.parametrize("split", ["train", "test"])
def test_no_questions_wrong_answer_passes_for_right(split):
    path = Path(planted_causes.__file__).with_name(f"{split}.jsonl")
    for line in path.read_text(encoding="utf-8").splitlines():
        item = Item(**json.loads(line))
        assert item.find(item.short) and not item.find(item.wrong), item.question
