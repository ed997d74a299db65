"""Step 4: run the questions through the model, in the background."""

from dataclasses import replace
from itertools import count
from typing import Any

import gradio as gr

from skillrag.corpus.store import collection_names
from skillrag.errors import SkillRagError
from skillrag.loop.methods import METHODS
from skillrag.storage.home import STARTER
from skillrag.study.store import Study, delete_study, study_names
from skillrag.ui.data import actions
from skillrag.ui.data.board import Board, Click, Updates
from skillrag.ui.data.desk import Desk
from skillrag.ui.data.plans import Plan, standings
from skillrag.ui.data.questions import resolved
from skillrag.ui.rendering import render
from skillrag.ui.settings_form import SettingsForm


def add_step(board: Board) -> None:
    host, start = board.shell.host, board.shell.settings
    with gr.Row():
        name = gr.Textbox(
            label="Study name",
            info="Leave it blank to number it after the collection.",
            max_lines=1,
            scale=2,
        )
        methods = gr.CheckboxGroup(
            list(METHODS),
            value=["skill"],
            label="Methods",
            info="skill is Skill-RAG; the others are baselines to compare it with.",
            scale=3,
            min_width=300,
        )
        tries = gr.Checkbox(
            label="Try every skill",
            info="At each first failure, to see which repair really works. Slower.",
            scale=2,
            elem_id="data-tries",
        )
    with gr.Accordion("Retriever and other settings", open=True):
        form = SettingsForm(start, host.access)
        # Hidden but mounted, so that the form still offers the files of step 1's collection.
        form.collection.visible, form.method.visible = "hidden", False
        board.keep_up(form.collection, "study", _chosen_collection)
        with gr.Row():
            tokens = gr.Slider(16, 2000, start.passage_tokens, step=1, label="Tokens per passage")
            threshold = gr.Textbox(
                "" if start.threshold is None else str(start.threshold),
                label="Gate threshold",
                placeholder="As calibrated, or from 0 to 1",
                max_lines=1,
            )
    run = gr.Button("Run the study", variant="primary")
    board.view("studies", "study", lambda desk: _standings(desk, board))
    inputs = [name, methods, tries, tokens, threshold, *form.inputs]

    def begin(desk: Desk, *values: Any) -> None:
        collection, chosen = desk.ready(), dict(zip(inputs, values, strict=True))
        desk.started = actions.start_study(
            host,
            (chosen[name] or "").strip() or _free_name(desk.name),
            resolved(desk, collection)[0],
            collection,
            Plan(tuple(chosen[methods]), bool(chosen[tries])),
            replace(
                form.settings(chosen),
                passage_tokens=chosen[tokens],
                threshold=_threshold(chosen[threshold]),
            ),
        )

    def resume(desk: Desk, click: Click) -> None:
        desk.started = actions.resume_study(host, click.key)

    def show(desk: Desk, click: Click) -> Updates:
        desk.step = "causes"
        return board.show_study(desk, Study.open(click.key).name)

    def delete(desk: Desk, click: Click) -> Updates:
        delete_study(click.key)
        # The next study may well take its name.
        desk.tasks.pop("breakdown", None)
        desk.kept.pop("breakdown", None)
        desk.ran = "" if desk.ran == click.key else desk.ran
        return board.show_study(desk, STARTER if desk.study == click.key else desk.study)

    board.on(run.click, begin, *inputs)
    board.actions(
        resume=resume,
        show_study=show,
        stop_study=lambda *_: host.stop_study(),
        delete_study=delete,
    )


def _chosen_collection(desk: Desk) -> Any:
    names = collection_names()
    return gr.update(choices=names, value=desk.name if desk.name in names else STARTER)


def _threshold(text: str | None) -> float | None:
    try:
        return float(text) if text and text.strip() else None
    except ValueError:
        raise SkillRagError(f"The threshold must be from 0 to 1, not {text!r}.") from None


def _free_name(collection: str) -> str:
    taken = study_names()
    return next(name for n in count(1) if (name := f"{collection[:56]}-{n}") not in taken)


def _standings(desk: Desk, board: Board) -> str:
    run = board.shell.host.study
    running = bool(run and not run.ended.is_set())
    return render(
        "data/studies",
        desk=desk,
        run=run,
        running=running,
        standings=standings(),
        ready=bool(desk.collection() and desk.questions),
    )
