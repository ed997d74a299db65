from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from skillrag.ingest.chunks import chunks, unwrapped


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
