"""A model that says what a test tells it to."""

import math
import time
import zlib

import numpy as np

from skillrag.corpus.collection import Collection
from skillrag.loop.events import Finished
from skillrag.loop.prompts import VERSIONS, v2
from skillrag.loop.prompts.v1 import PROMPTS
from skillrag.loop.runtime import Runtime
from skillrag.loop.skills import SKILLS
from skillrag.model.requests import Reply
from skillrag.settings import Settings
from skillrag.trace import Cost, ModelInfo, Passage

LIBRARY = Collection.in_memory(
    "library",
    [
        Passage("film", "Red Ferry", "Red Ferry is a film. It was directed by Oda Lind."),
        Passage("lind", "Oda Lind", "Oda Lind was raised in Tromso. She has two sons."),
        Passage("leave", "Bereavement", "Bereavement leave lasts seven days."),
        Passage("fees", "Tariff", "Band C costs nine crowns."),
        *(Passage(f"boat{n}", f"Boat {n}", f"A ferry numbered {n}00.") for n in range(1, 13)),
    ],
)


class ScriptedModel:
    """`script(request)` gives text, or (text, confidence). A skill's name answers the router.

    A number answers the check turn: the probability of Yes.
    """

    telling = 1
    """How many of a state's 16 numbers follow the confidence."""

    def __init__(self, script, width=4, pause=0.0):
        self.info = ModelInfo("scripted", "scripted", "full", (1, 2))
        self.width, self.script, self.pause = width, script, pause
        self.jobs, self.requests = [], []

    def clip(self, text, tokens):
        return " ".join(text.split(" ")[:tokens])

    def submit(self, job):
        self.jobs.append(job)
        self.requests.append(job.request)

    def step(self):
        time.sleep(self.pause)
        for job in [job for job in self.jobs if not job.ended]:
            try:
                reply = self._reply(job.request)
            except RuntimeError as error:
                job.error = error
                continue
            # With a pause it writes a character at a time, slowly enough to be watched.
            # Not in a warm-up, which nothing stops, and which would slow every later test.
            slowly = self.pause and job.request.max_tokens > 1
            job.text = reply.text[: len(job.text) + 1] if slowly else reply.text
            if job.text == reply.text:
                job.reply = reply

    def _reply(self, request):
        said = self.script(request)
        if isinstance(said, float):
            text, confidence, scores = "Yes", said, [said, 1 - said]
        else:
            text, confidence = _with_confidence(said)
            scores = [0.7 if option.strip() == text else 0.1 for option in request.options]
        states = np.random.default_rng(zlib.crc32(repr(request).encode())).normal(size=(2, 16))
        states[:, : self.telling] += 8 * confidence
        return Reply(
            text,
            (7,),
            (math.log(confidence),),
            states.astype(np.float32),
            tuple(scores),
            Cost(100, 10, 1, 0.5),
        )


def _with_confidence(said):
    return said if isinstance(said, tuple) else (said, 0.5)


def script(attempt, route=("exit",), rewrite="", plan="", focus=""):
    """A script from its parts. `attempt` sees the prompt's last turn."""

    def say(request):
        task = request.messages[-1].content
        if task == v2.PROMPTS.check:
            # As sure of an attempt as it was when it wrote it.
            return _with_confidence(attempt(request.messages[-3].content))[1]
        if request.options:
            return route[0] if len(route) == 1 else route.pop(0)
        if request == PROMPTS.plan(task.removeprefix("Question: ")):
            return plan
        by_opening = {
            "Diagnosis:": " The passages lack it. And",
            "Formal terms:": rewrite,
            "Known:": focus,
        }
        return by_opening[request.opening] if request.opening in by_opening else attempt(task)

    assert set(route) <= set(SKILLS)
    return say


def knows(fact, answer):
    """An attempt that is right and sure only with `fact` in its prompt."""
    return lambda task: (f"So.\nAnswer: {answer}", 0.95) if fact in task else ("Answer: no", 0.3)


def runtime_of(say, checks=False, **options):
    """With the first prompts, as the default model has them. `checks` gives it the newest too."""
    versions = VERSIONS if checks else [PROMPTS]
    return Runtime(ScriptedModel(say, **options), "It is scripted.", versions=versions)


def run(say, question, method="skill", checks=False, **settings):
    events = list(runtime_of(say, checks).ask(question, LIBRARY, method, Settings(**settings)))
    assert isinstance(events[-1], Finished)
    return events[-1].trace
