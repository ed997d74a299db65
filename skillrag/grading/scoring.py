"""Whether an answer is right: EM, ACC and F1 after SQuAD's normalisation."""

import string
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import regex

_PUNCTUATION = str.maketrans("", "", string.punctuation + "，。、！？；：「」『』（）《》")
_ARTICLE = regex.compile(r"\b(?:a|an|the)\b")
_CJK = r"\p{Han}\p{Hiragana}\p{Katakana}"
_TOKEN = regex.compile(rf"[{_CJK}]|[^\s{_CJK}]+")


@dataclass(frozen=True)
class Score:
    em: float
    acc: float
    f1: float


def normalise(text: str) -> str:
    return " ".join(_ARTICLE.sub(" ", text.lower().translate(_PUNCTUATION)).split())


def score(prediction: str, answers: Sequence[str]) -> Score:
    predicted = normalise(prediction)
    golds = [normalise(answer) for answer in answers]
    return Score(
        em=float(bool(prediction.strip()) and predicted in golds),
        # A gold answer such as "The" normalises to nothing, which every text would contain.
        acc=float(any(gold and gold in predicted for gold in golds)),
        f1=max((_f1(predicted, gold) for gold in golds), default=0.0),
    )


def _f1(predicted: str, gold: str) -> float:
    # Chinese and Japanese have no spaces, so each character is a token.
    ours, theirs = _TOKEN.findall(predicted), _TOKEN.findall(gold)
    common = (Counter(ours) & Counter(theirs)).total()
    return 2 * common / (len(ours) + len(theirs)) if common else 0.0
