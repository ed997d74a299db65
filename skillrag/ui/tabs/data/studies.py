"""The step that runs the questions through the model, in the background."""

from dataclasses import replace
from itertools import count
from typing import Any

import gradio as gr

from skillrag.corpus.store import collection_names
from skillrag.errors import SkillRagError
from skillrag.loop.methods import METHODS
from skillrag.storage.home import STARTER
from skillrag.study.store import Study, delete_study, study_names
from skillrag.tasks import Task
from skillrag.ui.display.rendering import render
from skillrag.ui.shared.context import titled
from skillrag.ui.shared.settings_form import SettingsForm
from skillrag.ui.tabs.data.plans import (
    DRAFTING,
    Plan,
    is_running,
    resume_study,
    start_study,
    study_progress,
)
from skillrag.ui.tabs.data.questions import resolved
from skillrag.ui.tabs.data.state import DataTabState
from skillrag.ui.tabs.data.views import DataViews, Updates


def add_step(views: DataViews) -> None:
    service, start = views.context.service, views.context.settings
    with gr.Row():
        name = gr.Textbox(
            label="Study name",
            info="Leave it blank to number it after the collection.",
            max_lines=1,
            scale=2,
        )
        methods = gr.CheckboxGroup(
            [(method.title, key) for key, method in METHODS.items()],
            value=["skill"],
            label="Methods",
            info="Skill-RAG repairs its failures. Tick others to compare it with them.",
            scale=3,
            min_width=300,
        )
        try_skills = gr.Checkbox(
            label="Try every repair",
            info="At each first failure, to see which one really works. Slower.",
            scale=2,
            elem_id="data-try-skills",
        )
    with gr.Accordion("Retriever and other settings", open=True):
        form = SettingsForm(start, service.access)
        # Hidden but mounted, so that the form still offers the files of step 1's collection.
        form.collection.visible, form.method.visible = "hidden", False
        views.refresh(form.collection, "study", _chosen_collection)
        with gr.Row():
            tokens = gr.Slider(
                16, 2000, start.passage_tokens, step=1, label="Tokens read of each passage"
            )
            threshold = gr.Textbox(
                "" if start.threshold is None else str(start.threshold),
                label="Confidence needed to answer",
                placeholder="From 0 to 1; blank keeps the calibrated one",
                max_lines=1,
            )
    run = gr.Button("Run the study", variant="primary")
    views.view("studies", "study", lambda state: _studies(state, service.study))
    inputs = [name, methods, try_skills, tokens, threshold, *form.inputs]

    def begin(state: DataTabState, *values: Any) -> None:
        collection, chosen = state.ready(), dict(zip(inputs, values, strict=True))
        plan = Plan(tuple(chosen[methods]), bool(chosen[try_skills]))
        settings = replace(
            form.settings(chosen),
            passage_tokens=chosen[tokens],
            threshold=_threshold(chosen[threshold]),
        )
        # The same request again, as from a double click, means the same study.
        model = service.runtime and service.runtime.fingerprint
        request = state.questions, state.name, collection.digest, plan, settings, model
        earlier = state.requested[1] if state.requested[0] == request else ""
        study = (chosen[name] or "").strip() or earlier or _free_name(state.name or "pipeline")
        if not is_running(service, study):
            questions = resolved(state, collection)[0]
            state.started = start_study(service, study, questions, collection, plan, settings)
            state.requested = request, study

    def resume(state: DataTabState, *, key: str) -> None:
        if not is_running(service, key):
            state.started = resume_study(service, key)

    def show(state: DataTabState, *, key: str) -> Updates:
        state.step = "causes"
        return views.show_study(state, Study.open(key).name)

    def delete(state: DataTabState, *, key: str) -> Updates:
        delete_study(key)
        # The next study may well take its name.
        for kind in ("breakdown", "difference", "trial"):
            state.tasks.pop(kind, None)
        state.breakdown = None
        state.ran = "" if state.ran == key else state.ran
        return views.show_study(state, STARTER if state.study == key else state.study)

    views.on(run.click, begin, *inputs)
    views.actions(
        resume=resume,
        show_study=show,
        stop_study=lambda *_: service.stop_study(),
        delete_study=delete,
    )


def _chosen_collection(state: DataTabState) -> Any:
    if state.has == "pipeline" and state.external:
        return gr.update(choices=titled([""]), value="")
    names = collection_names()
    return gr.update(choices=names, value=state.name if state.name in names else STARTER)


def _threshold(text: str | None) -> float | None:
    try:
        return float(text) if text and text.strip() else None
    except ValueError:
        raise SkillRagError(f"The threshold must be from 0 to 1, not {text!r}.") from None


def _free_name(collection: str) -> str:
    taken = study_names()
    return next(name for n in count(1) if (name := f"{collection[:56]}-{n}") not in taken)


def _studies(state: DataTabState, run: Task[object] | None) -> str:
    run = None if run and run.subject == DRAFTING else run
    ready = bool(state.collection() and state.questions)
    return render("data/studies", state=state, run=run, studies=study_progress(), ready=ready)
