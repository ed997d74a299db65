from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from scripts import judge as script
from skillrag.grading.matching import states
from skillrag.grading.refusals import is_refusal
from skillrag.grading.scoring import score
from skillrag.grading.verdicts import judgement
from skillrag.trace import Question

CASES = Path(__file__).parent / "cases"


def judged(answer, *references, question=""):
    return judgement(answer, Question("1", question, references))


@pytest.mark.parametrize(
    ("answer", "reference"),
    [
        ("25 days", "5"),
        ("150 days", "15"),
        ("1.5", "15"),
        ("-4", "4"),
        ("36 months", "6 months"),
        ("6 weeks", "6 months"),
        ("50 seconds", "5.0 seconds"),
        ("$5", "€5"),
        ("5 million", "5"),
        ("3.1", "3.10"),
        ("2.4.10", "2.4.1"),
        ("7 pm", "7 am"),
        ("at least 8", "at most 8"),
        ("3 June 1941", "3 May 1941"),
        ("3 June 1941", "4 June 1941"),
        ("Yes, there is no need to book.", "No"),
        ("I do not know", "no"),
        ("Norway", "no"),
        ("x != 1", "x == 1"),
        ("ls -R", "ls -r"),
        ("git commit", "git commit --amend"),
        ("C", "C++"),
        ("C#", "C++"),
        ("KB-311", "KB-310"),
        ("not Lind", "Lind"),
        ("Tom Lind", "Oda Lind"),
        ("University of Paris", "Corvane University"),
        ("every month", "nine days per month"),
        ("1000 Nm", "1.8 Nm"),
        ("category", "cat"),
        ("South Korea", "North Korea"),
        ("unsafe", "safe"),
        ("World War II", "World War I"),
        ("Henry VI", "Henry V"),
        ("vitamin C", "vitamin A"),
        ("a ferry", "A"),
        ("十五天", "五天"),
        ("南京", "北京"),
        ("不可以退款", "可以退款"),
        ("", "5"),
        ("...", "5"),
    ],
)
def test_a_near_miss_is_wrong(answer, reference):
    assert judged(answer, reference).right is False


@pytest.mark.parametrize(
    ("answer", "reference"),
    [
        ("St John’s", "St John's"),
        ("1990–1995", "1990-1995"),
        ("1990-95", "1990 to 1995"),
        ("Cafe\u0301", "Café"),
        ("Cafe", "Café"),
        ("7 years", "seven years"),
        ("two hundred and forty-one", "241"),
        ("1.5 million", "1,500,000"),
        ("2 hours", "120 minutes"),
        ("50%", "fifty per cent"),
        ("$2.50", "2.5 dollars"),
        ("World War 1", "World War I"),
        ("the 21st", "twenty-first"),
        ("Henry the Eighth", "Henry VIII"),
        ("1941-06-03", "3rd of June, 1941"),
        ("1941年6月3日", "June 3, 1941"),
        ("It was directed by Oda M. Lind.", "Oda Lind"),
        ("Lind", "Oda Lind"),
        ("J K L", "JKL"),
        ("beekeeper", "bee keeper"),
        ("No, you cannot.", "no"),
        ("It is option A.", "A"),
        ("I am not sure, but I think 1932.", "1932"),
        ("Use `x==1`.", "x == 1"),
        ("三万五千元", "35000元"),
        ("首都是北京。", "北京"),
        ("东京大学", "东京大学医学部"),
        ("Это Москва", "москва"),
        ("Unknown.", "unknown"),
    ],
)
def test_another_spelling_is_right(answer, reference):
    assert judged(answer, reference).right is True


def test_any_reference_will_do_and_the_reason_names_the_difference():
    assert judged("1933", "1932", "1933").right is True
    assert judged("It waits 50 seconds.", "5.0 seconds").reason == (
        "It says “50 seconds” where the reference says “5.0 seconds”."
    )


@pytest.mark.parametrize(
    ("question", "answer", "reference"),
    [
        ("What goes with it?", "white wine", "red wine"),
        ("When did it open?", "1932 or 1933", "1932"),
        ("Who is older, Lind or Ansby?", "Ansby is older than Lind.", "Lind"),
        ("Is the ferry free?", "Children ride with a parent on Sundays.", "yes"),
    ],
)
def test_it_says_when_it_cannot_tell(question, answer, reference):
    found = judged(answer, reference, question=question)
    assert (found.right, found.cannot_tell, found.score) == (None, True, 0.5)


def test_no_reference_is_not_the_same_as_cannot_tell():
    found = judged("1932")
    assert (found.right, found.cannot_tell, found.score) == (None, False, None)


@pytest.mark.parametrize(
    ("text", "refuses"),
    [
        ("I don’t know.", True),
        ("Sorry, the passages do not mention it. Please give more detail.", True),
        ("Not stated in the provided context", True),
        ("文档中没有提到。", True),
        ("None of the passages mention a kettle.", True),
        ("The passage does not explicitly say.", True),
        ("The question is unrelated to the provided passages.", True),
        ("(No information provided)", True),
        ("not explicitly mentioned", True),
        ("whisk speed not specified", True),
        ("N/A", True),
        ("No weight limit provided in the passages.", True),
        ("None mentioned", True),
        ("No lunch provided", False),
        ("Not answerable from the provided passages", True),
        ("The order is not specified.", False),
        ("30 if not specified", False),
        ("Ida Roe (not explicitly mentioned in the passages)", False),
        ("I'm not sure, but it may be 1932.", False),
        ("No", False),
        ("None", False),
        ("It is not supported.", False),
        ("The Unknown Soldier", False),
    ],
)
def test_a_refusal_is_right_only_where_there_is_no_answer(text, refuses):
    assert is_refusal(text) is refuses
    assert judgement(text, Question("1", "Who?", kind="unanswerable")).right is refuses


def test_a_title_that_reads_like_a_refusal_is_an_answer():
    title = "I Can't Help Myself"
    assert judged(f'The song is "{title}".', title).right is True
    assert judged("I do not know.", title).right is False


@pytest.mark.parametrize(
    ("passage", "reference", "stated"),
    [
        (
            "Install it with pip. It requires Python 3.9+ and a compiler.",
            "Python 3.9 or newer.",
            True,
        ),
        ("It requires Python 3.10+.", "Python 3.9 or newer.", False),
        ("It ran on Python 3.9 or older.", "Python 3.9 or newer.", False),
        ("Orders may be returned\nwithin thirty days.", "30 days", True),
        ("We employ 30 people.", "30 days", False),
        ("Returns take 130 days.", "30 days", False),
        ("Idle sessions close after 5 s.", "The session is closed after five seconds.", True),
        ("Pets are not allowed in the hall.", "Pets are allowed in the hall.", False),
        ("Oda Berg met him. They sailed. Tom Lind stayed.", "Oda Lind", False),
        ("There is no fee.", "No", False),
        ("发票须在三十天内提交。", "30天", True),
    ],
)
def test_a_passage_states_a_reference(passage, reference, stated):
    assert states(passage, reference) is stated


PIECES = [
    *(
        "not ",
        "Yes",
        "no",
        " or ",
        "one ",
        "hundred ",
        "a ",
        "first",
        "May ",
        "1941",
        "-",
        "0",
        ".",
    ),
    *(
        ",",
        " ",
        "e99",
        "v",
        "$",
        "%",
        " km",
        "+",
        "==",
        "<",
        "'",
        "`",
        "十",
        "万",
        "两",
        "年",
        "月",
    ),
    *("at least ", "Oda ", "II", "\n", "٣", "²", "İ", "ſix", "fıve", "9" * 200),
]
TEXT = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=8).map("".join)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(TEXT, TEXT, TEXT)
def test_any_text_gets_a_verdict_that_fits_its_score(answer, reference, question):
    found = judged(answer, reference, question=question)
    assert 0 <= found.score <= 1
    assert found.right in (None, found.score > 0.5)
    assert isinstance(states(answer, reference, question), bool)
    assert judged(reference, reference, question=question).right is bool(reference.strip())


def test_it_agrees_with_the_cases_that_it_was_tuned_on():
    rows = script.read_rows(CASES / "tuning.jsonl")
    assert sum(script.judged(row).right == row["right"] for row in rows) >= 0.92 * len(rows)


def test_it_agrees_with_people_better_than_the_substring_test(outside_data):
    rows = script.read_rows(outside_data / "judged" / "grades.train.jsonl.gz")[:1000]
    people, ours = [row["right"] for row in rows], [script.judged(row).score > 0.5 for row in rows]
    substring = [score(row["prediction"], row["answers"]).acc > 0 for row in rows]
    kappa = script.figures(rows, ours)["kappa"].value
    assert kappa == pytest.approx(cohen_kappa_score(people, ours))
    assert kappa > 0.82 > cohen_kappa_score(people, substring)


@pytest.mark.parametrize(
    ("answer", "right"),
    [("krfb", False), ("The OpenBSD project", False), ("krfb, and the OpenBSD project", True)],
)
def test_half_an_answer_to_a_double_question_is_wrong(answer, right):
    asked = "Which tool shares a session, and who created OpenSSH?"
    assert judgement(answer, Question("", asked, ("krfb; the OpenBSD project",))).right is right


@pytest.mark.parametrize(
    "question", ["Who is older, Ida Roe or Per Holm?", "Is Per Holm or Ida Roe the older?"]
)
def test_a_choice_is_right_without_the_middle_name_that_only_the_reference_has(question):
    assert judged("Per Holm", "Per Olav Holm", question=question).right is True
    assert judged("Ida Roe", "Per Olav Holm", question=question).right is False


@pytest.mark.parametrize(
    ("answer", "reference", "right"),
    [
        ("the United States Navy", "U.S.", True),
        ("USA", "United States", True),
        ("the UK", "United Kingdom", True),
        ("the U.S.S.R.", "United States", False),
        ("all of us", "United States", False),
        ("UK", "U.S.", False),
    ],
)
def test_us_and_uk_stand_for_their_countries(answer, reference, right):
    assert judged(answer, reference).right is right


@pytest.mark.parametrize(
    ("answer", "reference", "question", "right"),
    [
        ("1. No, a guest cannot.", "Yes, a guest can.", "Can a guest book a room?", False),
        ("1. Yes, with a card.", "Yes", "Can a guest book a room?", True),
        ("1. Count them.\n2. There are five.", "2", "How many lifts are there?", False),
        ("1) Count them\n2) There are 2", "2", "How many lifts are there?", True),
        ("2. Liga", "1. Liga", "Where do they play?", False),
    ],
)
def test_the_numbers_of_steps_are_no_part_of_an_answer(answer, reference, question, right):
    assert judged(answer, reference, question=question).right is right
