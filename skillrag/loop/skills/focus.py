"""Name the missing fact and search for just that, or read again where none is missing."""

import re

from skillrag.corpus.terms import with_names
from skillrag.loop.citing import cite, sentences
from skillrag.loop.evidence import still_useful
from skillrag.loop.program import Program, ask
from skillrag.loop.round_builder import RoundBuilder
from skillrag.loop.skill import Failure, Skill, after_failure, was_misread
from skillrag.model.requests import Request

_GAP = re.compile(r"Missing[*_ ]*:[*_\s]*(.*\w.*)")
_COPIED_TOKENS = 96


def _repair(failure: Failure, builder: RoundBuilder) -> Program[None]:
    task = builder.setup.prompts.reread
    if task and was_misread(failure.last) and not builder.edited_query:
        return _read_again(failure, builder, task)
    return _search_for_the_gap(failure, builder)


def _read_again(failure: Failure, builder: RoundBuilder, task: str) -> Program[None]:
    """The next attempt starts from the passages' own sentences, not from the model's copy."""
    written = yield from ask(Request(after_failure(failure.last, task), max_tokens=_COPIED_TOKENS))
    found = (cite(each, failure.question, builder.evidence) for each in sentences(written))
    if not (citations := list(dict.fromkeys(filter(None, found)))):
        yield from builder.note("No sentence of the passages was copied", written, malformed=True)
        return
    copied = " ".join(citation.sentence for citation in citations)
    yield from builder.note("Read again", copied)
    builder.establish(copied)
    cited = {citation.passage for citation in citations}
    builder.keep_only(passage for passage in builder.evidence if passage.id in cited)


def _search_for_the_gap(failure: Failure, builder: RoundBuilder) -> Program[None]:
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
