"""Workbooks and Word files as people lay them out."""

import docx
import openpyxl
import pytest

from skillrag.errors import SkillRagError
from skillrag.ingest.passages import read_passages
from skillrag.ingest.questions import read_questions


@pytest.fixture
def workbook(tmp_path):
    def save(*sheets):
        book = openpyxl.Workbook()
        for rows in sheets:
            sheet = book.create_sheet()
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def texts(path):
    return [passage.text for passage in read_passages(path, path.name, print)]


def test_a_sheet_of_notes_keeps_its_first_line(workbook):
    notes, colours = [["Prices include all taxes"], ["Ask Oda first"]], [["colour"], ["red"]]
    assert texts(workbook(notes, [[None, "Draft"]], colours)) == [
        "Prices include all taxes",
        "Ask Oda first",
        "Draft",
        "colour: red",
    ]


def test_a_row_of_units_joins_the_header(workbook):
    header, lamp = ["item", "price", "weight"], ["Lamp", 12.5, 2]
    assert texts(workbook([header, [None, "€", "kg"], lamp])) == [
        "item: Lamp\nprice (€): 12.5\nweight (kg): 2"
    ]
    assert len(texts(workbook([header, ["Desk", "n/a", None], lamp]))) == 2


def test_a_row_with_a_name_alone_is_not_units(workbook):
    assert len(texts(workbook([["code", "price"], ["AB", None], [417, 80]]))) == 2


def test_an_error_cell_is_empty(workbook):
    assert texts(workbook([["item", "price"], ["Lamp", "#DIV/0!"]])) == ["item: Lamp"]
    (question,) = read_questions(workbook([["question", "answer"], ["How much?", "#N/A"]]))
    assert question.answers == ()


@pytest.mark.parametrize("name", ["a.pdf", "a.docx", "a.xlsx"])
def test_an_empty_file_is_called_empty(save, name):
    with pytest.raises(SkillRagError, match="it is empty"):
        texts(save(name, b""))


@pytest.mark.parametrize(
    ("rows", "bold", "expected"),
    [
        ([["Grade", "Rate", "Days"], ["A", "20", "5"]], False, "Grade: A; Rate: 20; Days: 5"),
        ([["Grade", "2024"], ["A", "20"]], True, "Grade: A; 2024: 20"),
        ([["Name", "Oda"], ["Town", "Oslo"]], False, "Name | Oda\nTown | Oslo"),
        ([["A", "20", "5"], ["B", "25", "6"]], False, "A | 20 | 5\nB | 25 | 6"),
    ],
)
def test_a_word_tables_unmarked_header(tmp_path, rows, bold, expected):
    document = docx.Document()
    table = document.add_table(len(rows), len(rows[0]))
    for number, row in enumerate(rows):
        for cell, text in zip(table.rows[number].cells, row, strict=True):
            cell.paragraphs[0].add_run(text).bold = bold and not number
    document.save(tmp_path / "a.docx")
    assert texts(tmp_path / "a.docx") == [expected]
