"""The observer reads an imported study. Whatever stops it, the same call carries on."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace

from skillrag.errors import SkillRagError, one_line
from skillrag.loop.events import Finished
from skillrag.loop.program import Program
from skillrag.model.choice import OBSERVER
from skillrag.model.requests import LanguageModel
from skillrag.study.batch import run_batch
from skillrag.study.logs.assessing import assessed
from skillrag.study.logs.importing import changing
from skillrag.study.logs.observer import PROMPT_ID, observe
from skillrag.study.logs.recalibrating import stored_weights
from skillrag.study.logs.sufficiency import shipped_probe
from skillrag.study.store import Study
from skillrag.tasks import Progress, Report, silent
from skillrag.trace import LOGGED, Fingerprint, ModelInfo, Question


def observer_of(study: Study) -> str:
    """The model that has begun to read the study, or else the usual one."""
    return study.setup.model or OBSERVER


def observer_warning(model: str) -> str | None:
    if "smollm2" not in model.casefold():
        return None
    return (
        f"{model} cannot tell whether passages hold an answer, so its readings are near chance. "
        f"Observe with {OBSERVER} instead."
    )


def unobserved(study: Study) -> list[str]:
    """Ids, the most suspect by their words first. Rows with the same passages stay together."""
    groups: dict[int, list[tuple[float, str]]] = {}
    for trace in study.traces(LOGGED):
        if (round_ := trace.rounds[0]).evidence is None:
            texts = hash(tuple(passage.text for passage in round_.passages))
            groups.setdefault(texts, []).append((round_.confidence, trace.id))
    ordered = sorted(groups.values(), key=lambda group: min(group)[0])
    return [id_ for group in ordered for _, id_ in group]


def observe_study(
    study: Study,
    model: LanguageModel,
    report: Report = silent,
    stopped: Callable[[], bool] = lambda: False,
    limit: int | None = None,
) -> None:
    """`limit` stops after so many more answers. An answer that fails is in `study.errors()`."""
    with changing(study.name):
        _adopt(study, model.info)
        study.clear_errors()
        weights, fingerprint = stored_weights(study), Fingerprint(model.info, PROMPT_ID)
        probe = shipped_probe(fingerprint)

        def read(id_: str) -> Program[None]:
            trace = study.trace(id_, LOGGED)
            round_ = yield from observe(trace, model.clip, probe)
            trace = replace(trace, model=model.info.name, fingerprint=fingerprint, rounds=(round_,))
            yield Finished(assessed(trace, weights))

        left = unobserved(study)
        before = len(study.questions()) - len(left)
        programs = [(Question(id_, ""), read(id_)) for id_ in left[:limit]]

        def show(ended: int) -> None:
            report(Progress("Observing", before + ended, before + len(programs), "answer"))

        run_and_store(study, model, programs, lambda _: LOGGED, stopped, show)


def run_and_store(
    study: Study,
    model: LanguageModel,
    programs: Sequence[tuple[Question, Program[None]]],
    run_of: Callable[[Finished], str],
    stopped: Callable[[], bool],
    show: Callable[[int], None],
) -> None:
    with closing(run_batch(model, programs, stopped, show)) as events:
        for question, event in events:
            if isinstance(event, Finished):
                study.replace(run_of(event), [event.trace])
            elif isinstance(event, Exception):
                study.add_error(question.id, one_line(event))


def _adopt(study: Study, model: ModelInfo) -> None:
    """All of a study's hidden states must come from one observer."""
    if not study.is_logged:
        raise SkillRagError(f"The study {study.name!r} was not imported, so needs no observer.")
    stored = study.setup
    setup = replace(
        stored,
        model=model.name,
        weights=model.revision,
        precision=model.precision,
        variant=model.variant,
        answer_prompt=PROMPT_ID,
    )
    if study.count(LOGGED)[1] and (changes := stored.changes_to(setup)):
        raise SkillRagError(
            f"The study {study.name!r} was begun with another observer: {'; '.join(changes)}. "
            "Restore it, or import under another name."
        )
    study.set_note("setup", setup.to_dict())
