import pytest

from skillrag.loop.comparing import compare


@pytest.mark.parametrize(
    "vague",
    [
        "a 1950 novel",
        "1950, in Marseille",
        "the market opened in 1950",
        "it may be 1950",
        "Jan Novak, 1950",
        "1950, by August Lind",
        "1950 (reissued in May 1962)",
    ],
)
def test_a_word_that_is_no_part_of_the_date_is_not_its_month(vague):
    assert compare({"A": "June 1950", "B": vague}, "the earlier") is None
    assert compare({"A": "June 1951", "B": vague}, "the earlier").endswith("so it is B.")


def test_a_number_that_is_no_part_of_the_date_is_not_its_day():
    assert compare({"A": "3 June 1950", "B": "June 1950, aged 12"}, "the earlier") is None


@pytest.mark.parametrize("date", ["Sept. 2, 1950", "2nd of September 1950", "1950-09-02"])
def test_a_date_is_read_in_its_usual_forms(date):
    assert compare({"A": "3 September 1950", "B": date}, "the earlier").endswith("so it is B.")
