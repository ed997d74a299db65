"""The benchmark's stages: start the model, time it beside a rival, and compare it with float32."""

import gc
import time
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import islice
from typing import Any

from skillrag.corpus.collection import Collection
from skillrag.errors import SkillRagError
from skillrag.loop.driver import stream
from skillrag.loop.runtime import Runtime
from skillrag.loop.warm_up import warm_up
from skillrag.settings import Settings
from skillrag.speed.recording import record
from skillrag.tasks import Progress, Report
from skillrag.trace import Question

QUESTIONS = 12
_ASKED_SINGLY = 5
_GATE_SAMPLE = 30


def benchmark(
    name: str | None,
    precision: str | None,
    device: str | None,
    questions: Sequence[Question],
    collection: Collection,
    settings: Settings,
    report: Report,
    peer: bool = False,
) -> dict[str, Any]:
    """The rival is plain transformers, or with `peer` llama.cpp on the CPU."""
    if peer and not (find_spec("llama_cpp") and find_spec("gguf")):
        raise SkillRagError(
            "--peer needs the peer extra: run `pip install '.[peer]'` in Skill-RAG's folder."
        )
    if peer and device not in (None, "cpu"):
        raise SkillRagError("--peer compares the two on the CPU: leave out --device.")
    started = time.perf_counter()
    # Imported here because importing torch is part of a start.
    from skillrag.model.loading import load

    stages: list[str] = []

    def noting(progress: Progress) -> None:
        stages.append(progress.doing.split()[0])
        report(progress)

    loaded = load(name, precision, noting, "cpu" if peer else device)
    engine, choice, model = loaded.engine, loaded.choice, loaded.engine.info
    runtime = Runtime(engine, choice.reason, loaded.notices)
    results: dict[str, Any] = {
        "model": model.name,
        "precision": model.precision,
        "notices": list(runtime.notices),
        "first_start": not {"Downloading", "Converting"}.isdisjoint(stages),
        "seconds_to_ready": time.perf_counter() - started,
    }

    from skillrag.model.raw_speed import raw_speed
    from skillrag.model.reference import Reference, check_room
    from skillrag.speed import fidelity
    from skillrag.speed.plain import beside_plain

    check_room(model.name, choice.device)
    pipeline, chat = runtime.pipeline(collection, settings), engine.chat
    if peer:
        from skillrag.speed.peer.ratios import beside_llama_cpp

        results |= beside_llama_cpp(engine, pipeline, questions, report)
    else:
        list(stream(engine, warm_up(pipeline.prompts)))
        singly = [[question] for question in questions[:_ASKED_SINGLY]]
        interactive = record(engine, pipeline, singly, "One at a time", report)
        engine.forget()
        batch = record(engine, pipeline, [questions], "As a study", report)

    report(Progress("Measuring raw speed"))
    text = chat.encode("\n\n".join(each.text for each in islice(collection.passages, 100)))
    raw, ours = raw_speed(engine, text), fidelity.read_text(engine.runner, text)
    gate, probes = pipeline.gate, pipeline.evidence_probes
    # There may be no room for both models at once.
    del loaded, engine, runtime, pipeline
    gc.collect()

    report(Progress("Loading the model in float32"))
    reference = Reference(choice.name, choice.device)
    if not peer:
        results |= beside_plain(reference, chat, interactive, batch, report)
    exact = reference.runner(model.layers)
    results["tokens_per_second"] = raw | results.get("tokens_per_second", {})
    results["text"] = fidelity.text_fidelity(ours, fidelity.read_text(exact, text))
    if not peer:
        attempts = fidelity.gated_attempts(batch)[:_GATE_SAMPLE]
        results["gate"] = {"kind": batch.traces[0].rounds[0].verdict.gate}
        results["gate"] |= fidelity.gate_agreement(gate, probes, attempts, exact, chat, report)
    return results
