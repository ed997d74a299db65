"""PDFs, drawn here line by line."""

import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Table

from skillrag.ingest.passages import read_passages

LONG = "Every tenant may keep one bicycle in the shed behind the house at no cost."


@pytest.fixture
def canvas(tmp_path):
    return Canvas(str(tmp_path / "a.pdf"))


@pytest.fixture
def passages(canvas, tmp_path, warnings):
    def read():
        canvas.save()
        return list(read_passages(tmp_path / "a.pdf", "a.pdf", warnings.append))

    return read


def write(canvas, y, text, size=11, font="Helvetica", x=72):
    canvas.setFont(font, size)
    canvas.drawString(x, y, text)


@pytest.mark.parametrize("has_bookmarks", [False, True])
def test_headings_title_the_pages_under_them(canvas, passages, has_bookmarks):
    for page, headings in enumerate([[("House rules", 22), ("Bicycles", 16)], [], [("Bins", 16)]]):
        for at, (heading, size) in enumerate(headings):
            # With an outline, type sizes are not needed.
            write(canvas, 700 - 40 * at, heading, 11 if has_bookmarks else size)
            if has_bookmarks:
                canvas.bookmarkPage(heading)
                canvas.addOutlineEntry(heading, heading, level=size < 20)
        for line in range(4):
            write(canvas, 620 - 14 * line, f"{LONG} Rule {page}{line}.")
        canvas.showPage()
    assert [(it.title, it.source) for it in passages()] == [
        ("a > House rules > Bicycles", "a.pdf, page 1"),
        ("a > House rules > Bicycles", "a.pdf, page 2"),
        ("a > House rules > Bins", "a.pdf, page 3"),
    ]


def test_code_keeps_its_indentation(canvas, passages):
    write(canvas, 700, "Run this:")
    for at, (indent, line) in enumerate([(0, "if seats > 5:"), (4, "upgrade()"), (0, "bill()")]):
        write(canvas, 680 - 12 * at, line, 10, "Courier", 72 + 6 * indent)
    assert passages()[0].text == "Run this:\n\n```\nif seats > 5:\n    upgrade()\nbill()\n```"


def test_struck_text_is_marked_and_underlined_text_is_not(canvas, passages):
    write(canvas, 700, "Notice is 3060 days.")
    left, right = (72 + canvas.stringWidth(it) for it in ("Notice is ", "Notice is 30"))
    canvas.line(left, 703.5, right, 703.5)
    canvas.line(72, 698.5, left, 698.5)
    assert passages()[0].text == "Notice is ~~30~~60 days."


def test_a_footnote_and_a_page_number_do_not_part_a_sentence(canvas, passages):
    write(canvas, 700, LONG)
    write(canvas, 686, "The deposit is returned to the tenant by the owner of the house within")
    write(canvas, 130, "1 See the lease.", 8)
    write(canvas, 40, "7")
    canvas.showPage()
    write(canvas, 700, "20 days.")
    write(canvas, 40, "8")
    first, second = passages()
    assert first.text.endswith("within\n\n1 See the lease.")
    assert second.text.startswith("The deposit") and second.text.endswith("within 20 days.")


def test_numbers_that_only_look_like_page_numbers_stay(canvas, passages):
    for number in range(3):
        write(canvas, 790, f"Invoice {1001 + number}")
        write(canvas, 500, LONG)
        write(canvas, 50, f"Total: {40 * number}")
        canvas.showPage()
    assert passages()[2].text == f"Invoice 1003\n\n{LONG}\n\nTotal: 80"


@pytest.mark.parametrize("is_turned", [False, True])
def test_a_ruled_table_with_an_empty_cell(canvas, passages, is_turned):
    if is_turned:
        canvas.setPageRotation(90)
        canvas.translate(600, 0)
        canvas.rotate(90)
    rows = [["Room", "Weekday", "Holiday"], ["Single", "", "120"], ["Double", "140", "160"]]
    table = Table(rows, 90, style=[("GRID", (0, 0), (-1, -1), 1, "black")])
    table.wrapOn(canvas, 400, 400)
    table.drawOn(canvas, 72, 300)
    assert passages()[0].text == (
        "Room: Single; Holiday: 120\nRoom: Double; Weekday: 140; Holiday: 160"
    )


def test_ticked_boxes_and_fields_without_a_label(canvas, passages):
    for y, label, checked in ((700, "Pets", True), (660, "Smoking", False)):
        canvas.acroForm.checkbox(name=label, x=50, y=y - 3, size=14, checked=checked)
        write(canvas, y, label)
    canvas.acroForm.textfield(name="town", value="Oslo", x=72, y=500)
    assert passages()[0].text.split() == "[x] Pets [ ] Smoking town: Oslo".split()  # noqa: SIM905


def test_a_scanned_page_with_a_stamp_is_named(canvas, passages, warnings):
    write(canvas, 700, LONG)
    canvas.showPage()
    canvas.drawImage(ImageReader(Image.new("L", (8, 8))), 0, 0, 595, 842)
    write(canvas, 400, "Received")
    assert [it.text for it in passages()] == [LONG, "Received"]
    assert warnings == ["no text but a few words on page 2 (scanned, or a picture)."]


def test_symbols_without_a_meaning_are_named(canvas, passages, warnings):
    canvas.addLiteral(r"BT /F1 12 Tf 72 700 Td (The load is \020 9.) Tj ET")
    assert passages()[0].text == "The load is \ufffd 9."
    assert warnings == ["not read: some symbols on page 1, which stand as \ufffd."]
