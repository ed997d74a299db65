"""The step for another system's logs: upload, check the columns, import, observe."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skillrag.corpus.store import collection_names, open_collection
from skillrag.errors import SkillRagError
from skillrag.ingest import limits
from skillrag.ingest.logs import Log, read_logs
from skillrag.ingest.logs.answers import UnknownColumnsError
from skillrag.ingest.opening import plain_name
from skillrag.loop.runtime import Runtime
from skillrag.model.choice import OBSERVER
from skillrag.settings import Settings
from skillrag.storage.home import is_name
from skillrag.study.logs import forking, observing, recalibrating
from skillrag.study.logs.example import open_example
from skillrag.study.logs.importing import import_logs, writers_of
from skillrag.study.store import Study, collection_of, study_names
from skillrag.tasks import Report
from skillrag.trace import LOGGED
from skillrag.ui.display.rendering import render
from skillrag.ui.tabs.data.state import DataTabState
from skillrag.ui.tabs.data.uploads import Upload, received
from skillrag.ui.tabs.data.views import DataViews, Updates

_READING, _IMPORTING, _FITTING = "read logs", "import logs", "recalibrate"
_MENUS = ("question", "passages", "answer", "reference")
_NOTHING = "-"


@dataclass(frozen=True)
class _Preview:
    files: Sequence[Upload]
    log: Log
    """Cut to its first answer. It has none if a column has to be chosen first."""
    answers: int

    @property
    def name(self) -> str:
        """A free name for the study."""
        stem = plain_name(Path(self.files[0].name)).stem.replace(" ", "-")[:50]
        stem, taken = stem if is_name(stem) else "my-logs", study_names()
        return next(
            it for n in range(1, 10**6) if (it := f"{stem}-{n}" if n > 1 else stem) not in taken
        )


@dataclass(frozen=True)
class _Imported:
    study: str
    skipped: list[str]
    notes: list[str]


@dataclass(frozen=True)
class _Listed:
    name: str
    writers: list[str]
    answers: int
    observed: int
    observer: str
    """The model that has read it, or else the one that would."""
    collection: str
    is_recalibrated: bool
    errors: dict[str, str]


def add_step(views: DataViews) -> None:
    service = views.context.service

    def observer_for(study: Study) -> str:
        """The running model, unless the study has another or this one cannot tell."""
        running = service.runtime.model.info.name if service.runtime else OBSERVER
        return study.setup.model or (OBSERVER if observing.observer_warning(running) else running)

    def draw(state: DataTabState) -> str:
        tasks = {kind: state.tasks.get(kind) for kind in (_READING, _IMPORTING, _FITTING)}
        return render(
            "data/logs",
            reading=tasks[_READING],
            importing=tasks[_IMPORTING],
            fitting=tasks[_FITTING],
            menus=_MENUS,
            nothing=_NOTHING,
            collections=collection_names(),
            studies=_imported_studies(observer_for),
            run=service.study,
            running_model=service.runtime and service.runtime.model.info.name,
            warning_for=observing.observer_warning,
        )

    def observe(state: DataTabState, *, key: str) -> None:
        study = Study.open(key)

        def work(runtime: Runtime, report: Report, stopped: Callable[[], bool]) -> None:
            if (wanted := observer_for(study)) != runtime.model.info.name:
                runtime = Runtime.load(wanted, study.setup.precision or None, report)
            observing.observe_study(study, runtime.with_writer(None).model, report, stopped)

        service.start_study(key, work)

    def try_skills(state: DataTabState, *, key: str) -> None:
        study = Study.open(key)
        if not study.is_logged or (collection := collection_of(study)) is None:
            raise SkillRagError("Its collection has changed or gone: import the log again.")
        service.start_study(
            key, lambda it, *watch: forking.try_skills(study, it, collection, Settings(), *watch)
        )

    def show(state: DataTabState, *, key: str) -> Updates:
        state.step = "causes"
        return views.show_study(state, Study.open(key).name)

    def example(state: DataTabState) -> Updates:
        return show(state, key=open_example().name)

    def show_imported(state: DataTabState) -> Updates:
        task = state.tasks.get(_IMPORTING)
        if task and task.result and state.tasks.pop(_READING, None):
            return views.show_study(state, task.result.study)
        return None

    views.html("drop-logs", render("data/drop_logs", limit=limits.LOG_BYTES // limits.MB))
    views.view("logs", "logs", draw)
    views.before_drawing(show_imported)
    views.actions(
        add_logs=_add,
        import_logs=_import,
        cancel_logs=_cancel,
        example_log=example,
        observe_log=observe,
        try_on_log=try_skills,
        recalibrate_log=_recalibrate,
        uncalibrate_log=_uncalibrate,
        show_log=show,
    )


def _add(state: DataTabState, *, files: list[Upload]) -> None:
    if not files:
        raise SkillRagError("There is no file to read.")
    state.check_idle(_IMPORTING)
    state.tasks.pop(_IMPORTING, None)

    def preview(report: Report) -> _Preview:
        try:
            log = _read(files, report=report)
        except UnknownColumnsError as error:
            return _Preview(files, Log(columns=error.log.columns, mapping=error.log.mapping), 0)
        count = len(log.answers)
        del log.answers[1:]
        return _Preview(files, log, count)

    state.start(_READING, None, "Reading the log", preview)


def _import(
    state: DataTabState,
    *,
    name: str,
    system: str = "",
    collection: str = "",
    question: str = "",
    passages: str = "",
    answer: str = "",
    reference: str = "",
) -> None:
    """A blank menu leaves the column to be found by its name."""
    state.check_idle(_IMPORTING)
    if not (task := state.tasks.get(_READING)) or not (preview := task.result):
        raise SkillRagError("Add a log first.")
    chosen = dict(zip(_MENUS, (question, passages, answer, reference), strict=True))
    if not preview.answers and not all(
        chosen[it] or it in preview.log.mapping for it in _MENUS[:2]
    ):
        raise SkillRagError("Choose the columns that hold the question and the passages.")
    columns = [(field, "" if it == _NOTHING else it) for field, it in chosen.items() if it]

    def work(report: Report) -> _Imported:
        log = _read(preview.files, columns, system, report)
        searched = open_collection(collection) if collection else None
        study = import_logs(name.strip(), log, searched, report, log.notes.append)
        return _Imported(study.name, log.skipped, log.notes)

    state.start(_IMPORTING, None, "Importing", work)


def _cancel(state: DataTabState) -> None:
    for kind in (_READING, _IMPORTING):
        state.stop(kind)
        state.tasks.pop(kind, None)


def _recalibrate(state: DataTabState, *, key: str) -> None:
    study = Study.open(key)
    state.start(_FITTING, key, "Recalibrating", lambda _: recalibrating.recalibrate(study))


def _uncalibrate(state: DataTabState, *, key: str) -> None:
    study = Study.open(key)
    state.start(_FITTING, key, "Undoing", lambda _: recalibrating.use_weights(study, None))


def _read(files: Sequence[Upload], *choices: Any, **options: Any) -> Log:
    """Errors name the files as the user knows them."""
    paths = {}
    for file in files:
        try:
            limits.check_size(file.size, limits.LOG_BYTES)
            paths[received(file)] = file.name
        except SkillRagError as error:
            raise SkillRagError(f"Cannot read {file.name}: {error}") from error
    try:
        return read_logs(list(paths), *choices, **options)
    except SkillRagError as error:
        for path, name in paths.items():
            error.args = (str(error).replace(str(path), name),)
        raise


def _imported_studies(observer_for: Callable[[Study], str]) -> list[_Listed]:
    """A damaged study is passed over."""
    listed = []
    for name in study_names()[1:]:
        with suppress(SkillRagError):
            if (study := Study.open(name)).is_logged:
                answers, observed = study.count(LOGGED)
                listed.append(
                    _Listed(
                        name=name,
                        writers=writers_of(study),
                        answers=answers,
                        observed=observed,
                        observer=observer_for(study),
                        collection=study.setup.collection,
                        is_recalibrated=recalibrating.stored_weights(study) is not None,
                        errors=study.errors(),
                    )
                )
    return listed
