"""The rules that a drafted question must pass. Each raises `DraftRejectedError` with its reason."""

import re

from skillrag.corpus.bm25 import passage_terms
from skillrag.corpus.collection import Collection
from skillrag.corpus.terms import names, terms
from skillrag.grading.verdicts import judge
from skillrag.study.drafting.sentences import PLACES, Sentence
from skillrag.trace import Question

_POINTS_AT_TEXT = re.compile(
    r"(?i)\b(?:this|these|here|above|below|following|mentioned|described|discussed|according to"
    rf"|the (?:text|passage|sentence|topic|example|section|chapter|author|{PLACES}))\b"
)
_MOST_ANSWER_WORDS = 8
_MOST_QUESTION_CHARACTERS = 300
_FEWEST_NEW_TERMS = 2
# A long reply may hold the answer by chance.
_MOST_ADDED_TERMS = 2
_SEARCHED = 10
# A passage with this much of a question's words, weighed by their rarity, may well answer it.
_COVERED = 0.6


class DraftRejectedError(Exception):
    """Its message is one of a few reasons, which are counted."""


def check_question(question: str, sentence: Sentence) -> None:
    if not question.endswith(("?", "？")) or len(question) > _MOST_QUESTION_CHARACTERS:
        raise DraftRejectedError("not one short question")
    if _POINTS_AT_TEXT.search(question) or len(terms(question)) < 2:
        raise DraftRejectedError("not clear without the passage")
    known = set(passage_terms(sentence.passage))
    if known.isdisjoint(terms(question)) or not known.issuperset(terms(" ".join(names(question)))):
        raise DraftRejectedError("about something else than the passage")


def check_answer(answer: str, question: str, sentence: Sentence) -> None:
    whole_words = rf"(?i)(?<![a-z\d]){re.escape(answer)}(?![a-z\d])"
    if not terms(answer) or not re.search(whole_words, sentence.text):
        raise DraftRejectedError("the answer is not in the passage")
    if len(answer.split()) > _MOST_ANSWER_WORDS:
        raise DraftRejectedError("the answer is too long to judge")
    if set(terms(answer)) <= set(terms(question)):
        raise DraftRejectedError("the question gives its answer away")


def check_read_back(reply: str, question: str, answer: str) -> None:
    """`reply` is the model's answer from the passage, given without sight of the drafted one."""
    added = set(terms(reply)) - set(terms(f"{question} {answer}"))
    if not judge(reply, Question("", question, (answer,))) or len(added) > _MOST_ADDED_TERMS:
        raise DraftRejectedError("reading the passage gave another answer")


def check_reworded(reworded: str, question: str, sentence: Sentence) -> None:
    held, known, asked = set(terms(reworded)), set(terms(sentence.text)), set(terms(question))
    if not held.issuperset(terms(" ".join(names(question)))):
        raise DraftRejectedError("the rewording lost a name")
    if 2 * len(held & asked) < len(asked):
        raise DraftRejectedError("the rewording may ask something else")
    if len(held - known) < _FEWEST_NEW_TERMS or len(held & known) >= len(known & asked):
        raise DraftRejectedError("the rewording kept the passage's words")


def check_unanswerable(question: str, collection: Collection) -> None:
    weights = {term: collection.bm25.idf(term) for term in terms(question)}
    for passage in collection.search(question, _SEARCHED):
        covered = sum(weights.get(term, 0) for term in set(passage_terms(passage)))
        if covered >= _COVERED * sum(weights.values()):
            raise DraftRejectedError("a passage may answer it")
