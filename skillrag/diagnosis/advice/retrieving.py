"""Advice on getting the support into the prompt."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from skillrag.corpus.collection import Collection
from skillrag.corpus.store import open_collection
from skillrag.diagnosis import causes
from skillrag.diagnosis.advice.finding import Advice, measured, untried
from skillrag.diagnosis.breakdown import Breakdown, Graded
from skillrag.diagnosis.required_passages import passages_seen, required_passages, searches
from skillrag.errors import SkillRagError
from skillrag.retrieval.registry import DISTINCT, open_retriever, uses_encoder
from skillrag.settings import MAX_K, MAX_ROUNDS, Settings
from skillrag.tasks import Progress, Report
from skillrag.trace import Search

_DEPTH = 20
_TOKEN_STEP = 50
_MAX_TOKENS = 2000


def missed(found: Breakdown) -> list[Graded]:
    """Wrong answers whose support is known, and was searched for in vain."""
    names = (causes.SPLIT, causes.NEVER_RETRIEVED, causes.BELOW_CUT, causes.GAVE_UP)
    failed = found.surely_caused_by(*names)
    return [each for each in failed if each.required.each and searches(each.trace)]


def add_documents(found: Breakdown) -> Iterator[Advice]:
    if absent := found.surely_caused_by(causes.NOT_IN_COLLECTION):
        problem = "The collection has no support for {} wrong answers"
        yield untried("Add the missing documents", problem, found, absent)
    unfound = [each for each in found.caused_by(causes.NEVER_RETRIEVED) if each.required.answers]
    if found.collection or not unfound:
        return
    try:
        now = open_collection(found.collection_name)
    except SkillRagError:
        return

    def retrieved_now(each: Graded) -> bool:
        settings = replace(each.trace.settings, retriever="bm25", rerank=False, files=())
        required = required_passages(each.question, each.trace, now)
        return not required.doubt and required.met_by(_replayed(each, now, settings))

    yield measured(
        "Run a new study on the collection as it is now",
        "On the same queries, BM25 now finds the support for {}",
        unfound,
        retrieved_now,
    )


def larger_k(found: Breakdown) -> Iterator[Advice]:
    wrong, now = missed(found), found.graded[0].trace.settings.k
    if not wrong or now == MAX_K:
        return

    def with_k(k: int) -> Advice:
        def reached(each: Graded) -> bool:
            top = [id_ for search in searches(each.trace) for id_ in search.ranking[:k]]
            return each.required.met_by([*passages_seen(each.trace), *top])

        gain = f"The top {k} of the recorded searches hold the support for {{}}"
        return measured(f"Raise k from {now} to {k}", gain, wrong, reached).setting(k=k)

    options = [with_k(k) for k in range(now + 1, MAX_K + 1)]
    best = max(options, key=lambda advice: advice.net)
    yield best if best.worthwhile else options[-1]


def other_retrievers(
    found: Breakdown, encoders: bool, report: Report, warn: Callable[[str], None]
) -> Iterator[Advice]:
    collection, wrong = found.collection, missed(found)
    if not collection or not wrong:
        return
    now = found.graded[0].trace.settings
    right = [
        each
        for each in found.judged(True)
        if not each.required.doubt and each.required.met_by(passages_seen(each.trace))
    ]
    options = {(name, now.rerank): f"the {name} retriever" for name in DISTINCT}
    options.setdefault((now.retriever, True), "reranking")
    options.setdefault(("hybrid", True), "the hybrid retriever with reranking")
    for (retriever, rerank), name in options.items():
        settings = replace(now, retriever=retriever, rerank=rerank)
        if settings == now or (uses_encoder(settings) and not encoders):
            continue
        try:
            open_retriever(collection, settings, report)
        except SkillRagError as error:
            warn(f"Could not try {name}: {error}")
            continue
        met: set[str] = set()
        for done, each in enumerate([*wrong, *right]):
            report(Progress(f"Trying {name}", done, len(wrong) + len(right), "question"))
            if each.required.met_by(_replayed(each, collection, settings)):
                met.add(each.question.id)
        changes = {"retriever": retriever, "rerank": rerank}
        changed = {field: it for field, it in changes.items() if it != getattr(now, field)}
        yield _switch(name, wrong, right, met).setting(**changed)


def longer_passages(found: Breakdown) -> Iterator[Advice]:
    wrong = found.surely_caused_by(causes.DROPPED)
    wanted = {each.question.id: _tokens_wanted(each) for each in wrong}
    if not (budgets := [tokens for tokens in wanted.values() if tokens]):
        return
    budget = min(math.ceil(max(budgets) / _TOKEN_STEP) * _TOKEN_STEP, _MAX_TOKENS)
    yield untried(
        f"Raise the tokens per passage from {wrong[0].trace.settings.passage_tokens} to {budget}",
        "Support that would then fit was cut short in {} wrong answers",
        found,
        [each for each in wrong if 0 < wanted[each.question.id] <= budget],
    ).setting(passage_tokens=budget)


def more_room(found: Breakdown) -> Iterator[Advice]:
    wrong = found.surely_caused_by(causes.DROPPED)
    held = {
        each.question.id: len(passages_seen(each.trace))
        for each in wrong
        if each.cause
        and any(p.id in each.cause.passages for round_ in each.trace.rounds for p in round_.dropped)
    }
    if not held or (now := wrong[0].trace.settings).rounds == MAX_ROUNDS:
        return
    rounds = min(math.ceil(max(held.values()) / now.k), MAX_ROUNDS)
    yield untried(
        f"Raise the rounds from {now.rounds} to {rounds}",
        f"A prompt then has room for {now.k * rounds} passages. Support was pushed out of a full "
        "one in {} wrong answers",
        found,
        [each for each in wrong if held.get(each.question.id, math.inf) <= now.k * rounds],
    ).setting(rounds=rounds)


def _switch(name: str, wrong: list[Graded], right: list[Graded], met: set[str]) -> Advice:
    return measured(
        f"Use {name}",
        f"On the same queries, {name} finds the support for {{}}",
        wrong,
        lambda each: each.question.id in met,
        "loses it for {}",
        right,
        lambda each: each.question.id not in met,
    )


def _replayed(each: Graded, collection: Collection, settings: Settings) -> set[str]:
    """What the recorded queries take under other settings, each as many passages as it could."""
    taken: set[str] = set()
    wide = each.trace.method == "wide"
    for round_ in each.trace.rounds:
        for search in (step for step in round_.steps if isinstance(step, Search)):
            asked = settings.max_passages if wide else settings.k
            # A step of a plan takes fewer than k, so its own count is kept.
            count = (len(search.passages) or 1) if round_.skill == "decompose" else asked
            hits = open_retriever(collection, settings).search(
                search.query, max(_DEPTH, count + len(taken))
            )
            taken.update([hit.id for hit in hits if hit.id not in taken][:count])
    return taken


def _tokens_wanted(each: Graded) -> float:
    """What would fit the support that was cut, at the rate of the part that was kept."""
    seen, budget = passages_seen(each.trace), each.trace.settings.passage_tokens
    prompts = each.trace.rounds
    if not each.cause or not any(each.required.met_by(p.id for p in r.passages) for r in prompts):
        return 0
    cut = [seen[id_] for id_ in each.cause.passages]
    return max(budget * (1 + len(p.cut) / len(f"{p.title} {p.text}")) for p in cut)
