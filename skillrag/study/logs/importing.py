"""A log becomes a study, with no model. Importing it again adds its new rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from skillrag.corpus.collection import Collection
from skillrag.errors import SkillRagError
from skillrag.ingest.logs import Log, LoggedAnswer
from skillrag.loop.citing import cite
from skillrag.settings import Settings
from skillrag.storage.home import holding
from skillrag.study.logs.assessing import assessed
from skillrag.study.logs.passage_ids import PassageIds, squeezed
from skillrag.study.running import check_new_name
from skillrag.study.setup import Setup
from skillrag.study.store import LOG_NOTE, Study, study_path
from skillrag.tasks import Progress, Report, silent
from skillrag.trace import (
    LOGGED,
    Cost,
    Fingerprint,
    ModelInfo,
    Passage,
    Question,
    Round,
    Search,
    Trace,
    Verdict,
)

_UNOBSERVED = Fingerprint(ModelInfo("", "", "", ()), "")
_SETTINGS = Settings()
_MOST_WRITERS = 20


def import_logs(
    name: str,
    log: Log,
    collection: Collection | None = None,
    report: Report = silent,
    warn: Callable[[str], None] = lambda _: None,
) -> Study:
    """Whole or not at all. Rows that the study has keep what the observer found in them."""
    check_new_name(name)
    path = study_path(name)
    setup = Setup(skills=()).searching(collection) if collection else Setup(skills=())
    with changing(name):
        study, ids = Study(name, path), PassageIds(collection)
        if path.exists():
            _check_same_source(study, setup)
        known = {id_ for id_, _ in study.finished()} if path.exists() else set()
        questions: list[Question] = []

        def new_traces() -> Iterator[Trace]:
            for done, answer in enumerate(log.answers):
                report(Progress("Importing", done, len(log.answers), "answer"))
                trace = logged_trace(answer, ids, setup.collection)
                questions.append(_question(answer, trace.rounds[0].passages))
                if answer.id in known:
                    _check_same_answer(study, trace, answer.place)
                else:
                    yield trace

        def resolved() -> Sequence[Question]:
            return _resolved(questions, collection, log, warn) if collection else questions

        writers = [*writers_of(study)] if path.exists() else []
        writers = list(dict.fromkeys(writers + [answer.writer for answer in log.answers]))
        note = {"writers": writers[:_MOST_WRITERS], "skipped": len(log.skipped)}
        study.add_logged(setup, new_traces(), resolved, note)
    report(Progress("Importing", len(log.answers), len(log.answers), "answer"))
    if ids.textless:
        remedy = "the collection lacks them" if collection else "give the collection that has them"
        warn(f"{ids.textless:,} passages are logged by id alone, and were left out: {remedy}.")
    return study


def writers_of(study: Study) -> list[str]:
    """The systems that wrote an imported study's answers."""
    return list((study.note(LOG_NOTE) or {}).get("writers", ()))


@contextmanager
def changing(name: str) -> Iterator[Path]:
    """The lock that a running study holds."""
    path = study_path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with holding(path.with_suffix(".lock"), f"The study {name!r} is running in another process."):
        yield path


def logged_trace(answer: LoggedAnswer, ids: PassageIds, collection: str = "") -> Trace:
    taken: dict[str, str] = {}
    searches = tuple(
        Search(retrieval.query or answer.question, tuple(it.id for it in found), found)
        for retrieval in answer.retrievals
        for found in [ids.of(retrieval.passages, taken)]
    )
    passages = tuple(passage for search in searches for passage in search.passages)
    round_ = Round(
        skill=None,
        steps=searches,
        passages=passages,
        dropped=(),
        prompt=(),
        text=answer.answer,
        answer=answer.answer,
        logprob=0.0,
        verdict=Verdict(0.0, 1.0, "word overlap"),
        cost=Cost(),
    )
    trace = Trace(
        id=answer.id,
        question=answer.question,
        method=LOGGED,
        collection=collection,
        model="",
        answer=answer.answer,
        outcome="answered" if answer.answer else "unsure",
        reason="",
        citation=cite(answer.answer, answer.question, passages),
        rounds=(round_,),
        settings=_SETTINGS,
        fingerprint=_UNOBSERVED,
        writer=answer.writer,
        history=answer.history,
    )
    return assessed(trace)


def _question(answer: LoggedAnswer, passages: Sequence[Passage]) -> Question:
    """Support that quotes a logged passage, or has its id, is that passage."""

    def id_of(piece: str) -> str:
        wanted = squeezed(piece)
        is_text = len(piece.split()) > 2
        quoted = (it.id for it in passages if is_text and wanted in squeezed(it.text))
        return next(quoted, piece)

    return Question(
        id=answer.id,
        question=answer.question,
        answers=answer.references,
        support=tuple(dict.fromkeys(map(id_of, answer.support))),
        kind="unanswerable" if answer.kind.lower() == "unanswerable" else answer.kind or None,
        source=answer.writer,
    )


def _resolved(
    questions: Sequence[Question], collection: Collection, log: Log, warn: Callable[[str], None]
) -> list[Question]:
    resolver, found = collection.resolver(), []
    for question, answer in zip(questions, log.answers, strict=True):
        logged = {it.id for retrieval in answer.retrievals for it in retrieval.passages}
        own = [it for it in question.support if it in logged or it not in answer.support]
        rest = replace(question, support=tuple(it for it in question.support if it not in own))
        rest = resolver.resolved(rest) if rest.support else rest
        found.append(replace(rest, support=(*own, *rest.support)))
    if notice := resolver.notice():
        warn(notice)
    return found


def _check_same_source(study: Study, setup: Setup) -> None:
    if not study.is_logged:
        raise SkillRagError(f"The study {study.name!r} was not imported: choose another name.")
    stored = study.setup
    if (stored.collection, stored.passages) != (setup.collection, setup.passages):
        had = f"the collection {stored.collection!r}" if stored.collection else "no collection"
        since = ", which has changed since" * (stored.collection == setup.collection)
        raise SkillRagError(
            f"The study {study.name!r} was imported with {had}{since}. Choose another name: "
            "what the observer has read is stored, and is not read again."
        )


def _check_same_answer(study: Study, trace: Trace, place: str) -> None:
    def content(it: Trace) -> tuple[object, ...]:
        return it.question, it.answer, [passage.text for passage in it.rounds[0].passages]

    if content(study.trace(trace.id, LOGGED)) != content(trace):
        raise SkillRagError(
            f"The study {study.name!r} has another answer under the id {trace.id!r} ({place}). "
            "Give all its files again in their order, with new ones last, or choose another name."
        )
