"""A small log of another system over the scripted library, and an observer that reads words."""

import json

from skillrag.ingest.logs import read_logs
from skillrag.study.logs.importing import import_logs
from tests.scripted import LIBRARY, ScriptedModel


def _row(id_, question, passages, answer, reference=None):
    texts = [LIBRARY.passage(it).text for it in passages]
    return {"id": id_, "question": question, "passages": texts, "answer": answer} | (
        {"reference": reference} if reference else {}
    )


ROWS = [
    _row("right", "Who directed Red Ferry?", ["film"], "Oda Lind directed it.", "Oda Lind"),
    _row("unused", "What does Band C cost?", ["fees"], "It costs four crowns.", "nine crowns"),
    _row("missed", "How long is time off for a funeral?", ["boat1"], "Two weeks.", "seven days"),
    _row("absent", "Who painted the moon gate?", ["boat2"], "Kai Berg.", "Ivo Marsh"),
    _row("invented", "Where was Oda Lind raised?", ["lind"], "In Tromso. She won an Oscar."),
    _row("fine", "How many sons has Oda Lind?", ["lind"], "She has two sons."),
]
_UNANSWERED = ("funeral", "moon gate")
_UNBACKED = ("four crowns", "Two weeks", "Kai Berg", "Oscar")


def written(folder, rows=ROWS, name="log.jsonl"):
    (folder / name).write_text("\n".join(map(json.dumps, rows)), "utf-8")
    return folder / name


def imported(folder, rows=ROWS, collection=None, name="theirs"):
    return import_logs(name, read_logs([written(folder, rows)]), collection)


def observe(request):
    """Yes or No to the observer's questions on `ROWS`."""
    prompt = request.messages[-1].content
    _, is_backing, response = prompt.rpartition("\nResponse: ")
    found = any(it in response for it in (_UNBACKED if is_backing else _UNANSWERED))
    return "No" if found else "Yes"


def observer(**options):
    return ScriptedModel(observe, **options)
