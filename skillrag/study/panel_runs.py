"""The runs behind the paper's panels: the loop with no typed skills, and with the model's own."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from skillrag.corpus.collection import Collection
from skillrag.errors import SkillRagError
from skillrag.grading.verdicts import judge
from skillrag.loop.pipeline import Pipeline
from skillrag.loop.program import Program, ask
from skillrag.loop.prompts.base import Prompts
from skillrag.loop.round_builder import RoundBuilder
from skillrag.loop.routers import best_untried
from skillrag.loop.skill import Failure, Skill, after_failure
from skillrag.model.requests import Reply, Request
from skillrag.study.store import Study
from skillrag.trace import Question, Round, Routing, Trace

PANELS = {"A": "probing", "B": "free", "C": "skill", "D": "invented"}

INVENTED_NOTE = "invented skills"
FEWEST_INVENTED = 6
_MOST_INVENTED = 8
_LETTERS = "ABCDEFGH"
_LINE = r"\w.*\n"
_FREE = "search again"
_DIAGNOSE = (
    "That answer is probably wrong. Diagnose in one sentence why the passages did not settle the "
    'question. Then write "Search:" and one new search query.'
)
_INVENT = (
    "That answer is wrong. Name a general search technique, in two or three words, that would "
    "repair failures like this one, and describe it in one sentence."
)


def hard_questions(study: Study, questions: Iterable[Question]) -> dict[str, Trace]:
    """Panel A's runs whose best attempt is not known to be a right answer, by question id."""
    known = {question.id: question for question in questions}

    def is_hard(answer: str, question: Question) -> bool:
        right = judge(answer, question)
        return question.unanswerable or (bool(question.answers) if right is None else not right)

    traces = (trace for trace in study.traces(PANELS["A"]) if trace.id in known)
    return {trace.id: trace for trace in traces if is_hard(trace.answer, known[trace.id])}


def free_pipeline(pipeline: Pipeline) -> Pipeline:
    """Panel B: the model diagnoses freely and writes one new query."""
    skill = Skill(_FREE, "the model diagnoses the failure freely", 0, _diagnose_and_search)
    return replace(pipeline, router=_Unrouted(), skills={_FREE: skill})


def invented_pipeline(pipeline: Pipeline, invented: Mapping[str, str]) -> Pipeline:
    """Panel D: the model routes among skills of its own, each a prompt that writes a query."""
    skills = {
        name: Skill(name, description, order, partial(_apply, name, description))
        for order, (name, description) in enumerate(invented.items())
    }
    return replace(pipeline, router=_InventedRouter(invented), skills=skills)


def invent_skills(failures: Sequence[Round], invented: dict[str, str]) -> Program[None]:
    """Fill `invented` with the names and descriptions that the model gives, one per failure."""
    for failed in failures:
        taken = f" Do not use these names: {', '.join(invented)}." if invented else ""
        messages = after_failure(failed, _INVENT + taken)
        written = yield from ask(Request(messages, "Name:", 8, r"\w[^\n]*[\n:.]"))
        name = " ".join(re.findall(r"\w+", re.split(r"[\n:.]", written)[0].lower())[:4])
        if name and name not in invented:
            opening = f"Name: {name}\nDescription:"
            written = yield from ask(Request(messages, opening, 48, r"\w\w[.\n]"))
            invented[name] = written.partition("\n")[0]
        if len(invented) == _MOST_INVENTED:
            return
    if len(invented) < FEWEST_INVENTED:
        raise SkillRagError(
            f"Panel D needs {FEWEST_INVENTED} skills named by the model, and {len(failures)} "
            f"failures gave {len(invented)}: run more questions."
        )


class _Unrouted:
    def route(self, failure: Failure, collection: Collection, prompts: Prompts) -> Program[Routing]:
        yield from ()
        return Routing("free", _FREE, {}, "This run has no typed skills.")


@dataclass(frozen=True)
class _InventedRouter:
    invented: Mapping[str, str]

    def route(self, failure: Failure, collection: Collection, prompts: Prompts) -> Program[Routing]:
        lettered = dict(zip(_LETTERS, self.invented, strict=False))
        menu = "\n".join(f"{key}. {name}: {self.invented[name]}" for key, name in lettered.items())
        task = f"That answer is probably wrong. Which technique would repair it?\n{menu}"
        options = tuple(f" {letter}" for letter in lettered)
        reply: Reply = yield Request(
            after_failure(failure.last, task), "Technique:", 1, None, options
        )
        scores = dict(zip(self.invented, reply.option_scores, strict=True))
        skill, ruled_out = best_untried(scores, failure)
        return Routing("invented", skill, scores, self.invented[skill], ruled_out=ruled_out)


def _diagnose_and_search(failure: Failure, builder: RoundBuilder) -> Program[None]:
    messages = after_failure(failure.last, _DIAGNOSE)
    written = yield from ask(Request(messages, "Diagnosis:", 48, r"\w\w[.\n]"))
    diagnosis = written.partition("\n")[0]
    yield from builder.note("Diagnosis", diagnosis)
    yield from _search(Request(messages, f"Diagnosis: {diagnosis}\nSearch:", 24, _LINE), builder)


def _apply(name: str, description: str, failure: Failure, builder: RoundBuilder) -> Program[None]:
    task = f"That answer is probably wrong. Write one new search query, by {name}: {description}"
    yield from _search(Request(after_failure(failure.last, task), "Search:", 24, _LINE), builder)


def _search(request: Request, builder: RoundBuilder) -> Program[None]:
    query = (yield from ask(request)).partition("\n")[0].strip(' "')
    if builder.is_new(query):
        yield from builder.search(query)
    else:
        yield from builder.note("No new query", query, malformed=True)
