"""Whatever a model writes, the parsers give plain text back."""

from hypothesis import given, settings
from hypothesis import strategies as st

from skillrag.loop.answering import parse_answer
from skillrag.loop.comparing import compare
from skillrag.loop.plans import fill_in, parse_plan

PIECES = [
    *("Answer:", "The answer is", "Find first:", "Compare:", "Pick:", "\n1. ", "\n2) ", "|", "X"),
    *("#1", "**", "`", "\n", "\r", " ", "\\1", "\\g<0>", "{0}", "(", "<img src=x>", "年", "Oda"),
]
OUTPUT = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=20).map("".join)
AMOUNTS = st.lists(
    st.sampled_from(["0", "31", "1941", ",", ".", "-", " ", "May", "BC", "million", "²", "٣"]),
    max_size=5,
).map("".join)


@settings(max_examples=300)
@given(OUTPUT)
def test_an_answer_is_one_trimmed_line_of_what_was_written(text):
    answer, left = parse_answer(text), iter(text)
    assert "\n" not in answer and answer == answer.strip()
    assert all(character in left for character in "".join(answer.split()))


@settings(max_examples=300)
@given(OUTPUT)
def test_a_plan_has_no_blank_part(text):
    if plan := parse_plan(text):
        assert plan.steps and all(step.strip() and "\n" not in step for step in plan.steps)


@given(OUTPUT.filter(str.strip))
def test_a_finding_goes_into_a_step_unchanged(found):
    assert fill_in("Where is X now?", found) == f"Where is {found} now?"


@settings(max_examples=300)
@given(AMOUNTS, AMOUNTS, st.sampled_from(["the earlier", "the later", "the larger"]))
def test_a_comparison_does_not_depend_on_the_order(a, b, wanted):
    verdicts = [compare(dict(order([("A", a), ("B", b)])), wanted) for order in (list, reversed)]
    assert len({verdict and verdict.rpartition("so it is ")[2] for verdict in verdicts}) == 1
