"""Chunks and question files, for any input."""

import csv
import html
import io
import json
import re
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillrag.errors import SkillRagError
from skillrag.ingest.chunks import chunks
from skillrag.ingest.passages import read_passages
from skillrag.ingest.questions import pasted_questions, read_questions
from skillrag.settings import checked_question
from skillrag.trace import Question

AWKWARD = ["a", "Zoë", "年假", "=1+1", '"', "'", ",", ";", "\\", "<b>", "007", "{", "%s", "😀"]
WORDS = st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=3).map("".join)
PHRASES = st.lists(WORDS, min_size=1, max_size=4).map(" ".join)
PAIRS = st.lists(st.tuples(PHRASES, PHRASES), min_size=1, max_size=5)

SYNTAX = [
    *("question", "answers", "id", "text", "context", "support", "data", "null", "1e999", "A?"),
    *("{", "}", "[", "]", '"', ":", ",", ";", "\t", "|", "\n", "\r", "\0", "\ufeff", "\\ud800"),
    *("# ", "```", "<table>", "<td colspan=9>", "<h1>", "---\n"),
]
JUMBLE = st.lists(st.sampled_from(SYNTAX), max_size=25).map("".join).map(str.encode)
KEYS = st.sampled_from(
    [
        *("question", "answers", "answer", "id", "kind", "support", "source", "text", "title"),
        *("context", "supporting_facts", "paragraphs", "qas", "data", "positive_ctxs"),
    ]
)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.floats(allow_subnormal=False)
    | st.integers()
    | st.sampled_from(["", "A?", "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=6,
)
RECORDS = st.dictionaries(KEYS, VALUES, max_size=4).map(lambda it: {"question": "A?"} | it)
CONTENT = JUMBLE | st.binary(max_size=60) | RECORDS.map(json.dumps).map(str.encode)


def read(reader, suffix, content):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"file{suffix}")
        path.write_bytes(content)
        return reader(path)


def written(pairs, suffix):
    records = [{"question": question, "answer": answer} for question, answer in pairs]
    if suffix == ".jsonl":
        return "\n".join(map(json.dumps, records))
    if suffix == ".json":
        return json.dumps(records, indent=1, ensure_ascii=False)
    table = io.StringIO()
    separator = "," if suffix == ".csv" else "\t"
    csv.writer(table, delimiter=separator).writerows([("question", "answer"), *pairs])
    return table.getvalue()


@pytest.mark.parametrize("suffix", [".jsonl", ".json", ".csv", ".tsv"])
@given(pairs=PAIRS, encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_questions_are_read_as_they_were_written(suffix, pairs, encoding):
    assert read(read_questions, suffix, written(pairs, suffix).encode(encoding)) == [
        Question(str(number), question, (answer,))
        for number, (question, answer) in enumerate(pairs, 1)
    ]


def check_usable(questions):
    assert len({question.id for question in questions}) == len(questions) > 0
    for question in questions:
        assert checked_question(question.question) == question.question
        # A study could not store a lone surrogate.
        json.dumps(vars(question), ensure_ascii=False).encode()


def accepted(check, inputs, examples=100):
    """The share of the inputs that `check` gets through. A refusal is allowed, a crash is not."""
    outcomes = []

    @settings(max_examples=examples, derandomize=True)
    @given(inputs)
    def attempt(value):
        outcomes.append(False)
        with suppress(SkillRagError):
            check(value)
            outcomes[-1] = True

    attempt()
    return sum(outcomes) / len(outcomes)


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".txt"])
def test_any_file_gives_usable_questions_or_a_reason(suffix):
    start = written([("A?", "b")], suffix).encode()
    inputs = CONTENT | (st.just(b"") | JUMBLE).map(lambda rest: start + rest)
    inputs |= PAIRS.map(lambda pairs: written(pairs, suffix).encode())
    assert 0.03 < accepted(lambda it: check_usable(read(read_questions, suffix, it)), inputs) < 1


def test_any_pasted_text_gives_usable_questions_or_a_reason():
    assert accepted(lambda text: check_usable(pasted_questions(text)), st.text()) > 0.5


def passages(path):
    return list(read_passages(path, path.name, print))


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".md", ".html"])
def test_any_file_gives_storable_passages_or_a_reason(suffix):
    def check(content):
        for passage in read(passages, suffix, content):
            assert passage.id and f"{passage.title}{passage.text}".strip()
            json.dumps([passage.id, passage.title, passage.text], ensure_ascii=False).encode()

    assert 0.05 < accepted(check, CONTENT) < 1


LAYOUTS = {
    ".txt": lambda text: f"{text}\n\n",
    ".md": lambda text: re.sub(r"([^\w\s😀])", r"\\\1", text) + "\n\n",
    ".html": lambda text: f"<p>{html.escape(text)}</p>",
    ".jsonl": lambda text: json.dumps({"text": text}) + "\n",
}


@pytest.mark.parametrize("suffix", LAYOUTS)
@given(paragraphs=st.lists(PHRASES.map("Say {}".format), min_size=1, max_size=4))
def test_documents_are_read_as_they_were_written(suffix, paragraphs):
    content = "".join(map(LAYOUTS[suffix], paragraphs)).encode()
    text = "\n\n".join(passage.text for passage in read(passages, suffix, content))
    assert text == "\n\n".join(paragraphs)


RUNS = st.tuples(
    st.sampled_from(["word ", "x", "年", "😀", "。", ". ", "\n\n"]), st.integers(1, 700)
)


@given(st.lists(RUNS, max_size=6))
def test_in_any_mix_of_scripts_no_character_is_lost_and_no_chunk_is_too_long(runs):
    text = "".join(piece * times for piece, times in runs)
    cut = list(chunks(text))
    left = iter("".join(cut))
    assert all(character in left for character in "".join(text.split()))
    assert all(0 < len(chunk.encode()) <= 600 + 160 + 1 for chunk in cut)
