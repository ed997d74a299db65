from skillrag.model.drafts import Drafter

PASSAGE = list(range(10, 30))


def test_a_copy_under_way_is_drafted_even_with_no_free_rows_and_a_lone_token_is_not():
    assert Drafter().draft([*PASSAGE, 1, 12, 13, 14, 15], 0, 3) == [16, 17, 18]
    assert Drafter().draft([*PASSAGE, 1, 15], 0, 3) == []
    assert Drafter().draft([*PASSAGE, 1, 15], 2, 9) == [16, 17]
    assert Drafter().draft([*PASSAGE, 1], 3, 3) == []


def test_the_longer_match_outvotes_the_more_recent():
    assert Drafter().draft([4, 5, 6, 9, 5, 7, 4, 5], 1, 1) == [6]


def test_an_earlier_replys_phrases_are_drafted():
    drafter = Drafter()
    drafter.remember([50, 1, 2], [60, 61, 62])
    assert drafter.draft([70, 1, 2], 3, 3) == [60, 61, 62]
