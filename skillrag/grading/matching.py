"""An answer against its references: rules first, and a trained model for what they leave."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import regex

from skillrag.grading import yes_no
from skillrag.grading.classifier import Classifier, classifiers
from skillrag.grading.conflicts import conflict, exchanges, other_value
from skillrag.grading.features import overlap, phrase_features, sentence_features, weighted_share
from skillrag.grading.judgement import Judgement
from skillrag.grading.pair import Pair
from skillrag.grading.tokens import Reading, Token, read

# The judge cannot tell where the score is nearer than this to a half.
_UNSURE = 0.07
_NAMED_WORDS = 4
_STATED = 0.6
_SENTENCE_BREAK = regex.compile(r"(?<=[.!?])(?<!\b\p{Lu}\p{L}?\.) (?!\p{Ll})|(?<=[。！？])")


@dataclass(frozen=True)
class OpenCase:
    """What no rule settled."""

    form: str
    """Which classifier weighs it."""
    features: dict[str, float]
    pair: Pair

    def weighed(self, models: Mapping[str, Classifier]) -> Judgement:
        score, shown = models[self.form].probability(self.features), _overlap_in_words(self.pair)
        # Only its meaning tells "hairpin turn" for "hairpin bend" from "white wine" for "red wine".
        if score > 0.5 and self.form == "phrase" and (changed := exchanges(self.pair)):
            ours, theirs = changed[0]
            return _cannot_tell(f"it says “{theirs.text}” where the reference says “{ours.text}”")
        if abs(score - 0.5) < _UNSURE:
            return Judgement(None, score, f"Cannot tell: {shown}.", "cannot tell")
        right = score > 0.5
        return Judgement(
            right, score, f"Probably {'right' if right else 'wrong'}: {shown}.", "model"
        )


def match(answer: str, references: Sequence[str], question: str = "") -> Judgement:
    found = by_rules(answer, references, question)
    return found.weighed(classifiers()) if isinstance(found, OpenCase) else found


def by_rules(answer: str, references: Sequence[str], question: str) -> Judgement | OpenCase:
    """An answer is right if it agrees with any one reference."""
    pairs = [Pair(read(answer), read(each), read(question)) for each in references]
    pairs = sorted((pair for pair in pairs if pair.reference.tokens), key=overlap, reverse=True)
    if not (pairs and pairs[0].answer.tokens):
        blank = not answer.strip()
        return Judgement.certain(
            False, "It is blank." if blank else "It differs from the reference."
        )
    settled, unsettled = [], []
    for pair in pairs:
        if not (found := _settle(pair)):
            unsettled.append(pair)
        elif found.right:
            return found
        else:
            settled.append(found)
    if unsure := [found for found in settled if found.cannot_tell]:
        return unsure[0]
    if not unsettled:
        return settled[0]
    closest = unsettled[0]
    if closest.is_sentence:
        return OpenCase("sentence", sentence_features(closest), closest)
    return OpenCase("phrase", phrase_features(closest, unsettled), closest)


def _settle(pair: Pair) -> Judgement | None:
    if found := _yes_or_no(pair):
        return found
    if reason := conflict(pair):
        return Judgement.certain(False, reason)
    if pair.held_at is not None:
        if rival := _alternative(pair, pair.held_at):
            return _cannot_tell(f"it names the reference, but also “{rival.text}”")
        return Judgement.certain(True, "It holds the whole reference.")
    if _is_same_choice(pair):
        return Judgement.certain(True, "It makes the same choice as the reference.")
    return None


def _is_same_choice(pair: Pair) -> bool:
    """To "Ida Roe or Per Holm?" it says "Per Holm", and the reference "Per Olav Holm"."""
    answer, reference, question = pair.answer, pair.reference, pair.question
    offered = [token for token in reference.content if question.holds(token)]
    return (
        any(answer.holds(choice) for choice, _ in _choices(question, reference))
        and all(token.name for token in pair.missing)
        and not (answer.lacking(offered) or reference.lacking(answer.content))
    )


def _yes_or_no(pair: Pair) -> Judgement | None:
    question, texts = pair.question, (pair.reference, pair.answer)
    said = [yes_no.said(text, question) for text in texts]
    is_bare = said[0] is not None and len(pair.reference.tokens) == 1
    if not (is_bare or None not in said or yes_no.is_closed(question)):
        return None
    # "Is it red or blue?" opens like a question for a yes or a no.
    if said == [None, None] and not (pair.is_sentence and " or " not in question.text):
        return None
    ours, theirs = (
        yes_no.implied(text, question) if it is None else it
        for it, text in zip(said, texts, strict=True)
    )
    if ours is None or theirs is None:
        if is_bare and len(pair.answer.tokens) > 3 and yes_no.is_closed(question):
            return _cannot_tell("it says neither yes nor no")
        return Judgement.certain(False, "It says neither yes nor no.") if is_bare else None
    word = "yes" if theirs else "no"
    if ours != theirs:
        return Judgement.certain(False, f"It says {word}, and the reference says the opposite.")
    reason = other_value(pair)
    return Judgement.certain(not reason, reason or f"It says {word}, as the reference does.")


def _alternative(pair: Pair, held_at: int) -> Token | None:
    """A second answer: "1932 or 1933", or the question's other choice before the reference."""
    reference = pair.reference
    for choice, other in _choices(pair.answer, reference):
        ours, theirs = choice.quantity, other.quantity
        if ours and theirs and ours.unit_size == theirs.unit_size and len(reference.content) == 1:
            return other
    if not pair.question.lacking(reference.content):
        for _, other in _choices(pair.question, reference):
            if any(place < held_at for place in pair.answer.places(other)):
                return other
    return None


def _choices(text: Reading, reference: Reading) -> Iterator[tuple[Token, Token]]:
    """The two sides of each "or", where the reference holds only one, with that one first."""
    for before, after in pairwise(text.content):
        if after.joiner == "or" and reference.holds(before) != reference.holds(after):
            yield (before, after) if reference.holds(before) else (after, before)


def _cannot_tell(why: str) -> Judgement:
    return Judgement(None, 0.5, f"Cannot tell: {why}.", "cannot tell")


def _overlap_in_words(pair: Pair) -> str:
    held = [token for token in pair.wanted if token not in pair.missing]
    if not held:
        return f"it has none of the reference's key words ({_named(pair.missing)})"
    if not pair.missing:
        return f"it has the reference's key words ({_named(held)})"
    return f"of the reference, it has {_named(held)} and lacks {_named(pair.missing)}"


def _named(tokens: list[Token]) -> str:
    texts = list(dict.fromkeys(token.text for token in tokens))
    more = f" and {len(texts) - _NAMED_WORDS} more" if len(texts) > _NAMED_WORDS else ""
    return ", ".join(f"“{text}”" for text in texts[:_NAMED_WORDS]) + more


def states(passage: str, reference: str, question: str = "") -> bool:
    """Whether the passage says what the reference says. Rules only, so it suits many passages."""
    return stated_share(passage, reference, question) >= _STATED


def stated_share(passage: str, reference: str, question: str = "") -> float:
    """From 0 to 1, the most of the reference that one sentence or two neighbours state."""
    whole = Pair(read(passage), read(reference), read(question))
    if not whole.reference.tokens or (whole.missing == whole.wanted and whole.held_at is None):
        return 0.0
    # Most passages lack so much that there is no need to read them by the sentence.
    if (most := _share_of_words(whole)) < _STATED and whole.held_at is None:
        return most
    sentences = _SENTENCE_BREAK.split(" ".join(passage.split()))
    telling = {it for it in sentences if any(map(read(it).holds, whole.reference.content))}
    windows = [*telling, *(" ".join(two) for two in pairwise(sentences) if telling >= set(two))]
    return max((_stated(replace(whole, answer=read(it))) for it in windows), default=0.0)


def _stated(pair: Pair) -> float:
    # A passage that happens to hold the word "no" does not answer no.
    if len(pair.reference.tokens) == 1 and yes_no.said(pair.reference, pair.question) is not None:
        return 0.0
    if conflict(pair):
        return 0.0
    return 1.0 if pair.held_at is not None else _share_of_words(pair)


def _share_of_words(pair: Pair) -> float:
    share = weighted_share(pair.answer, pair.wanted)
    if not pair.is_sentence:
        # Every word of a short reference counts, and so does its unit.
        complete = not pair.missing and all(map(pair.places_with_unit, pair.wanted))
        complete &= not any(token.minor for token in pair.wanted)
        return _STATED if complete else share / 2
    values = [token for token in pair.wanted if token.exact]
    if values and pair.answer.holds(values[0]):
        share = (1 + share) / 2
    elif values:
        share /= 2
    on_topic = sum(map(pair.answer.holds, pair.reference.content + pair.question.content)) > 1
    return share if on_topic else share / 2
