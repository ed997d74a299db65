"""Speed beside llama.cpp at Q4_0: the same model, threads and requests, in one run."""

from collections.abc import Sequence
from contextlib import closing
from statistics import fmean
from typing import Any

from skillrag.loop.pipeline import Pipeline
from skillrag.loop.warm_up import warm_up
from skillrag.model.checkpoint import Checkpoint
from skillrag.model.download import model_folder
from skillrag.model.engine import Engine
from skillrag.model.hardware import thread_count
from skillrag.model.int8.weights import int8_path
from skillrag.speed.peer.gguf_export import check_exportable
from skillrag.speed.peer.llama import VERSION, LlamaCpp
from skillrag.speed.recording import Recording, record, replay
from skillrag.speed.timing import TimedModel, Timing
from skillrag.tasks import Progress, Report, silent
from skillrag.trace import Question


def beside_llama_cpp(
    engine: Engine, pipeline: Pipeline, questions: Sequence[Question], report: Report
) -> dict[str, Any]:
    """The two take turns at each question, so that a machine's slow minutes fall on both."""
    checkpoint, threads = Checkpoint(model_folder(engine.info.name)), thread_count()
    check_exportable(checkpoint)
    report(Progress("Loading llama.cpp; the first time, this converts the model"))
    path = int8_path(engine.info.revision).with_name(f"{engine.info.revision}-Q4_0.gguf")
    peer = LlamaCpp(checkpoint, path, threads)

    def on_peer(recording: Recording) -> Timing:
        calls = ((engine.chat.prompt(request), reply.tokens) for request, reply in recording.calls)
        return sum((peer.answer(*call) for call in calls), Timing())

    asked: list[Recording] = []
    ours, theirs = TimedModel(engine), Timing()
    with closing(peer):
        report(Progress("Reading the worked examples"))
        examples = replay(engine, [list(warm_up(pipeline.prompts))], "", silent)
        cold_start = on_peer(examples).seconds
        for done, question in enumerate(questions):
            report(Progress("One question at a time", done, len(questions), "question"))
            asked.append(record(ours, pipeline, [[question]], "", silent))
            theirs += on_peer(asked[-1])

    # llama.cpp's study is what it has just done: the worked examples, then each request in turn.
    engine.forget()
    programs = [[request for request, _ in each.calls] for each in (examples, *asked)]
    study, singly = replay(engine, programs, "As a study", report), sum(it.seconds for it in asked)
    peers_study, count = cold_start + theirs.seconds, len(questions)
    return {
        "peer": {
            "reading": ours.timing.reading / theirs.reading,
            "writing": ours.timing.writing / theirs.writing,
            "question": theirs.seconds / singly,
            "study": peers_study / study.seconds,
        },
        "questions": count,
        "requests": sum(len(each.calls) for each in asked),
        "threads": threads,
        "ours": _side(ours.timing, singly / count, study.seconds / count)
        | {"peak_memory_gb": study.peak_memory / 1e9},
        "llama.cpp": _side(theirs, theirs.seconds / count, peers_study / count)
        | {"version": VERSION, "same_top_token": fmean(peer.same_tokens)},
    }


def _side(timing: Timing, question: float, study: float) -> dict[str, Any]:
    return {
        "read_tokens": timing.read_tokens,
        "read_tokens_per_second": timing.reading,
        "written_tokens": timing.written_tokens,
        "written_tokens_per_second": timing.writing,
        "seconds_per_question": question,
        "seconds_per_question_in_a_study": study,
    }
