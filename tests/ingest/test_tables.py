"""Sheets and CSV files that hold more than one plain table."""

import csv

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.chart import BarChart
from openpyxl.styles import Font

from skillrag.ingest.passages import read_passages
from skillrag.ingest.questions import read_questions

LAYOUTS = {
    "two tables": (
        "item,price\nLamp,30\n\nStaff in May\ndepot,staff,vans\nAlder,14,3",
        ["item: Lamp/price: 30", "depot: Alder/staff: 14/vans: 3"],
    ),
    "a gap in one table": (
        "item,price\nLamp,30\n\nDesk,n/a\nStool,35",
        ["item: Lamp/price: 30", "item: Desk/price: n/a", "item: Stool/price: 35"],
    ),
    "words in a column of figures, after a gap": (
        "item,price\nLamp,30\n\nDesk,on request\nStool,35",
        ["item: Lamp/price: 30", "item: Desk/price: on request", "item: Stool/price: 35"],
    ),
    "side by side": (
        "item,price,,depot,vans\nLamp,30,,Alder,3\nDesk,120,,,",
        ["item: Lamp/price: 30", "depot: Alder/vans: 3", "item: Desk/price: 120"],
    ),
    "a spacing column": ("shop,Q1,,Q2,Q3\nAlder,1,,2,3", ["shop: Alder/Q1: 1/Q2: 2/Q3: 3"]),
    "a header of two rows": (
        "Shop,2023,,2024,\n,Sales,Cost,Sales,Cost\nAlder,10,,12,5",
        ["Shop: Alder/2023 Sales: 10/2024 Sales: 12/2024 Cost: 5"],
    ),
    "years under groups": (
        ",Sales,Sales,Cost,Cost\nShop,2023,2024,2023,2024\nAlder,10,12,4,5",
        ["Shop: Alder/Sales 2023: 10/Sales 2024: 12/Cost 2023: 4/Cost 2024: 5"],
    ),
    "one group": (
        "Details,Sales,Sales\nshop,May,June\nAlder,10,12",
        ["Details shop: Alder/Sales May: 10/Sales June: 12"],
    ),
    "no header": (
        "Lamp,30\nDesk,120",
        ["column 1: Lamp/column 2: 30", "column 1: Desk/column 2: 120"],
    ),
    "figures as names": ("size,10,20\nLamp,3,4", ["size: Lamp/10: 3/20: 4"]),
    "a long note above": (
        "Prices rise in May. " * 7 + "\nitem,price\nLamp,30",
        [("Prices rise in May. " * 7).strip(), "item: Lamp/price: 30"],
    ),
}


@pytest.fixture
def sheet():
    return openpyxl.Workbook().active


@pytest.fixture
def saved(sheet, tmp_path):
    def save():
        sheet.parent.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return save


def fill(sheet, text):
    for row in csv.reader(text.split("\n")):
        sheet.append([int(cell) if cell.isdigit() else cell or None for cell in row])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_reads_alike_in_a_sheet_and_in_csv(save, read, sheet, saved, layout):
    text, rows = LAYOUTS[layout]
    fill(sheet, text)
    for path in (saved(), save("a.csv", text)):
        assert [row.replace("\n", "/") for row in read(path)] == rows


def test_each_table_has_its_own_title_and_a_bold_header_opens_one(sheet, saved):
    fill(sheet, "Owners\nitem,owner\nLamp,Oda\n\nDays\ndepot,day\nAlder,Monday")
    sheet.merge_cells("A1:B1")
    sheet["A6"].font = sheet["B6"].font = Font(bold=True)
    assert [(it.title, it.text) for it in read_passages(saved(), "a.xlsx", print)] == [
        ("a > Sheet > Owners", "item: Lamp\nowner: Oda"),
        ("a > Sheet > Days", "depot: Alder\nday: Monday"),
    ]


def test_struck_text_superscripts_and_losses_in_red(read, sheet, saved):
    struck, raised = InlineFont(strike=True), InlineFont(vertAlign="superscript")
    fill(sheet, "days,litres,old,gain")
    days, litres = [TextBlock(struck, "30"), "60"], ["10", TextBlock(raised, "6")]
    sheet.append([CellRichText(days), CellRichText(litres), 45, -5])
    sheet["C2"].font, sheet["D2"].number_format = Font(strike=True), "0.0;[Red]0.0"
    assert read(saved()) == ["days: 60\nlitres: 10^6\ngain: -5.0"]


def test_what_is_not_read_is_named(read, sheet, saved, warnings):
    fill(sheet, "item,price,tax\nLamp,=1+1,#REF!")
    sheet.add_chart(BarChart())
    sheet.parent.create_sheet("Old").sheet_state = "hidden"
    assert read(saved()) == ["item: Lamp"]
    assert warnings == [
        "not read: 1 chart, 1 layer of pictures and shapes.",
        "not read: cells B2, C2 of sheet 'Sheet' "
        "(an error, or a formula that was saved without its value).",
        "the hidden sheet 'Old' was not read.",
    ]


def test_an_answer_keeps_its_plain_value(sheet, saved):
    fill(sheet, "question,answer\nHow much?,1200")
    sheet["B2"].number_format = "$#,##0.00"
    assert read_questions(saved())[0].answers == ("1200",)
