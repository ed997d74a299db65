"""Name the missing fact, and search for just that."""

import re

from skillrag.corpus.terms import with_names
from skillrag.loop.evidence import still_useful
from skillrag.loop.program import Program, ask
from skillrag.loop.round_builder import RoundBuilder
from skillrag.loop.skill import Failure, Skill

_GAP = re.compile(r"Missing[*_ ]*:[*_\s]*(.*\w.*)")


def _repair(failure: Failure, builder: RoundBuilder) -> Program[None]:
    useful = still_useful(failure.question, failure.last)
    written = yield from ask(builder.setup.prompts.focus(failure.question, useful))
    gap = _GAP.search(written)
    known = written[: gap.start() if gap else None].strip(" \n*")
    # A small model names the gap without its subject, as in "birthplace". What is known has it.
    # A capital that opens a text does not mark a name, so a word is put before it.
    if gap is None or not builder.is_new(query := with_names(gap.group(1), f"Known {known}")):
        yield from builder.note("No new gap named", written, malformed=True)
        return
    yield from builder.note("Known", known)
    found = yield from builder.search(query)
    builder.keep_only([*useful, *found])


SKILL = Skill(
    name="focus",
    cause="the evidence is on topic but lacks one detail",
    order=2,
    repair=_repair,
)
