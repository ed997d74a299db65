"""What a fork of a logged answer showed, in a sentence or two."""

from dataclasses import replace

from skillrag.corpus.collection import Collection
from skillrag.diagnosis.required_passages import required_passages
from skillrag.grading.verdicts import is_right_answer
from skillrag.trace import Question, Search, Trace


def fork_finding(fork: Trace, question: Question, collection: Collection | None) -> str:
    """Such as: rewrite would have found it at rank 1, with the query “…”."""
    last = fork.rounds[-1]
    skill = last.skill or "This fork"
    searches = [step for step in last.steps if isinstance(step, Search) and step.query]
    verdict = {True: ", which is right", False: ", which is wrong", None: ""}
    right = verdict[is_right_answer(last.answer, question)]
    answered = f"The local model then answered “{last.answer}”{right}."
    if not fork.rounds[1:]:
        return "This fork stopped at the logged answer."
    if not searches:
        return f"{skill} made no new search. {answered}"
    required = required_passages(question, replace(fork, rounds=fork.rounds[:1]), collection)
    missing = required.unmet(passage.id for passage in fork.rounds[0].passages)
    places = [
        min(
            (
                (it.ranking.index(id_) + 1, it.query)
                for it in searches
                for id_ in any_of
                if id_ in it.ranking
            ),
            default=None,
        )
        for any_of in missing
    ]
    if not missing or required.absent:
        count = sum(len(search.passages) for search in searches)
        found = f"searched for “{searches[0].query}” and added {count} passage{'s' * (count != 1)}"
    elif None in places:
        found = f"would not have found it either, with the query “{searches[0].query}”"
    else:
        rank, query = max(filter(None, places))
        found = f"would have found it at rank {rank}, with the query “{query}”"
    return f"{skill} {found}. {answered}"
