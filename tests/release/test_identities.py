"""What release 798ac11 stored is found under the names that it gave. These values never change."""

import hashlib
import json
from dataclasses import astuple, dataclass, replace

from skillrag.corpus.store import open_collection
from skillrag.loop.calibration import shipped_calibrations
from skillrag.loop.runtime import Runtime
from skillrag.model.choice import SMOLLM2
from skillrag.model.requests import Request
from skillrag.settings import Settings
from skillrag.study.generations import StoredReplies
from skillrag.study.running import run_study
from skillrag.study.setup import Setup
from skillrag.study.store import Study
from tests.scripted import LIBRARY, ScriptedModel, runtime_of, script
from tests.storage import contents

SETUP = {
    "k": 3,
    "rounds": 3,
    "retriever": "bm25",
    "rerank": False,
    "encoder": "english",
    "files": [],
    "router": "trained",
    "prober": "full",
    "threshold": None,
    "passage_tokens": 200,
    "model": "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    "weights": "e6c94984ba58808b",
    "precision": "int8",
    "variant": "int8-v1, template bccc7195",
    "answer prompt": "34a60aef56fc",
    "skill prompts": "a32cbc5d5f15",
    "calibration": "d53978346b5f",
    "collection": "starter",
    "passages": "8b8bf08e4ffe8fde",
}


def every_prompt():
    """A digest of all that the model is sent in a run that needs the router and every skill."""
    plan = "Find first: the director of Red Ferry\n1. Where did #1 grow up?"
    skills = ["rewrite", "decompose", "focus"]
    say = script(lambda _: ("It is no.", 0.3), skills, "film", plan, "It.\nMissing: Oda Lind")
    runtime, question = runtime_of(say), "Where did the director of Red Ferry grow up?"
    *_, end = runtime.ask(question, LIBRARY, "skill", Settings(k=1, rounds=4))
    assert [each.skill for each in end.trace.rounds[2:]] == ["rewrite", "decompose", "focus"]
    sent = [
        [list(map(astuple, it.messages)), it.opening, it.max_tokens, it.until, it.options]
        for it in runtime.model.requests
    ]
    return hashlib.sha256(json.dumps(sent).encode()).hexdigest()[:16]


def test_the_prompts_of_version_1_are_word_for_word_as_released():
    assert every_prompt() == "f3e147130630881b"


def test_a_generation_keeps_its_key():
    assert StoredReplies(contents.MODEL)._key(contents.REQUEST) == (
        "82ab27a814c627190ffcba31026fa1870710614af5dd40071eb428f149a17f82"
    )


def test_the_default_model_finds_its_prober_and_writes_the_released_setup():
    model = ScriptedModel(script(lambda _: "Answer: no"))
    model.info = shipped_calibrations()[SMOLLM2].card.fingerprint.model
    run_study(Runtime(model, ""), "s", [], open_collection("starter"), ["skill"], Settings())
    assert Study.open("s").note("setup") == SETUP


def test_a_field_added_later_counts_only_where_it_is_not_at_its_default():
    @dataclass(frozen=True)
    class LaterRequest(Request):
        seed: int = 0

    @dataclass(frozen=True)
    class LaterSettings(Settings):
        style: str = "short"

    key, later = StoredReplies(contents.MODEL)._key, LaterRequest(**vars(contents.REQUEST))
    assert key(later) == key(contents.REQUEST) != key(replace(later, seed=1))
    assert Setup().changes_to(Setup(settings=LaterSettings())) == []
    changes = Setup().changes_to(Setup(settings=LaterSettings(style="full")))
    assert changes == ["style was the default, now full"]


def test_another_chat_template_is_a_mismatch_and_another_number_format_is_not():
    made = shipped_calibrations()[SMOLLM2].card.fingerprint

    def running(variant):
        return replace(made, model=replace(made.model, variant=variant))

    assert made.mismatch(running("torch.float32, template bccc7195")) is None
    assert "chat template" in made.mismatch(running("int8-v1, template 00000000"))
