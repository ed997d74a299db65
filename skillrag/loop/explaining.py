"""One plain sentence on why an attempt was turned down, from what the round itself shows."""

import re
from itertools import groupby

from skillrag.corpus.bm25 import passage_terms
from skillrag.corpus.terms import names, terms, words
from skillrag.grading.lexicon import is_vague
from skillrag.grading.refusals import is_refusal
from skillrag.loop.check import SURELY_ENOUGH
from skillrag.loop.citing import cite
from skillrag.trace import Round, Verdict

_MOST_QUOTED = 2
_QUOTED_CHARACTERS = 60
_SHORTEST_WORD = 4
# They shape a question, or name the kind of answer, which a passage gives without naming it.
_ASKING = frozenset(
    terms(
        "tell name identify list show explain please should must cannot about after before towards "
        "than because behind being between inside outside each more several afterwards actually "
        "apparently really someone somebody something somewhere anyone anybody anything anywhere "
        "everyone everything nothing myself yourself theirs yours give specify remind describe "
        "provide according while during every again also both some once over under above "
        "year date number amount person"
    )
)


def explain(question: str, round_: Round) -> str:
    """What is said of words is exact. What rests on the observer is said to be probable."""
    if not round_.passages:
        if round_.closed_book:
            return "The model is not sure enough of this from memory."
        return "No passage matched the search, so the model had nothing to read."
    # Without probes the evidence is one bare Yes or No, which says no more than the gate did.
    probed = round_.evidence if round_.verdict.gate != "check turn" else None
    state = probed.likeliest if probed else None
    held, lacking = _subjects(question, round_)
    answer = _of_the_answer(question, round_)
    if probed and state == "enough":
        hold = "probably hold" if probed.enough >= SURELY_ENOUGH else "may hold"
        return f"The passages {hold} what is needed, but {answer}."
    if lacking and held:
        coverage = f"mention {_listed(held, 'and')} but not {_listed(lacking, 'or')}"
    elif lacking:
        coverage = f"do not mention {_listed(lacking, 'or')}"
    else:
        coverage = f"mention {_listed(held, 'and')}" if held else "match the search"
    if state is None:
        return f"The passages {coverage}, {'and' if lacking else 'but'} {answer}."
    share = "only part" if state == "partial" else "little or none"
    joined = "and" if lacking else "but"
    return f"The passages {coverage}, {joined} probably hold {share} of what the question needs."


def _subjects(question: str, round_: Round) -> tuple[list[str], list[str]]:
    """The question's names and main words that some passage has, and those that none has."""
    named = _name_phrases(question)
    skipped = _ASKING.union(terms(" ".join(named)))
    common = [
        word
        for word in dict.fromkeys(match.group() for match in words(question))
        if (len(word) >= _SHORTEST_WORD or not word.isascii())
        and not skipped.issuperset(terms(word))
        and not any(map(is_vague, terms(word)))
    ]
    subjects = [*named, *sorted(common, key=len, reverse=True)]
    passages = [set(passage_terms(passage)) for passage in round_.passages]
    held = [it for it in subjects if any(each.issuperset(terms(it)) for each in passages)]
    return held, [it for it in subjects if it not in held]


def _name_phrases(question: str) -> list[str]:
    """Neighbouring names as one, such as "Perfect Blue" or "Gone With The Wind"."""
    named, unpossessed = set(names(question)), (it for it in words(question) if it[0] != "s")
    # A capitalised "The" joins the names on either side of it, unless it opens a sentence.
    joined = groupby(unpossessed, lambda it: it[0] in named or _is_inside_a_title(it))
    runs = [[it for it in run if it[0] in named] for _, run in joined]
    return list(dict.fromkeys(question[run[0].start() : run[-1].end()] for run in runs if run))


def _is_inside_a_title(word: re.Match[str]) -> bool:
    return word[0].istitle() and word.string[: word.start()].rstrip()[-1:].isalnum()


def _of_the_answer(question: str, round_: Round) -> str:
    if not round_.answer or is_refusal(round_.answer):
        return "the model gave no answer"
    answer = f"the answer {_quoted(round_.answer)}"
    if citation := cite(round_.answer, f"{question} {round_.text}", round_.passages):
        source = _quoted(citation.title) if citation.title else "one of them"
        return f"{answer}, taken from {source}, may not be what was asked for"
    return f"{answer} is not stated in any of them"


def _listed(subjects: list[str], conjunction: str) -> str:
    return f" {conjunction} ".join(map(_quoted, subjects[:_MOST_QUOTED]))


def _quoted(text: str) -> str:
    line = " ".join(text.split())
    return f"“{line[:_QUOTED_CHARACTERS].rstrip()}{'…' * (len(line) > _QUOTED_CHARACTERS)}”"


def shown_percents(verdict: Verdict) -> tuple[int, int]:
    """Its confidence and threshold, rounded so that a failure never looks like a pass."""
    has, needed = round(100 * verdict.confidence), round(100 * verdict.threshold)
    return has if verdict.passed else min(has, max(needed - 1, 0)), needed
