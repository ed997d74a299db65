import pytest

from skillrag.cli import main
from skillrag.corpus.collection import Collection
from skillrag.diagnosis.recall import COMPARED, compare_retrievers, recall
from skillrag.errors import SkillRagError
from skillrag.retrieval import encoders
from skillrag.study.marks import mark_support
from skillrag.trace import Passage, Question

MANUAL = Collection.in_memory(
    "manual",
    [
        Passage("p1", "terms", "Orders ship in two days.", source="law/terms.pdf, page 1"),
        Passage("p2a", "terms", "Returns are free. Keep the box.", source="law/terms.pdf, page 2"),
        Passage("p2b", "terms", "Refunds take nine days.", source="law/terms.pdf, page 2"),
        Passage("p21", "terms", "Courts in Oslo decide.", source="law/terms.pdf, page 21"),
        Passage("top", "Handbook", "Welcome to the firm.", source="book.md"),
        Passage("pay", "Handbook > Pay", "Wages arrive monthly.", source="book.md, Pay"),
        Passage("tip", "Handbook > Pay > Tips", "Tips are shared.", source="book.md, Pay > Tips"),
        Passage("r2", "prices", "item: Lamp", source="prices.xlsx, sheet A, row 2"),
        Passage("zh", "假期", "员工每年有三十天假期，可以结转。", source="假期.txt"),
        Passage("s3", "Deck", "Our goals.", source="deck.pptx, slide 3"),
        Passage("cut", "", "Ask us.", source="x.jsonl", metadata=(("source", "help/faq.pdf"),)),
    ],
)


def needs(support, answers=()):
    found = MANUAL.resolver().alternatives(Question("q", "?", answers, (support,)))
    return [" ".join(sorted(need)) for need in found]


@pytest.mark.parametrize(
    ("support", "expected"),
    [
        ("pay", ["pay"]),
        ("terms.pdf", ["p1 p21 p2a p2b"]),
        ("law/terms.pdf, page 2", ["p2a p2b"]),
        ("Terms.PDF p. 2", ["p2a p2b"]),
        ("terms.pdf#page=21", ["p21"]),
        ("terms.pdf:1", ["p1"]),
        ("terms (pp. 1-2)", ["p1 p2a p2b"]),
        ("page 1 of terms.pdf", ["p1"]),
        ("prices.xlsx, row 2", ["r2"]),
        ("prices.xlsx, sheet A, row 2", ["r2"]),
        ("book.md, Pay", ["pay tip"]),
        ("book.md#tips", ["tip"]),
        ("Handbook", ["pay tip top"]),
        ("pay > tips", ["tip"]),
        ("“refunds take\nNINE days”", ["p2b"]),
        ("Keep the box. Refunds take nine days.", ["p2a", "p2b"]),
        ("Orders ship in ... Courts in Oslo", ["p1", "p21"]),
        ("每年有三十天", ["zh"]),
        ("terms.pdf, page 1 OR book.md#tips OR lost.pdf", ["p1 tip"]),
        ("keep the box refunds take nine days", ["p2a", "p2b"]),
        (f"ays. Keep the box. Refunds take nine days. ## {'Markup ' * 90}", ["p2a p2b"]),
        ("faq.pdf", ["cut"]),
        ("deck.pptx, slides 3-4", ["s3"]),
    ],
)
def test_support_as_people_write_it(support, expected):
    assert needs(support) == expected


@pytest.mark.parametrize(
    "support",
    ["terms.pdf, page 9", "prices.xlsx, page 2", "other.pdf", "Refunds take ten days", "days", "?"],
)
def test_support_that_matches_nothing_stays_and_is_named(support):
    question, notices = Question("q7", "?", (), ("p1", support)), []
    assert MANUAL.resolved([question], notices.append) == [question]
    (notice,) = notices
    assert f"{support!r} (question q7)" in notice


def test_a_file_narrows_to_the_passage_with_the_answer():
    assert needs("terms.pdf", ("Oslo",)) == ["p21"]
    assert needs("terms.pdf", ("in Norway's capital",)) == ["p1 p21 p2a p2b"]
    asked = Question("q", "How long do refunds take?", (), ("terms.pdf, page 2",))
    (resolved,) = MANUAL.resolved([asked])
    assert (resolved.support, resolved.support_groups) == (("p2b",), (("p2a", "p2b"),))
    assert MANUAL.resolved([resolved])[0].support_groups == resolved.support_groups


def test_recall_counts_any_passage_of_a_page_and_misses_what_is_absent():
    questions = [
        Question("page", "Are returns free?", (), ("terms.pdf, page 2",)),
        Question("half", "When do wages arrive?", (), ("pay", "lost.pdf")),
        Question("miss", "Are tips shared?", (), ("terms.pdf",)),
        Question("none", "Are tips shared?"),
    ]
    result = recall(MANUAL, questions, 1)
    assert result.found == {"page": 1, "half": 0.5, "miss": 0}
    assert (result.recall.value, result.complete.value, result.recall.n) == (0.5, 1 / 3, 3)
    assert result.recall.low < 0.5 < result.recall.high
    assert "lost.pdf" in result.notice
    with pytest.raises(SkillRagError, match="No question names its support"):
        recall(MANUAL, questions[3:], 1)
    with pytest.raises(SkillRagError, match="None of the support is in 'manual'"):
        recall(MANUAL, [Question("q", "?", (), ("lost.pdf",))], 1)


def test_a_comparison_pairs_each_retriever_with_bm25(toys):
    easy = [Question(f"easy{n}", "Are tips shared?", (), ("tip",)) for n in range(10)]
    reworded = [Question(f"hard{n}", "Salary?", (), ("pay",)) for n in range(10)]
    comparison = compare_retrievers(MANUAL, easy + reworded, 1)
    results = {result.retriever: result for result in comparison.results}
    assert tuple(results) == COMPARED
    assert (results["bm25"].recall.value, results["bm25"].gain) == (0.5, None)
    assert 0 < results["hybrid"].gain.low < results["hybrid"].gain.value == 0.5
    assert results["links"].gain.value == 0
    assert comparison.verdict.startswith("dense finds the most: 0.50 [")
    assert "chance" not in comparison.verdict
    assert "chance" in compare_retrievers(MANUAL, easy + reworded[:1], 1).verdict
    assert compare_retrievers(MANUAL, easy, 1).verdict.startswith("No retriever")


def test_a_comparison_goes_on_without_a_model_that_cannot_load(toys, monkeypatch):
    def offline(choice, report=None):
        raise SkillRagError("No network.")

    monkeypatch.setattr(encoders, "encoder", offline)
    comparison = compare_retrievers(MANUAL, [Question("q", "Tips?", (), ("tip",))], 1)
    assert [each.retriever for each in comparison.results] == ["bm25", "links", "bm25 --rerank"]
    assert comparison.unavailable["dense"] == "No network."


def test_the_command_uses_a_spreadsheet_and_marks(office, toys, tmp_path, json_of, capsys):
    sheet, flags = tmp_path / "q.csv", ["--collection", "office", "-k", "1"]
    sheet.write_text("question,support\nWhat is my salary?,wages.txt\nWho writes a note?,\n")
    assert main(["recall", *flags]) == 1
    assert "mark passages as support" in capsys.readouterr().err
    assert json_of("recall", sheet, *flags)["questions"] == 1

    mark_support("office", "Who writes a note?", office.passages_of("hr/leave.md")[2].id, True)
    alone = json_of("recall", *flags)
    assert (alone["questions"], alone["recall"]) == (1, 1)
    compared = json_of("recall", sheet, *flags, "--compare")["retrievers"]
    assert (compared["bm25"]["recall"], compared["hybrid --rerank"]["recall"]) == (0.5, 1)
    assert compared["dense"]["intervals"]["gain"] == pytest.approx([-0.49, 1], abs=0.01)
    assert main(["recall", str(sheet), *flags, "--compare", "--retriever", "dense"]) == 0
    printed = capsys.readouterr().out
    assert "dense      1.00 [0.34, 1.00]" in printed
    assert "hybrid" not in printed
