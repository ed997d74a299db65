import bm25s
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from scripts import measure_scale as scale
from skillrag.corpus import postings
from skillrag.corpus.bm25 import Bm25, passage_terms
from skillrag.corpus.terms import terms
from skillrag.datasets import starter
from skillrag.errors import SkillRagError
from skillrag.trace import Passage


def test_the_scores_are_those_of_bm25s_bit_for_bit(monkeypatch):
    monkeypatch.setattr(postings, "_BLOCK", 1_000)
    monkeypatch.setattr(postings, "_REMEMBERED_WORDS", 500)
    passages = [*starter.passages(), Passage("none", "", "the"), Passage("zh", "", "东京大学 " * 9)]
    ours, theirs = Bm25.build(passages), bm25s.BM25(method="lucene")
    theirs.index(list(map(passage_terms, passages)), show_progress=False)
    for query in [*(question.question for question in starter.questions("train")), "东京"]:
        assert np.array_equal(ours.scores(query), theirs.get_scores(terms(query)))


@given(
    st.text("aAeSs19 .,'’-_+#é\u0301´ßΣ东京\n\xa0\u2003\x1f", max_size=30) | st.text(max_size=30)
)
@example("The Kettles")
def test_a_text_has_the_terms_of_its_words(text):
    assert terms(f"{text} ") == [term for word in text.split() for term in terms(word)]


def test_passages_without_a_searchable_word_are_refused():
    with pytest.raises(SkillRagError, match="nothing to index"):
        Bm25.build([Passage("a", "", "the")])


def test_the_benchmark_indexes_and_finds_its_own_passages(home):
    result = scale.measure(400)
    assert (result["passages"], result["searches"]) == (400, 200)
    assert result["source_found"] > 0.95
    assert not home.exists()
