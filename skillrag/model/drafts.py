"""Speculative decoding by lookup: a reply copies its passages, and the phrases of earlier replies.

The model checks a draft in the same pass, so apart from rounding it changes only the speed.
"""

import numpy as np

_REMEMBERED = 2000
_LONGEST_MATCH = 6
_WEIGHT_PER_TOKEN = 4
_HALVING_DISTANCE = 1000
# A guess must be this likely to fill a row that costs little, or one that costs in full.
_WORTH_A_FREE_ROW, _WORTH_A_ROW = 0.07, 0.6


class Drafter:
    def __init__(self) -> None:
        self._replies: list[int] = []

    def remember(self, prompt: list[int], reply: list[int]) -> None:
        # With the prompt's end, since replies to one kind of prompt begin alike.
        self._replies = [*self._replies, *prompt[-_LONGEST_MATCH:], *reply][-_REMEMBERED:]

    def draft(self, tokens: list[int], free: int, most: int) -> list[int]:
        """Up to `most` guesses at what follows, of which the first `free` cost little to check."""
        seen, chance = np.array(self._replies + tokens), 1.0
        guesses: list[int] = []
        while len(guesses) < most:
            token, likelihood = _likeliest(seen, tokens[-_LONGEST_MATCH:] + guesses)
            chance *= likelihood
            if chance < (_WORTH_A_FREE_ROW if len(guesses) < free else _WORTH_A_ROW):
                break
            guesses.append(token)
        return guesses


def _likeliest(seen: np.ndarray, latest: list[int]) -> tuple[int, float]:
    """Each place where the latest tokens stood votes for its next: long and recent matches most."""
    ends = np.flatnonzero(seen[:-1] == latest[-1])
    if not len(ends):
        return 0, 0.0
    votes, matching = 1 / (1 + (len(seen) - ends) / _HALVING_DISTANCE), np.ones(len(ends), bool)
    for back in range(1, min(len(latest), _LONGEST_MATCH)):
        matching &= seen.take(ends - back, mode="clip") == latest[-1 - back]
        votes[matching] *= _WEIGHT_PER_TOKEN
    candidates, which = np.unique(seen[ends + 1], return_inverse=True)
    totals = np.bincount(which, votes)
    # One vote, and a little of every chance, goes to a token that has not been seen here.
    return int(candidates[totals.argmax()]), float(0.93 * totals.max() / (totals.sum() + 1))
