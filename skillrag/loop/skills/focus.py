"""Name the missing fact, and search for just that."""

import re

from skillrag.loop.answering import few_shot, passage_line
from skillrag.loop.evidence import still_useful
from skillrag.loop.kit import Failure, Program
from skillrag.loop.skill import Skill
from skillrag.loop.workbench import Workbench, ask
from skillrag.model.requests import Request
from skillrag.retrieval.terms import with_names

_INSTRUCTION = (
    "The passages are on topic but lack one detail. Do not answer the question. "
    "Say what is known, then write a short search for only the missing detail."
)
_OPENING = "Known:"
_EXAMPLES = (
    (
        "- [Loans] Members may borrow six books for 21 days. Late books incur a Band C fee.",
        "I'm a member and kept a library book too long. What will that cost me?",
        "Late books incur a Band C fee.\nMissing: Band C fee amount",
    ),
    (
        "- [Grey Harvest] Grey Harvest is a 1954 film by Ilse Corran, starring Tom Ansby.",
        "Where was the director of Grey Harvest born?",
        "The director is Ilse Corran.\nMissing: Ilse Corran birthplace",
    ),
    (
        "- [Varn Tunnel] The Varn Tunnel runs under the estuary and opened in 1968.",
        "The Varn Tunnel under the estuary took years to dig. What was the boring machine called?",
        "The tunnel opened in 1968.\nMissing: boring machine name",
    ),
)
_GAP = re.compile(r"Missing[*_ ]*:[*_\s]*(.*\w.*)")


def _repair(failure: Failure, bench: Workbench) -> Program[None]:
    shots = [
        (f"Passages:\n{evidence}\n\nQuestion: {asked}", f"{_OPENING} {reply}")
        for evidence, asked, reply in _EXAMPLES
    ]
    useful = still_useful(failure.question, failure.last)
    evidence = "\n".join(passage_line(passage) for passage in useful)
    messages = few_shot(
        _INSTRUCTION, shots, f"Passages:\n{evidence}\n\nQuestion: {failure.question}"
    )
    written = yield from ask(Request(messages, _OPENING, max_tokens=72, until=_GAP.pattern + r"\n"))
    gap = _GAP.search(written)
    known = written[: gap.start() if gap else None].strip(" \n*")
    # A small model names the gap without its subject, as in "birthplace". What is known has it.
    # A capital that opens a text does not mark a name, so a word is put before it.
    if gap is None or not bench.is_new(query := with_names(gap.group(1), f"Known {known}")):
        yield from bench.note("No new gap named", written, malformed=True)
        return
    yield from bench.note("Known", known)
    found = yield from bench.search(query)
    bench.keep_only([*useful, *found])


SKILL = Skill(
    name="focus",
    cause="the evidence is on topic but lacks one detail",
    order=2,
    repair=_repair,
)
