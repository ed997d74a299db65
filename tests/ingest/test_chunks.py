from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillrag.errors import SkillRagError
from skillrag.ingest.chunks import Chunking, chunks
from skillrag.ingest.code import CODE as FENCED
from skillrag.ingest.wrapping import unwrapped


def test_chunks_end_with_sentences_and_repeat_the_last_one() -> None:
    sentences = [f"Rule {number} applies to every member of staff." for number in range(60)]
    text = "\n\n".join(" ".join(sentences[start : start + 10]) for start in range(0, 60, 10))
    cut = list(chunks(text))
    assert cut[:2] == [" ".join(sentences[:10]), " ".join(sentences[9:20])]
    assert all(any(f"{a} {b}" in chunk for chunk in cut) for a, b in pairwise(sentences))


def test_chinese_is_cut_at_sentences_into_as_many_bytes() -> None:
    cut = list(chunks("员工每年有十五天的年假。" * 60))
    assert len(cut) == 4
    assert all(chunk.startswith("员工") and chunk.endswith("。") for chunk in cut)


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(st.lists(st.sampled_from([" ", ". ", "\n", "\n\n", "? "]), max_size=30), st.integers(1, 300))
def test_no_word_is_lost_and_no_chunk_is_too_long(gaps: list[str], repeats: int) -> None:
    text = "".join(f"W{number}{gap}" for number, gap in enumerate(gaps * repeats))
    cut = list(chunks(text))
    assert {word for chunk in cut for word in chunk.split()} == set(text.split())
    assert all(len(chunk) <= 600 + 160 + 1 for chunk in cut)


def test_wrapped_lines_are_joined_and_lists_are_not() -> None:
    text = "Leave\nStaff may take their leave at any time\nof year, but need to bring two things"
    assert unwrapped(f"{text}\n- a form\n- a pen") == (
        "Leave\nStaff may take their leave at any time of year, but need to bring two things"
        "\n- a form\n- a pen"
    )


CODE = "\n".join(f"def step_{n}(x):\n    if x > {n}:\n        return x. y" for n in range(40))


@pytest.mark.parametrize("chunking", [Chunking(), Chunking(100, 0), Chunking(250, 200)])
def test_code_keeps_its_lines_and_fences_in_every_chunk(chunking: Chunking) -> None:
    cut = list(chunks(f"Run this.\n\n```python\n{CODE}\n```\n\nThen wait.", chunking))
    pieces = [code["code"] for chunk in cut for code in FENCED.finditer(chunk)]
    assert "".join(pieces) == CODE + "\n"
    assert len(pieces) > 3
    assert all(it[0].endswith("\n```") for chunk in cut for it in FENCED.finditer(chunk))
    assert all(len(chunk.encode()) <= chunking.size + chunking.overlap + 1 for chunk in cut)
    assert cut[0].startswith("Run this.") and cut[-1].endswith("Then wait.")


def test_a_repeated_row_keeps_its_own_line() -> None:
    rows = [f"Shop: S{number}; Sales: {number}" for number in range(100)]
    cut = list(chunks("\n".join(rows)))
    assert {line for chunk in cut for line in chunk.split("\n")} == set(rows)
    assert cut[1].split("\n")[0] == cut[0].split("\n")[-1]


def test_without_overlap_nothing_repeats() -> None:
    text = " ".join(f"Rule {number} applies." for number in range(60))
    cut = list(chunks(text, Chunking(200, 0)))
    assert " ".join(cut) == text
    assert 180 < max(map(len, cut)) <= 200


@pytest.mark.parametrize("values", [(99, 0), (20_001, 0), (300.0, 0), (300, 300), (300, -1)])
def test_sizes_that_cannot_work_are_refused(values: tuple[int, int]) -> None:
    with pytest.raises(SkillRagError, match="must be a whole number of bytes from"):
        Chunking(*values)


@pytest.mark.parametrize(
    ("wrapped", "whole"),
    [
        ("mainte-\nnance", "maintenance"),
        ("third-\nparty", "third-party"),
        ("some-\nthing", "something"),
        ("KB-\n310", "KB-310"),
        ("10-\n15", "10-15"),
        ("Jean-\nPierre", "Jean-Pierre"),
        ("WAR-\nRANTY", "WARRANTY"),
        ("state-of-\nthe-art", "state-of-the-art"),
        ("Versiche-\nrung", "Versicherung"),
        ("e-mail, e-\nmail", "e-mail, e-mail"),
        (
            "a long line about the years of pre-\nand post-war",
            "a long line about the years of pre- and post-war",
        ),
        (
            "员工应当在十个工作日之内提交票据并申请报\n销。",
            "员工应当在十个工作日之内提交票据并申请报销。",
        ),
    ],
)
def test_a_word_broken_at_a_lines_end(wrapped: str, whole: str) -> None:
    assert unwrapped(wrapped) == whole
