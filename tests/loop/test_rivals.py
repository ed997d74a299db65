import math
from dataclasses import replace

import pytest

from skillrag.loop.prompts import v1
from skillrag.loop.runtime import Runtime
from skillrag.settings import Settings
from tests.scripted import LIBRARY, ScriptedModel

QUESTION = "Where did the maker of the film Red Ferry grow up?"


class Reasoner(ScriptedModel):
    """A token is a word. It guesses Oslo, unsurely, until it has read otherwise."""

    def __init__(self, doubt):
        super().__init__(self.say)
        self.doubt = doubt

    def say(self, request):
        town = "Tromso" if "Tromso" in request.messages[-1].content else "Oslo"
        steps = ["Oda Lind made it.", f"Oda Lind was raised in {town}."]
        left = steps[request.opening.count(".") :]
        return " ".join(left[:1] if request.max_tokens < 80 else left) + f"\nAnswer: {town}"

    def _reply(self, request):
        reply = super()._reply(request)
        logprobs = [math.log(self.doubt) if "Oslo" in it else 0.0 for it in reply.text.split(" ")]
        return replace(reply, logprobs=tuple(logprobs))


def only_round(method, doubt=0.1):
    runtime = Runtime(Reasoner(doubt), "", versions=[v1.PROMPTS])
    *_, end = runtime.ask(QUESTION, LIBRARY, method, Settings(k=1))
    (round_,) = end.trace.rounds
    return round_


def test_ircot_searches_for_each_sentence_of_its_reasoning_and_reads_all_it_found():
    round_ = only_round("ircot")
    assert round_.queries == (QUESTION, "Oda Lind made it.", "Oda Lind was raised in Tromso.")
    assert ([it.id for it in round_.passages], round_.answer) == (["film", "lind"], "Tromso")


@pytest.mark.parametrize(
    ("doubt", "searched", "answer"),
    [
        (0.1, ("Oda Lind was raised in",), "Tromso"),
        (0.6, ("Oda Lind was raised in Oslo.",), "Tromso"),
        (0.9, (), "Oslo"),
    ],
)
def test_flare_searches_only_where_it_is_unsure_and_masks_its_guess(doubt, searched, answer):
    round_ = only_round("flare", doubt)
    assert (round_.queries[1:], round_.answer) == (searched, answer)
    assert round_.text.startswith(f"Oda Lind made it. Oda Lind was raised in {answer}.")
