"""Commands that say why answers failed, and take the user's marks. None loads a language model."""

from argparse import Namespace
from collections.abc import Collection
from dataclasses import asdict
from textwrap import shorten
from typing import Any

from skillrag.cli import tables
from skillrag.cli.arguments import Commands, add_collection, count
from skillrag.cli.passages import metadata_object, show_text
from skillrag.cli.terminal import visible
from skillrag.corpus.store import open_collection
from skillrag.diagnosis.advice import Advice, advise, encoders_could_help
from skillrag.diagnosis.breakdown import Breakdown, Graded, breakdown
from skillrag.diagnosis.causes import CAUSES
from skillrag.diagnosis.forks import fork_finding
from skillrag.diagnosis.required_passages import passages_seen
from skillrag.errors import SkillRagError
from skillrag.grading.verdicts import declined, final_answer
from skillrag.storage.home import STARTER
from skillrag.study import marks
from skillrag.study.forced_skills import FORCED_RUNS
from skillrag.study.logs.importing import writers_of
from skillrag.study.logs.observing import observer_warning
from skillrag.study.store import READABLE, Study, methods_of
from skillrag.tasks import progress_bar
from skillrag.trace import LOGGED

_ANSWER_CHARACTERS = 300
_METHOD_HELP = "default: skill, or else the fullest method that the study ran"


def add_to(commands: Commands) -> None:
    command = commands.add(causes, "Say why each wrong answer of a study failed, and what helps.")
    command.add_argument("study")
    command.add_argument("--method", choices=READABLE, help=_METHOD_HELP)
    command.add_argument(
        "--encoders", action="store_true", help="also try dense, hybrid and reranking; slower"
    )
    command.add_argument(
        "--limit", type=count, default=5, metavar="N", help="questions printed a cause; default: 5"
    )

    command = commands.add(mark, "Mark an answer or a passage. With no mark, list the marks.")
    command.add_argument("question", nargs="?", help="its text, or with --study its id")
    place = command.add_mutually_exclusive_group()
    place.add_argument("--study", help="take the collection, question and answer from this study")
    place.add_argument("--collection", help="default: starter")
    command.add_argument("--method", choices=READABLE, help=_METHOD_HELP)
    verdict = command.add_mutually_exclusive_group()
    for name in ("right", "wrong"):
        verdict.add_argument(
            f"--{name}",
            nargs="?",
            const=True,
            metavar="ANSWER",
            help=f"this answer is {name}; with --study, by default the run's answer or refusal",
        )
    for name, means in {"support": "is", "not-support": "is not"}.items():
        command.add_argument(
            f"--{name}", action="append", default=[], metavar="ID", help=f"a passage that {means}"
        )
    command.add_argument("--clear", action="store_true", help="withdraw the question's marks")

    command = commands.add(chunks, "List a collection's files, or print one file's chunks.")
    command.add_argument("file", nargs="?", help="as it is named in citations")
    add_collection(command)
    command.add_argument("--start", type=count, default=1, metavar="N", help="the first to print")
    command.add_argument("--limit", type=count, default=20, metavar="N", help="default: 20")


def causes(arguments: Namespace) -> dict[str, Any]:
    notices: list[str] = []
    with progress_bar() as report:
        found = breakdown(Study.open(arguments.study), arguments.method, report)
        advice = advise(found, arguments.encoders, report, notices.append)
    _show_breakdown(found, arguments.limit)
    _show_advice(advice)
    if found.left_out:
        print(f"\n{found.left_out}")
    for notice in notices:
        print(visible(notice))
    if not arguments.encoders and encoders_could_help(found):
        print("\nAdd --encoders to try dense, hybrid and reranking as well.")
    return {
        "study": found.study.name,
        "method": found.run,
        "questions": len(found.graded),
        "right": len(found.judged(True)),
        "wrong": len(found.judged(False)),
        "unjudged": [each.question.id for each in found.judged(None)],
        "cannot_tell": [each.question.id for each in found.graded if each.judgement.cannot_tell],
        "notices": list(filter(None, [found.notice, *notices])),
        "causes": {
            name: {
                "count": number,
                "share": asdict(share) if (share := found.share(name)) else None,
                "questions": [_entry(each) for each in found.caused_by(name)],
            }
            for name, number in found.counts().items()
        },
        "advice": [asdict(each) for each in advice],
    } | ({"suspects": list(map(_suspect, found.suspects()))} if found.run == LOGGED else {})


def mark(arguments: Namespace) -> list[dict[str, Any]]:
    collection, question = arguments.collection or STARTER, arguments.question
    study = Study.open(arguments.study) if arguments.study else None
    if study:
        collection = study.setup.collection
    answer = arguments.wrong if arguments.right is None else arguments.right
    if question is None:
        if answer is not None or arguments.support or arguments.not_support or arguments.clear:
            raise SkillRagError("Name the question first, as in: mark QUESTION --right ANSWER.")
    else:
        seen: Collection[str] = ()
        if study:
            id_, question = _find(study, question)
            run = arguments.method or next(iter(methods_of(study)), "skill")
            if answer is True:
                answer = final_answer(study.trace(id_, run))
            if arguments.support and (study.is_logged or not collection):
                seen = passages_seen(study.trace(id_, run))
        if answer is True:
            raise SkillRagError("Give the answer after --right or --wrong, or name a --study.")
        _apply(arguments, collection, question, answer, seen)
    listed = marks.marks_of(collection, question)
    for each in listed:
        says = {"answer": ("wrong", "right"), "support": ("not support", "support")}[each.kind]
        print(visible(f"{each.question}  {says[each.verdict]}: {each.value}"))
    if not listed:
        place = f"in {collection!r}" if collection else "in studies without a collection"
        print(f"No marks{' on this question' if question else ''} {place}.")
    return [asdict(each) for each in listed]


def chunks(arguments: Namespace) -> list[dict[str, Any]]:
    collection = open_collection(arguments.collection)
    files = collection.files()
    if arguments.file is None:
        tables.show_table(["File", "chunks"], [[visible(name), n] for name, n in files.items()])
        return [{"file": name, "chunks": number} for name, number in files.items()]
    if arguments.file not in files:
        raise SkillRagError(
            f"The collection {collection.name!r} has no file {arguments.file!r}. "
            "Leave the name out to list its files."
        )
    first, total = arguments.start, files[arguments.file]
    if first > total:
        raise SkillRagError(f"--start is {first:,}, and {arguments.file!r} has {total:,} chunks.")
    page = collection.passages_of(arguments.file)[first - 1 : first - 1 + arguments.limit]
    for number, passage in enumerate(page, first):
        print(visible(f"{number}. {passage.title} ({passage.source})\n   id: {passage.id}"))
        show_text(passage)
    if (following := first + len(page)) <= total:
        print(f"{total - following + 1:,} more: add --start {following}")
    return [
        {"id": p.id, "title": p.title, "text": p.text, "source": p.source}
        | {"metadata": metadata_object(p)}
        for p in page
    ]


def _find(study: Study, wanted: str) -> tuple[str, str]:
    questions = study.questions()
    found = [q for q in questions if q.id == wanted] or [
        q for q in questions if q.question == wanted
    ]
    if not found:
        raise SkillRagError(f"The study {study.name!r} has no question {wanted!r}.")
    return found[0].id, found[0].question


def _apply(
    arguments: Namespace, name: str, question: str, answer: str | None, seen: Collection[str]
) -> None:
    # A study outlives its collection, and its answers can still be marked.
    unseen = [id_ for id_ in arguments.support if id_ not in seen]
    if unseen and not name:
        raise SkillRagError(f"This answer has no passage {unseen[0]!r}: `export` prints the ids.")
    if unseen or not arguments.study:
        collection = open_collection(name)
        if unknown := [id_ for id_ in unseen if not collection.passage(id_)]:
            raise SkillRagError(
                f"The collection {name!r} has no passage {unknown[0]!r}: "
                "`skillrag chunks` prints the ids."
            )
    if arguments.clear:
        marks.clear_marks(name, question)
    if answer is not None:
        marks.mark_answer(name, question, answer, arguments.right is not None)
    for id_ in [*arguments.support, *arguments.not_support]:
        marks.mark_support(name, question, id_, id_ in arguments.support)


def _entry(each: Graded) -> dict[str, Any]:
    assert each.cause is not None
    cause = {key: value for key, value in asdict(each.cause).items() if key != "name"}
    question = each.question
    run = {"answer": each.trace.answer, "declined": declined(each.trace)}
    verdict = {"reason": each.judgement.reason}
    return {"id": question.id, "question": question.question} | run | verdict | cause


def _suspect(each: Graded) -> dict[str, Any]:
    trace, round_ = each.trace, each.trace.rounds[0]
    return {
        "id": trace.id,
        "question": trace.question,
        "answer": trace.answer,
        "confidence": round_.confidence,
        "diagnosis": trace.reason,
        "skill": round_.routed,
        "unbacked": list(round_.unbacked),
    }


def _show_breakdown(found: Breakdown, limit: int) -> None:
    right, wrong, unjudged = (len(found.judged(verdict)) for verdict in (True, False, None))
    print(
        f"{found.study.name}, method {found.run}: {len(found.graded)} of {found.planned} "
        f"questions. Right: {right}, wrong: {wrong}, not judged: {unjudged}."
    )
    if found.run == LOGGED:
        _show_origin(found)
    if found.notice:
        print(found.notice)
    if any(found.counts().values()):
        rows = [
            [name, n, sum(each.guessed for each in found.caused_by(name)), str(found.share(name))]
            for name, n in found.counts().items()
        ]
        tables.show_table(["Cause", "answers", "of which guessed", "share [95% interval]"], rows)
    for name, rule in CAUSES.items():
        _show_questions(f"{name.capitalize()}. {rule}", found.caused_by(name), found, limit)
    how = f"skillrag mark ID --study {found.study.name} --method {found.run} --right (or --wrong)"
    unjudged_ones = found.judged(None)
    groups = {"The judge cannot tell": [it for it in unjudged_ones if it.judgement.cannot_tell]}
    if found.run == LOGGED:
        groups["The most suspect of those not judged"] = found.suspects()
    else:
        groups["Not judged"] = [it for it in unjudged_ones if not it.judgement.cannot_tell]
    for heading, group in groups.items():
        _show_questions(f"{heading}. Mark each with: {how}", group, found, limit)


def _show_origin(found: Breakdown) -> None:
    observer = found.study.setup.model
    observed = sum(each.trace.rounds[0].evidence is not None for each in found.graded)
    read = f"{observer} has observed {observed:,}" if observed else "No model has observed them"
    print(visible(f"The answers are by {', '.join(writers_of(found.study))}. {read}."))
    if warning := observer_warning(observer):
        print(warning)


def _show_logged(each: Graded, found: Breakdown) -> None:
    round_ = each.trace.rounds[0]
    if round_.evidence or not each.cause:
        skill = f" Try {round_.routed}." if round_.routed else ""
        by = f"{round_.confidence:.0%} by {round_.verdict.gate}"
        print(visible(f"    {by}. {each.trace.reason}{skill}"))
    for id_, run in found.study.finished():
        if id_ == each.question.id and run in FORCED_RUNS:
            finding = fork_finding(found.study.trace(id_, run), each.question, found.collection)
            print(visible(f"    {finding}"))


def _show_questions(heading: str, group: list[Graded], found: Breakdown, limit: int) -> None:
    if group:
        print(f"\n{heading}")
    for each in group[:limit]:
        answered = each.trace.outcome == "answered"
        said = each.trace.answer + ("" if answered else " (a guess: the run declined)")
        if found.run == LOGGED:
            said = shorten(each.trace.answer, _ANSWER_CHARACTERS, placeholder=" …") or "(no answer)"
        print(visible(f"  {each.question.id}: {each.question.question} -> {said}"))
        if each.judgement.cannot_tell:
            print(visible(f"    Reference: {' | '.join(each.question.answers)}"))
        if each.question.gradable and answered:
            print(visible(f"    {each.judgement.reason}"))
        if each.cause:
            print(visible(f"    {each.cause.evidence}"))
        if found.run == LOGGED:
            _show_logged(each, found)
    if len(group) > limit:
        print(f"  And {len(group) - limit} more: raise --limit.")


def _show_advice(advice: list[Advice]) -> None:
    for heading, worthwhile in {"What to change": True, "What would not help": False}.items():
        if group := [each for each in advice if each.worthwhile is worthwhile]:
            print(f"\n{heading}")
        for each in group:
            untried = "" if each.tried else " (not tried)"
            print(f"  {each.change}{untried}. {each.finding} Share: {each.share}.")
