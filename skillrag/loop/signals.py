"""What the learned routers see: the question's wording and how the search went.

Only the `diagnosis` router adds what was read from hidden states. That makes its own choices
separable in them, so they prove nothing about the paper's claim.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from skillrag.corpus.bm25 import passage_terms
from skillrag.corpus.collection import Collection
from skillrag.corpus.terms import names, terms
from skillrag.trace import Evidence, Passage

_LINK = re.compile(r"\b(?:of the|whose|whoever|that|who|where|which)\b|'s\b", re.IGNORECASE)
_ALTERNATIVE = re.compile(r"\bor\b", re.IGNORECASE)
_MOST_LEADS = 4
_RARE = 6


def signals(question: str, evidence: Sequence[Passage], collection: Collection) -> dict[str, float]:
    index, asked = collection.term_statistics(question, evidence), set(terms(question))
    held = [set(passage_terms(passage)) for passage in evidence]

    def share(some: Iterable[str]) -> float:
        total = sum(map(index.idf, sorted(asked)))
        return sum(map(index.idf, sorted(asked.intersection(some)))) / total if total else 0.0

    covered = [share(found) for found in held]
    best = evidence[covered.index(max(covered))] if evidence else Passage("", "", "")
    uncovered = asked.difference(*held)
    named = set(terms(" ".join(names(question))))
    title = set(terms(best.title))
    in_titles = Counter(term for passage in evidence for term in set(terms(passage.title)) & asked)
    leads = {
        term
        for term in terms(" ".join(names(best.text)))
        if term.isalpha() and term not in asked | title and 1 < index.frequency(term) <= _RARE
    }
    return {
        "question covered by the best passage": max(covered, default=0.0),
        "question covered by all the evidence": 1 - share(uncovered),
        "question words that no passage has": share(t for t in asked if not index.frequency(t)),
        "question words found only outside the evidence": share(filter(index.frequency, uncovered)),
        "best passage's title in the question": len(title & asked) / max(len(title), 1),
        "evidence titled after one subject": max(in_titles.values(), default=0) / max(len(held), 1),
        "names in the question": float(min(len(named), 4)),
        "names in the evidence that lead on": float(min(len(leads), _MOST_LEADS)),
        "linking words in the question": float(len(_LINK.findall(question, pos=1))),
        "question offers alternatives": float(bool(_ALTERNATIVE.search(question))),
        "search terms in the question": float(min(len(asked), 20)),
    }


def evidence_signals(evidence: Evidence | None, backed: float | None) -> dict[str, float]:
    """A round with no passages has no reading: it holds none of what is needed."""
    evidence = evidence or Evidence(0.0, 0.0, 1.0)
    return {
        "passages hold part of what is needed": evidence.partial,
        "passages hold none of what is needed": evidence.none,
        "passages back the answer": backed or 0.0,
    }
