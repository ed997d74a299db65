"""Whether a collection is in a language that the model does not read well."""

from collections import Counter
from functools import lru_cache

from skillrag.corpus.collection import Collection
from skillrag.corpus.terms import words
from skillrag.retrieval.registry import uses_encoder
from skillrag.settings import Settings

_ENGLISH_MODELS = ("smollm2", "smollm-", "gemma-2-", "gemma2")
_SAMPLE = 60
_FEWEST_LETTERS = 20
_BYTES_PER_SMALL_WORD = 60
# Not "a", "in" or "was", which are common in other languages too.
_ONLY_ENGLISH = {"the", "and", "of", "with", "that", "this", "from", "are", "it", "you", "which"}
_NAMES = {
    "ar": "Arabic", "cs": "Czech", "da": "Danish", "de": "German", "el": "Greek", "es": "Spanish",
    "fi": "Finnish", "fr": "French", "he": "Hebrew", "hu": "Hungarian", "it": "Italian",
    "ja": "Japanese", "ko": "Korean", "nl": "Dutch", "pl": "Polish", "pt": "Portuguese",
    "ru": "Russian", "sv": "Swedish", "th": "Thai", "tr": "Turkish", "uk": "Ukrainian",
    "vi": "Vietnamese", "zh": "Chinese",
}  # fmt: skip


def language_notices(collection: Collection, settings: Settings, model_name: str) -> list[str]:
    notices = [language_notice(collection, model_name), encoder_notice(collection, settings)]
    return list(filter(None, notices))


def language_notice(collection: Collection, model_name: str) -> str | None:
    is_english = any(family in model_name.lower() for family in _ENGLISH_MODELS)
    if not is_english or not (language := _other_language(collection)):
        return None
    return (
        f"{_finding(collection, language)}, and {model_name} was trained mostly on English, so "
        "expect poor answers. Choose a multilingual model with --model, such as "
        "Qwen/Qwen2.5-1.5B-Instruct."
    )


def encoder_notice(collection: Collection, settings: Settings) -> str | None:
    if not uses_encoder(settings) or settings.encoder != "english":
        return None
    language = _other_language(collection)
    return language and (
        f"{_finding(collection, language)}, and the encoder reads only English. "
        "Choose the multilingual one with --encoder multilingual."
    )


def _finding(collection: Collection, language: str) -> str:
    where = f"in {_NAMES[language]}" if language in _NAMES else "in another language than English"
    return f"The collection {collection.name!r} seems to be mostly {where}"


@lru_cache(maxsize=4)
def _other_language(collection: Collection) -> str | None:
    """The commonest language in an even sample, if most of the sample is not English."""
    passages = collection.passages
    sample = passages[:: max(len(passages) // _SAMPLE, 1)]
    counts = Counter(filter(None, (_language(passage.text) for passage in sample)))
    english = counts.pop("en", 0)
    return counts.most_common(1)[0][0] if counts.total() > english else None


def _language(text: str) -> str | None:
    import chardet

    found = [word.group().lower() for word in words(text)]
    prose = " ".join(word for word in found if word.isalpha())
    if len(prose.encode()) < _FEWEST_LETTERS:
        return None
    # Names from other languages mislead the detector; English's own small words do not. Length
    # goes by bytes, since a whole clause of Chinese is one word here.
    if sum(word in _ONLY_ENGLISH for word in found) * _BYTES_PER_SMALL_WORD >= len(prose.encode()):
        return "en"
    return chardet.detect(prose.encode())["language"]
