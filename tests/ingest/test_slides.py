import datetime
import io

import pptx
import pytest
from lxml import etree
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from skillrag.ingest.passages import read_passages

A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
BOX = (0, 0, 10**6, 10**6)


@pytest.fixture
def deck():
    return pptx.Presentation()


@pytest.fixture
def passages(deck, tmp_path, warnings):
    def read():
        deck.save(tmp_path / "a.pptx")
        return list(read_passages(tmp_path / "a.pptx", "a.pptx", warnings.append))

    return read


def slide(deck, title):
    added = deck.slides.add_slide(deck.slide_layouts[1])
    added.shapes.title.text = title
    return added


def test_slides_are_cited_by_number_and_hidden_ones_named(deck, passages, warnings):
    slide(deck, "Draft").element.set("show", "0")
    terms = slide(deck, "Terms")
    paragraph = terms.placeholders[1].text_frame.paragraphs[0]
    etree.SubElement(
        paragraph._p.get_or_add_pPr(), f"{A}buAutoNum", type="arabicPeriod", startAt="4"
    )
    for text, style in [
        ("30", {"strike": "sngStrike"}),
        ("60 m", {}),
        ("2", {"baseline": "30000"}),
    ]:
        run = paragraph.add_run()
        run.text = text
        run._r.get_or_add_rPr().attrib.update(style)
    terms.shapes.add_group_shape().shapes.add_textbox(*BOX).text = "Use <b> here."
    terms.notes_slide.notes_text_frame.text = "Ask Oda."
    slide(deck, "Thanks")
    assert [(it.title, it.text, it.source) for it in passages()] == [
        ("a > Terms", "4. 60 m^2\n\nUse <b> here.\n\nNotes:\n\nAsk Oda.", "a.pptx, slide 2"),
        ("a > Thanks", "Thanks", "a.pptx, slide 3"),
    ]
    assert warnings == ["not read: hidden slide 1."]


def test_tables_charts_and_pictures(deck, passages, warnings):
    shapes = slide(deck, "Sales").shapes
    table = shapes.add_table(3, 2, *BOX).table
    for cell, text in zip(
        table.iter_cells(), ["Region", "Depot", "North", "Alder", "", "Birch"], strict=True
    ):
        cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    data = CategoryChartData()
    data.categories = [datetime.date(2024, 5, 1), datetime.date(2024, 6, 1)]
    data.add_series("Lamps", [0.3, 0.5], "0%")
    shapes.add_chart(XL_CHART_TYPE.LINE, *BOX, data)
    picture = io.BytesIO()
    Image.new("L", (4, 4)).save(picture, "PNG")
    shapes.add_picture(picture, 0, 0)
    shapes.add_picture(picture, 0, 0).element.nvPicPr.cNvPr.set("descr", "The new depot")
    assert passages()[0].text == (
        "Region: North; Depot: Alder\nRegion: North; Depot: Birch\n\n"
        "Lamps; 2024-05-01: 30%; 2024-06-01: 50%\n\nThe new depot"
    )
    assert warnings == ["not read: 1 picture without alternative text."]
