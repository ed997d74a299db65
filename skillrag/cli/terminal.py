"""A run, as a terminal shows it while it happens."""

import re
from collections.abc import Iterable

from skillrag.loop.events import Answering, Began, Event, Finished, Writing
from skillrag.loop.explaining import explain, shown_percents
from skillrag.trace import Note, Round, Routing, Search, Trace

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def visible(text: str) -> str:
    """Text that cannot steer the terminal."""
    return _CONTROL.sub(" ", text)


def show_run(events: Iterable[Event], question: str) -> Trace:
    number, streamed = 0, None
    for event in events:
        match event:
            case Began(skill, closed_book):
                number += 1
                _say(f"\nRound {number}: {skill or ('from memory' if closed_book else 'search')}")
            case Search(query=query, passages=passages):
                _say(f"  Search: {query}")
                for passage in passages:
                    _say(f"    {passage.score:5.1f}  {passage.title or passage.text[:60]}")
                if not passages:
                    _say("    No new passage matches this query.")
            case Note(label, text, malformed):
                _say(f"  {'This reply could not be used. ' * malformed}{label}: {_flat(text)}")
            case Answering():
                streamed = ""
                _say("  Attempt: ", end="")
            case Writing(text) if streamed is not None:
                # A character split over two tokens shows as U+FFFD until its second half comes.
                streamed = _continue(streamed, _flat(text).rstrip("\ufffd"))
            case Round():
                _continue(streamed or "", _flat(event.text))
                streamed = None
                _show_verdict(question, event)
            case Routing():
                _show_routing(event)
            case Finished(trace):
                _show_ending(trace)
                return trace
    raise AssertionError("A run ends with its trace or with an error.")


def _show_verdict(question: str, round_: Round) -> None:
    verdict = round_.verdict
    has, needed = shown_percents(verdict)
    _say(
        f"\n  Probably {'right' if verdict.passed else 'wrong'}: {has}% "
        f"confident, and {needed}% is needed ({round_.cost.seconds:.1f} s)."
    )
    if not (verdict.passed or round_.closed_book):
        _say(f"  {explain(question, round_)}")


def _show_routing(routing: Routing) -> None:
    if routing.router == "prompt":
        _say(f"  The model's own diagnosis: {routing.diagnosis}")
    _say(f"  Next skill: {routing.skill}")


def _show_ending(trace: Trace) -> None:
    if trace.outcome != "answered":
        _say(f"\nI could not find this. {trace.reason}\nBest guess, not trusted: {trace.answer}")
        return
    _say(f"\nAnswer: {trace.answer}")
    if citation := trace.citation:
        _say(f'  "{citation.sentence}" ({citation.source or citation.title or citation.passage})')
    elif trace.rounds[-1].passages:
        _say("  No single sentence of the passages holds this answer.")
    else:
        _say("  From the model's own memory, with no evidence.")


def _continue(shown: str, text: str) -> str:
    if not text.startswith(shown):
        return shown
    _say(text[len(shown) :], end="")
    return text


def _flat(text: str) -> str:
    return " ".join(text.split())


def _say(text: str, end: str = "\n") -> None:
    print(visible(text), end=end, flush=True)
