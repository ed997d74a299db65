"""One program for each kind of question. The harder kinds fall back on a direct question."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from skillrag.corpus.collection import Collection
from skillrag.corpus.terms import terms
from skillrag.loop.program import Program, ask
from skillrag.study.drafting import checks, prompts
from skillrag.study.drafting.checks import DraftRejectedError
from skillrag.study.drafting.sentences import Sentence, sentences_of

DIRECT = "direct"
_RELATED = 12
_PARTNERS = 2


@dataclass(frozen=True)
class Draft:
    kind: str
    question: str
    answer: str = ""
    support: tuple[Sentence, ...] = ()


def _direct(sentence: Sentence, collection: Collection) -> Program[Draft]:
    request = prompts.write(sentence)
    answer, _, question = (request.opening + (yield from ask(request))).partition("\nQuestion:")
    question, answer = _first_line(question), _first_line(answer.removeprefix("Answer:"))
    answer = answer.removesuffix(".")
    checks.check_question(question, sentence)
    yield from _check_answered(question, answer, sentence)
    return Draft(DIRECT, question, answer, (sentence,))


def _reworded(sentence: Sentence, collection: Collection) -> Program[Draft]:
    draft = yield from _direct(sentence, collection)
    question = _first_line((yield from ask(prompts.reword(draft.question))))
    with suppress(DraftRejectedError):
        checks.check_question(question, sentence)
        checks.check_reworded(question, draft.question, sentence)
        yield from _check_answered(question, draft.answer, sentence)
        return replace(draft, kind="reworded", question=question)
    return draft


def _two_passage(sentence: Sentence, collection: Collection) -> Program[Draft]:
    """Two checked questions on one subject, asked as one: small models cannot chain two facts."""
    first = yield from _direct(sentence, collection)
    for partner in _partners(first, collection)[:_PARTNERS]:
        with suppress(DraftRejectedError):
            second = yield from _direct(partner, collection)
            if _is_apart(first, second) and _is_apart(second, first):
                rest = second.question[0].lower() + second.question[1:]
                question = f"{first.question[:-1]}, and {rest}"
                answer = f"{first.answer}; {second.answer}"
                return Draft("two-passage", question, answer, (sentence, partner))
    return first


def _unanswerable(sentence: Sentence, collection: Collection) -> Program[Draft]:
    question = _first_line((yield from ask(prompts.beyond(sentence))))
    checks.check_question(question, sentence)
    checks.check_unanswerable(question, collection)
    return Draft("unanswerable", question)


KINDS: dict[str, Callable[[Sentence, Collection], Program[Draft]]] = {
    DIRECT: _direct,
    "reworded": _reworded,
    "two-passage": _two_passage,
    "unanswerable": _unanswerable,
}


def _check_answered(question: str, answer: str, sentence: Sentence) -> Program[None]:
    checks.check_answer(answer, question, sentence)
    reply = yield from ask(prompts.read(sentence, question))
    checks.check_read_back(_first_line(reply), question, answer)


def _partners(draft: Draft, collection: Collection) -> list[Sentence]:
    """Sentences on the draft's subject, such that neither passage holds the other's sentence."""
    (own,) = draft.support
    return [
        sentence
        for passage in collection.search(f"{own.topic} {draft.question}", _RELATED)
        for sentence in sentences_of(passage, collection)[:1]
        if sentence.weakness <= max(own.weakness, 1)
        and sentence.text not in " ".join(own.passage.text.split())
        and own.text not in " ".join(passage.text.split())
    ]


def _is_apart(one: Draft, other: Draft) -> bool:
    """Whether the first one's answer takes its own passage to find."""
    given = terms(f"{other.question} {other.support[0].passage.text}")
    return not set(terms(one.answer)) <= set(given)


def _first_line(text: str) -> str:
    return " ".join(text.strip().partition("\n")[0].split())
