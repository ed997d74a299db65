import io
import json
import random
import zipfile
from collections.abc import Callable
from pathlib import Path

import docx
import openpyxl
import pytest
from reportlab.pdfgen.canvas import Canvas

from skillrag.errors import SkillRagError
from skillrag.ingest import limits
from skillrag.ingest.passages import read_passages
from skillrag.trace import Passage

Save = Callable[..., Path]


def passages(path: Path) -> list[Passage]:
    return list(read_passages(path, path.name, print))


def outline(path: Path) -> list[tuple[str, str, str]]:
    return [(passage.title, passage.text, passage.source) for passage in passages(path)]


def pdf(pages: list[list[str]], password: str | None = None) -> bytes:
    content = io.BytesIO()
    canvas = Canvas(content, encrypt=password)
    for lines in pages:
        for number, line in enumerate(lines):
            canvas.drawString(72, 720 - 14 * number, line)
        canvas.showPage()
    canvas.save()
    return content.getvalue()


def handbook(name: str) -> list[tuple[str, str, str]]:
    return [
        ("Handbook", "Welcome to the café.", name),
        ("Handbook > Leave > Carry-over", "Up to five days.", f"{name}, Leave > Carry-over"),
        ("Handbook > Pay", "Grade: A; Rate: 20", f"{name}, Pay"),
    ]


@pytest.mark.parametrize("top", ["# Handbook\n", '---\ntitle: "Handbook"\ntags: x\n---\n'])
def test_markdown(save: Save, top: str) -> None:
    text = """Welcome to
the [café](menu.md).
## Leave
### Carry-over
Up to **five** days.
## Pay
| Grade | Rate |
|---|---|
| A | 20 |
"""
    assert outline(save("h.md.gz", top + text)) == handbook("h.md.gz")


def test_html(save: Save) -> None:
    page = """<title>Handbook</title><style>p {}</style><nav><svg></svg>Home</nav>
<p>Welcome to the caf&eacute;.<script>track()</script><!-- draft --></p>
<h2>Leave</h2><div><h3>Carry-over</h3>Up to <b>fi</b>ve days.</div><h2>Pay</h2>
<table><tr><th>Grade<th>Rate<tr><td>A<td>20</table>"""
    assert outline(save("h.html", page)) == handbook("h.html")


def test_html_laid_out_with_a_table_or_nested_deeply(save: Save) -> None:
    page = "<table><tr><td><h2>Leave</h2>" + "<span>" * 2000 + "Five days."
    assert outline(save("h.html", page)) == [("h > Leave", "Five days.", "h.html, Leave")]


def test_docx(tmp_path: Path) -> None:
    document = docx.Document()
    document.add_heading("Handbook", 0)
    document.add_heading("Pay", 1)
    document.add_paragraph("Paid monthly.")
    cells = document.add_table(1, 2).rows[0].cells
    cells[0].text, cells[1].text = "Grade A", "20"
    document.save(str(tmp_path / "h.docx"))
    assert outline(tmp_path / "h.docx") == [
        ("Handbook > Pay", "Paid monthly.\n\nGrade A | 20", "h.docx, Pay")
    ]


def test_pdf_pages_are_cited_and_sentences_made_whole(save: Save) -> None:
    first = ["Refunds are given within thirty days of", "purchase. Shoes are refunded only"]
    path = save("terms.pdf", pdf([first, ["if they are unworn."], []]))
    warnings: list[str] = []
    assert [(p.text, p.source) for p in read_passages(path, "terms.pdf", warnings.append)] == [
        (" ".join(first), "terms.pdf, page 1"),
        ("Shoes are refunded only if they are unworn.", "terms.pdf, page 2"),
    ]
    assert warnings == ["no text on page 3 (blank or scanned)."]


def test_rows_are_cited_as_a_spreadsheet_numbers_them(save: Save, tmp_path: Path) -> None:
    path = save("stock.csv", "Price list\n\nitem;price;note\nLamp;20,5;\nStool;35;pine\n")
    assert outline(path) == [
        ("stock > Price list", "item: Lamp\nprice: 20,5", "stock.csv, row 4"),
        ("stock > Price list", "item: Stool\nprice: 35\nnote: pine", "stock.csv, row 5"),
    ]
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Lamps")
    sheet["B2"], sheet["C2"], sheet["B4"], sheet["C4"] = "item", "price", "Arc", 20
    book.save(tmp_path / "stock.xlsx")
    assert outline(tmp_path / "stock.xlsx") == [
        ("stock > Lamps", "item: Arc\nprice: 20", "stock.xlsx, sheet Lamps, row 4")
    ]


def test_json_of_any_shape_loses_nothing(save: Save) -> None:
    value = {"title": "Shop", "tags": ["a", "b"], "parts": [{"text": "Oak", "size": {"cm": 4}}]}
    assert outline(save("shop.json", json.dumps(value))) == [
        ("Shop", "tags: a, b\n\nparts text: Oak\nparts size cm: 4", "shop.json, line 1")
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.jsonl", '{"id": 0, "title": "Mill", "text": "An \\"old\\" mill.", "url": "x"}'),
        ("p.json", '{"passages": [{"_id": "0", "Title": "Mill", "body": "An \\"old\\" mill."}]}'),
        ("flashrag.jsonl", '{"id": "0", "contents": "\\"Mill\\"\\nAn \\"old\\" mill."}'),
        ("dpr.tsv", 'id\ttext\ttitle\n0\t"An ""old"" mill."\tMill\n'),
    ],
)
def test_ready_made_passages_keep_their_ids(save: Save, name: str, text: str) -> None:
    (passage,) = passages(save(name, text))
    assert (passage.id, passage.title, passage.text) == ("0", "Mill", 'An "old" mill.')


def test_ready_made_passages_are_not_cut(save: Save) -> None:
    text = "Long. " * 500 + "End."
    assert [p.text for p in passages(save("p.json", json.dumps({"id": 1, "text": text})))] == [text]


def test_a_chunk_keeps_its_id_when_another_section_changes(save: Save) -> None:
    before = passages(save("h.md", "## A\nOne.\n## B\nTwo."))
    after = passages(save("h.md", "## New\nNought.\n## A\nUno.\n## B\nTwo."))
    assert after[2].id == before[1].id
    assert before[0].id not in {passage.id for passage in after}


def test_an_faq_is_a_document_and_a_test_set_is_not(save: Save) -> None:
    (row,) = passages(save("faq.csv", "Question,Answer\nOpen late?,Until ten.\n"))
    assert row.text == "Question: Open late?\nAnswer: Until ten."
    with pytest.raises(SkillRagError, match="questions for a study"):
        passages(save("test.jsonl", '{"question": "Open late?", "answers": ["ten"]}'))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("scan.pdf", pdf([[]]), "probably a scan"),
        ("locked.pdf", pdf([["Secret."]], "key"), "locked with a password"),
        ("broken.pdf", b"%PDF-1.4 and no more", "damaged, or is not a PDF"),
        ("locked.docx", b"\xd0\xcf\x11\xe0" + bytes(100), "locked with a password"),
        ("broken.docx", b"PK", "damaged, or is not DOCX"),
        ("noise.txt", random.Random(0).randbytes(4000), "binary data"),
        ("cut.txt", b"\x1f\x8b\x08" + bytes(7), "gzip data is damaged"),
        ("empty.md", b" \n", "holds no text"),
        ("old.xls", b"", "save it as XLSX"),
        ("deep.json", b"[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_files_say_why(save: Save, name: str, content: bytes, message: str) -> None:
    with pytest.raises(SkillRagError, match=message):
        passages(save(name, content))


def test_size_limits_count_unpacked_bytes(
    save: Save, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    with (tmp_path / "large.txt").open("wb") as sparse:
        sparse.truncate(limits.TEXT_BYTES + 1)
    with pytest.raises(SkillRagError, match="holds more than 50 MB"):
        passages(tmp_path / "large.txt")

    monkeypatch.setattr(limits, "TEXT_BYTES", 10_000)
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 10_000)
    assert passages(save("fits.txt.gz", "word " * 2_000))
    with zipfile.ZipFile(tmp_path / "large.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 10_001)
    for path in (save("large.txt.gz", "word " * 2_001), tmp_path / "large.docx"):
        with pytest.raises(SkillRagError, match=r"unpacks to more than 0\.01 MB"):
            passages(path)
