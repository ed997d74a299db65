"""The tab's uploads, changes and background work, with the checks that come before them."""

from collections.abc import Callable, Sequence

from skillrag.corpus.collection import Collection
from skillrag.corpus.store import Indexed, open_collection
from skillrag.diagnosis.advice import Advice, advise
from skillrag.diagnosis.breakdown import Breakdown
from skillrag.diagnosis.recall import Comparison, compare_retrievers
from skillrag.errors import SkillRagError
from skillrag.ingest import limits
from skillrag.ingest.questions import read_questions
from skillrag.loop.methods import METHODS
from skillrag.loop.runtime import Runtime
from skillrag.settings import Settings, check_choice
from skillrag.storage.home import STARTER, checked_name
from skillrag.study import marks
from skillrag.study.running import check_new_name, run_study
from skillrag.study.store import Study, collection_of
from skillrag.tasks import Progress, Report
from skillrag.trace import Question
from skillrag.ui.data import uploads
from skillrag.ui.data.plans import Plan, plan_of
from skillrag.ui.data.task import Task
from skillrag.ui.data.uploads import Upload
from skillrag.ui.host import Host, StudyRun


def add_documents(collection: str, files: Sequence[Upload]) -> Task[Indexed]:
    _check_changeable(collection)
    if not files:
        raise SkillRagError("There are no files in that, apart from hidden ones.")
    if len(files) > limits.FILES:
        raise SkillRagError(f"That is more than {limits.FILES:,} files: choose a smaller folder.")
    return Task("Copying", lambda report: uploads.add(collection, files, report))


def remove_document(collection: str, label: str) -> Task[Indexed]:
    _check_changeable(collection)
    if label not in open_collection(collection).files():
        raise SkillRagError(f"The collection {collection!r} has no file {label!r}.")
    return Task(f"Removing {label}", lambda report: uploads.remove(collection, label, report))


def uploaded_questions(file: Upload) -> list[Question]:
    try:
        limits.check_size(file.size, limits.DATA_BYTES)
        path = uploads.received(file)
    except SkillRagError as error:
        raise SkillRagError(f"Cannot read {file.name}: {error}") from error
    try:
        return read_questions(path)
    except SkillRagError as error:
        raise SkillRagError(str(error).replace(str(path), file.name)) from error


def compare(
    collection: Collection,
    questions: Sequence[Question],
    settings: Settings,
    retrievers: Sequence[str],
) -> Task[Comparison]:
    return Task(
        "Searching",
        lambda report: compare_retrievers(
            collection, questions, settings.k, report, settings, retrievers
        ),
    )


def try_encoders(found: Breakdown) -> Task[tuple[list[Advice], list[str]]]:
    """All the advice, and why any retriever could not be tried."""
    notices: list[str] = []
    return Task(
        "Trying encoders", lambda report: (advise(found, True, report, notices.append), notices)
    )


def start_study(
    host: Host,
    name: str,
    questions: Sequence[Question],
    collection: Collection,
    plan: Plan,
    settings: Settings,
) -> StudyRun:
    check_new_name(name)
    if not plan.methods:
        raise SkillRagError("Choose at least one method.")
    for method in plan.methods:
        check_choice("method", method, METHODS)

    def work(runtime: Runtime, report: Report, stopped: Callable[[], bool]) -> None:
        planned = False

        def keep_plan(progress: Progress) -> None:
            # The study exists, with these settings, once it counts questions.
            nonlocal planned
            if not planned and progress.unit == "question":
                plan.store(Study.open(name))
                planned = True
            report(progress)

        methods, tries = plan.methods, plan.try_skills
        run_study(
            runtime, name, questions, collection, methods, settings, tries, keep_plan, stopped
        )

    return host.start_study(name, work)


def resume_study(host: Host, name: str) -> StudyRun:
    check_new_name(name)
    study = Study.open(name)
    if (collection := collection_of(study)) is None:
        raise SkillRagError(
            f"The collection of {name!r} has changed or gone since it began: start a new study."
        )
    settings = study.setup.settings
    return start_study(host, name, study.questions(), collection, plan_of(study), settings)


def mark_answer(found: Breakdown, question_id: str, right: bool) -> None:
    trace = found.study.trace(question_id, found.run)
    marks.mark_answer(found.collection_name, trace.question, trace.answer, right)


def _check_changeable(collection: str) -> None:
    if checked_name(collection, "collection") == STARTER:
        raise SkillRagError(f"The {STARTER!r} collection is built in: choose another name.")
