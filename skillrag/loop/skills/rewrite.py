"""Restate the query in the words that a document would use."""

from skillrag.loop.answering import few_shot
from skillrag.loop.evidence import named_in
from skillrag.loop.kit import Failure, Program
from skillrag.loop.skill import Skill
from skillrag.loop.workbench import Workbench, ask
from skillrag.model.requests import Request
from skillrag.retrieval.terms import terms, with_names

_INSTRUCTION = (
    "A search failed because the question uses everyday words. Do not answer it. "
    "List the formal terms and synonyms that a handbook or an encyclopaedia would use."
)
_OPENING = "Formal terms:"
_EXAMPLES = (
    (
        "How long before the landlord can throw me out for not paying?",
        "eviction, notice period, rent arrears, tenancy termination",
    ),
    (
        "who came up with the thing doctors use to listen to your chest",
        "stethoscope, inventor, invented, physician",
    ),
    (
        "My Orbis T4 keeps going dead when it's freezing outside. What should I do?",
        "Orbis T4, battery drain, shutdown, low temperature, cold weather",
    ),
    (
        "When is the next Harbour Lights show on telly?",
        "Harbour Lights, television series, episode, broadcast, premiere date",
    ),
)


def _repair(failure: Failure, bench: Workbench) -> Program[None]:
    shots = [(f"Question: {asked}", f"{_OPENING} {reply}") for asked, reply in _EXAMPLES]
    messages = few_shot(_INSTRUCTION, shots, f"Question: {failure.question}")
    written = yield from ask(Request(messages, _OPENING, max_tokens=24, until=r"\S.*\n"))
    query = with_names(written, failure.question)
    if terms(written) and bench.is_new(query):
        found = yield from bench.search(query)
        # What only the old wording matched would draw the same wrong answer again.
        named = named_in(failure.question, failure.last.passages)
        bench.keep_only([*named, *bench.found_again(), *found])
    else:
        yield from bench.note("No new query", written, malformed=True)


SKILL = Skill(
    name="rewrite",
    cause="the question's wording does not match the collection's",
    order=0,
    repair=_repair,
)
