"""Small files that were once misread, most of them after a bug report against a similar tool."""

from pathlib import Path

import pytest

from skillrag.ingest.passages import read_passages

FAULTS = Path(__file__).parent / "faults"
LIMITS = "Uploads may be at most 25 MB."
RIGHT = {
    "md-select.md": ["Use a <select> when there are over five choices.", LIMITS],
    "md-placeholders.md": [
        "Logs go to /var/log/<service>/out.log and the call returns List<String>.\n\n"
        "Name the chart with <title> in its settings.",
        LIMITS,
    ],
    "md-table-code.md": [
        "Plan: Basic; Seats: 5; Price: $9\nPlan: Pro; Price: $29\n\n"
        "```python\n# not a heading\nif seats > 5:\n    upgrade()\nbill()\n```\n\n"
        "Trials last 14 days."
    ],
    "mdx-props.mdx": [
        "path: timeout; type: number; default: 30\n\nSeconds to wait.\n\n"
        "label: Linux\n\nRun setup.sh\n\nlabel: Windows\n\nRun setup.exe"
    ],
    "docx-strike.docx": ["The notice period is 60 days. Pets are allowed."],
    "docx-equation.docx": ["The safe load is W=250 kilograms."],
    "docx-numbering.docx": [
        "1. Rent is due monthly.\n\n2. Pets need written consent.\n\n"
        "3. A breach of clause 2 ends the lease."
    ],
    "html-spans.html": [
        "Shop: Alder; 2023 Sales: 10; 2024 Sales: 12; 2024 Cost: 5\n"
        "Shop: Birch; 2023 Sales: 20; 2023 Cost: 8; 2024 Cost: 9"
    ],
    "html-icons.html": [
        "Feature: Backups; Basic: No; Pro: Yes\n\nSeats 5\n\n4. Drain the tank.\n5. Repeat step 4."
    ],
    "xlsx-two-tables.xlsx": [
        "Product: Lamp\nPrice: 30\nStock: 5",
        "Product: Desk\nPrice: 120\nStock: 2",
        "Depot: Alder\nStaff: 14\nVans: 3",
        "Depot: Birch\nStaff: 9\nVans: 1",
    ],
    "xlsx-two-row-header.xlsx": [
        "Shop: Alder\n2023 Sales: 10\n2023 Cost: 4\n2024 Sales: 12\n2024 Cost: 5",
        "Shop: Birch\n2023 Sales: 20\n2023 Cost: 8\n2024 Sales: 22\n2024 Cost: 9",
    ],
    "xlsx-merged.xlsx": [
        "Region: North\nDepot: Alder\nDay: Monday",
        "Region: North\nDepot: Birch\nDay: Tuesday",
        "Region: South\nDepot: Cedar\nDay: Friday",
    ],
    "pdf-running-header.pdf": [
        "Tenants may keep one bicycle in the shed. The deposit is returned to the tenant within",
        "The deposit is returned to the tenant within twenty days of the final inspection. "
        "Keys are handed to the caretaker.",
        "Bins are collected on Tuesdays.",
        "Larch Court Tenancy Handbook\nLarch Court Ltd. Internal use only.",
    ],
    "pdf-table.pdf": [
        "Room type: Single garden room upstairs; Weekday price: 80; Holiday price: 120\n"
        "Room type: Double harbour room upstairs; Weekend price: 140; Holiday price: 160\n"
        "Room type: Family suite with a terrace; Weekday price: 150; Weekend price: 190"
    ],
    "pdf-columns-rowwise.pdf": [
        "The north ferry leaves the harbour at seven and carries up to forty bicycles on its "
        "lower deck.\n\nThe south ferry leaves the island at nine and carries no more than "
        "twelve cars in winter."
    ],
    "pdf-hyphens.pdf": [
        "Every boiler needs a yearly inspection and regular maintenance by an engineer. Damage "
        "that is caused by any third-party installer is not covered. Order the spare valve "
        "KB-310 from the depot. The guarantee lasts for a period of 10-15 years."
    ],
    "pdf-superscript.pdf": ["The filter lasts for 10^6 litres. The fee is $40 [2] a year."],
    "pdf-form.pdf": ["Policy number: HX-4471"],
    "pdf-chinese-wrap.pdf": [
        "员工在出差结束以后应当在十个工作日之内向财务部门提交全部票据并申请报销，逾期不予受理。"
    ],
}


@pytest.mark.parametrize("name", RIGHT)
def test_it_is_read_as_it_was_written(read, warnings, name):
    assert read(FAULTS / name) == RIGHT[name]
    assert warnings == []


def test_a_tag_that_is_written_about_does_not_become_the_title():
    first, _ = read_passages(FAULTS / "md-placeholders.md", "a.md", print)
    assert first.title == "Setup"


def test_numbers_are_as_the_sheet_shows_them(read):
    assert [text.split("value: ")[1] for text in read(FAULTS / "xlsx-formats.xlsx")] == [
        *("66.7%", "$1,234.50", "1,180.12 €", "02134", "00123-4567"),
        *("2024-03-01", "37:30", "NA", "2.10", "Mar 2024"),
    ]


def test_euro_signs_in_windows_1252(read):
    assert read(FAULTS / "csv-euro-1252.csv")[-1].endswith("1999,90 €")


def test_passages_under_no_header_keep_their_ids():
    passages = list(read_passages(FAULTS / "msmarco-collection.tsv", "a.tsv", print))
    assert [passage.id for passage in passages] == ["0", "1", "2"]
    assert passages[0].text.startswith("The north ferry")
