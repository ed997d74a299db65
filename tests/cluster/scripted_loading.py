"""The model named `scripted`. Files in its process's home steer it and record what it was asked."""

import json
import os
import re
import sys
import time
from dataclasses import replace
from importlib import import_module
from types import SimpleNamespace

from skillrag.datasets import starter
from skillrag.errors import SkillRagError
from skillrag.storage.home import home
from tests.scripted import ScriptedModel, script


def load(name, *rest):
    if name != "scripted":
        del sys.modules["skillrag.model.loading"]
        return import_module("skillrag.model.loading").load(name, *rest)
    orders = json.loads((home() / "orders.json").read_text())
    if "refuse" in orders:
        raise SkillRagError(orders["refuse"])
    answered = []

    def say(request):
        number = re.findall(r"ferry (\d+)x", repr(request))[-1:]
        if len(answered) == orders.get("die after"):
            os._exit(1)
        if len(answered) == orders.get("hang after"):
            (home() / "hanging").touch()
            time.sleep(600)
        if number == [orders.get("fail on")]:
            raise RuntimeError("boom")
        answered.append(request)
        with (home() / "asked").open("a") as log:
            print(*number, file=log)
        return _SAY(request)

    engine = ScriptedModel(say, width=2)
    engine.info = replace(engine.info, revision=orders.get("weights", "scripted"))
    engine.chat = SimpleNamespace(clip=ScriptedModel(None).clip)
    choice = SimpleNamespace(reason="It is scripted.", device="cpu")
    return SimpleNamespace(engine=engine, choice=choice, notices=())


def _attempt(task):
    # With no wrong answer, a recording this short needs no panels.
    for question in starter.questions("test")[:2]:
        if question.question in task:
            return f"Answer: {question.answers[0]}", 0.95
    knows = "odd" in task or "Tromso" in task
    return ("Answer: Tromso", 0.95) if knows else ("Answer: no", 0.3)


_SAY = script(_attempt, ["focus"], focus="x\nMissing: Oda Lind")
