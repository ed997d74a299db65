"""A small collection, and one question for each cause of failure, with a model that obliges."""

import json

from skillrag.corpus.store import index, open_collection
from skillrag.diagnosis import causes
from skillrag.diagnosis.breakdown import breakdown
from skillrag.settings import Settings
from skillrag.study.running import run_study
from skillrag.trace import Question
from tests.scripted import runtime_of, script

SETTINGS = Settings(k=2, rounds=2, passage_tokens=30, router="prompt")
FILLER = "and so on " * 12
# The splitter cuts between the paragraphs, and each is short in the scripted model's tokens.
RETURNS = (
    f"# Returns\n\nA refund is given on one condition. {'Z' * 400}. Read on.\n\n"
    f"Seals must be unbroken. {'Y' * 400}."
)


def _ranked(topic, rank, text):
    """Passages on a topic, of which the one with `text` comes at `rank`."""
    decoys = [(f"{topic}{n}", f"Note {topic}{n}", f"{topic} {topic}.") for n in range(1, rank)]
    return [*decoys, (topic, f"On {text.split()[0]}", f"{text} It concerns the {topic}.")]


PASSAGES = [
    ("leave", "Bereavement", "Bereavement leave lasts seven days."),
    *_ranked("parking", 7, "Level four is open."),
    *_ranked("canteen", 3, "Soup is served daily."),
    ("badge", "Badges", f"A badge is issued {FILLER} by Mrs Okafor."),
    ("locker", "Lockers", "A locker costs nine crowns."),
    ("boiler", "Boiler", "The boiler burns peat."),
    ("flag", "Flags", "The flag is teal."),
    ("clock", "Clocks", "The clock chimes hourly."),
]
_PLANTED = [
    (causes.NOT_IN_COLLECTION, "Which mascot?", "a heron", "mascot"),
    (causes.SPLIT, "When is a refund given?", "unbroken", "Seals must be unbroken"),
    (causes.NEVER_RETRIEVED, "Time off for a funeral?", "seven days", "leave"),
    (causes.BELOW_CUT, "Where is parking?", "level four", "parking"),
    (causes.DROPPED, "Who issues a badge?", "Okafor", "badge"),
    (causes.NOT_USED, "What does a locker cost?", "nine crowns", "locker"),
    (causes.GATE_PASSED, "What does the boiler burn?", "peat", "boiler"),
    (causes.GATE_REJECTED, "What colour is the flag?", "teal", "flag"),
    (causes.GAVE_UP, "What is in the canteen?", "soup", "canteen"),
    ("right", "How often does the clock chime?", "hourly", "clock"),
]
QUESTIONS = {id_: Question(id_, text, (answer,), (key,)) for id_, text, answer, key in _PLANTED}
"""By the cause that each is meant to have."""


def attempt(task):
    question = task.rpartition("Question: ")[2]
    if "boiler" in question:
        return "Answer: coal", 0.92
    if "flag" in question and "teal" in task:
        return "Answer: teal", 0.41
    if "clock" in question and "hourly" in task:
        return "Answer: hourly", 0.97
    return "Answer: zzz", 0.5 if "flag" in question else 0.2


def collection(folder, passages=PASSAGES):
    rows = [{"id": id_, "title": title, "text": text} for id_, title, text in passages]
    (folder / "office.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (folder / "returns.md").write_text(RETURNS)
    index([folder / "office.jsonl", folder / "returns.md"], "office")
    return open_collection("office")


def study(folder, questions=None, methods=("skill",), try_skills=False):
    office = collection(folder)
    questions = office.resolved(list(questions or QUESTIONS.values()))
    runtime = runtime_of(script(attempt, rewrite="bereavement"))
    return run_study(runtime, "s", questions, office, methods, SETTINGS, try_skills)


def study_causes(study):
    return {each.question.id: each.cause for each in breakdown(study).graded if each.cause}
