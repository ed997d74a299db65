"""Restate the query in the words that a document would use."""

from skillrag.corpus.terms import terms, with_names
from skillrag.loop.evidence import named_in
from skillrag.loop.program import Program, ask
from skillrag.loop.round_builder import RoundBuilder
from skillrag.loop.skill import Failure, Skill


def _repair(failure: Failure, builder: RoundBuilder) -> Program[None]:
    written = yield from ask(builder.setup.prompts.rewrite(failure.question))
    query = with_names(written, failure.question)
    if terms(written) and builder.is_new(query):
        found = yield from builder.search(query)
        # What only the old wording matched would draw the same wrong answer again.
        named = named_in(failure.question, failure.last.passages)
        builder.keep_only([*named, *builder.found_again(), *found])
    else:
        yield from builder.note("No new query", written, malformed=True)


SKILL = Skill(
    name="rewrite",
    cause="the question's wording does not match the collection's",
    order=0,
    repair=_repair,
)
