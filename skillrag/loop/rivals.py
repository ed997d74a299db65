"""IRCoT and FLARE: methods that search as they reason, with no gate or router to guide them."""

import math
from dataclasses import replace

from skillrag.loop.answering import reasoning_of
from skillrag.loop.citing import sentences
from skillrag.loop.program import Program
from skillrag.loop.round_builder import RoundBuilder
from skillrag.model.requests import Reply

_SENTENCE_TOKENS = 48
_SENTENCE_END = r"\w\w[.!?]\s|\S.*\n"
# FLARE searches if a token is less probable than the first, and masks those below the second.
_SURE, _MASKED = 0.8, 0.4


def ircot(question: str, builder: RoundBuilder) -> Program[None]:
    """Trivedi et al. 2023: each sentence of reasoning is the next query."""
    yield from builder.search(question)
    reasoning: list[str] = []
    for _ in range(builder.setup.settings.rounds - 1):
        sentence, _ = yield from _next_sentence(question, reasoning, builder)
        if not builder.is_new(sentence):
            return
        reasoning.append(sentence)
        yield from builder.search(sentence)


def flare(question: str, builder: RoundBuilder) -> Program[None]:
    """Jiang et al. 2023: an unsure sentence is searched for, and written again from the hits."""
    yield from builder.search(question)
    reasoning: list[str] = []
    for _ in range(builder.setup.settings.rounds - 1):
        sentence, draft = yield from _next_sentence(question, reasoning, builder)
        tokens = _tokens(sentence, draft, builder)
        query = "".join(text if probability >= _MASKED else " " for text, probability in tokens)
        if any(probability < _SURE for _, probability in tokens) and builder.is_new(query):
            yield from builder.note("Unsure draft", sentence)
            found = yield from builder.search(" ".join(query.split()))
            builder.keep_only([*builder.found_again(), *found])
            sentence, _ = yield from _next_sentence(question, reasoning, builder)
        if not sentence:
            return
        reasoning.append(sentence)
        builder.establish(sentence)


def _next_sentence(
    question: str, reasoning: list[str], builder: RoundBuilder
) -> Program[tuple[str, Reply]]:
    """Empty once the model goes on to its answer."""
    request = builder.setup.prompts.answer(question, builder.evidence, reasoning)
    reply: Reply = yield replace(request, max_tokens=_SENTENCE_TOKENS, until=_SENTENCE_END)
    return next(iter(sentences(reasoning_of(reply.text.partition("\n")[0]))), ""), reply


def _tokens(sentence: str, draft: Reply, builder: RoundBuilder) -> list[tuple[str, float]]:
    """The text and the probability of each of the draft's tokens that is part of the sentence."""
    text, tokens, start = draft.text[: draft.text.find(sentence) + len(sentence)], [], 0
    for count, logprob in enumerate(draft.logprobs if sentence else (), 1):
        if (end := len(builder.setup.clip(text, count))) > start:
            tokens.append((text[start:end], math.exp(logprob)))
        start = end
    return tokens
