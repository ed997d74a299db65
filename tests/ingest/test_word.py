import io

import docx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image

from skillrag.ingest.passages import read_passages


@pytest.fixture
def document():
    return docx.Document()


@pytest.fixture
def passages(document, tmp_path, warnings):
    def read():
        document.save(tmp_path / "a.docx")
        return list(read_passages(tmp_path / "a.docx", "a.docx", warnings.append))

    return read


def element(tag, inner, attributes=""):
    return parse_xml(f"<{tag} {nsdecls('w', 'm')} {attributes}>{inner}</{tag}>")


def test_clauses_have_the_numbers_that_word_shows(document, passages):
    forms = [("decimal", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)")]
    levels = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="{form}"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for at, (form, text) in enumerate(forms)
    )
    shared = '<w:abstractNumId w:val="90"/>'
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride>'
    document.part.numbering_part.element.extend(
        [
            element("w:abstractNum", levels, 'w:abstractNumId="90"'),
            element("w:num", shared, 'w:numId="90"'),
            element("w:num", shared + restart, 'w:numId="91"'),
        ]
    )
    for list_id, level in [(90, 0), (90, 1), (90, 2), (90, 2), (90, 0), (90, 1), (91, 0), (91, 0)]:
        numbers = document.add_paragraph("Term")._p.get_or_add_pPr().get_or_add_numPr()
        numbers.get_or_add_ilvl().val, numbers.get_or_add_numId().val = level, list_id
    document.add_paragraph("Term", "List Bullet")
    labels = [line.removesuffix(" Term") for line in passages()[0].text.split("\n\n")]
    assert labels == ["1.", "1.1", "(a)", "(b)", "2.", "2.1", "7.", "8.", "-"]


def test_changes_superscripts_and_equations(document, passages):
    paragraph = document.add_paragraph("Pay $")
    paragraph.add_run("30").font.double_strike = True
    paragraph._p.append(element("w:del", "<w:r><w:delText>35</w:delText></w:r>"))
    paragraph._p.append(element("w:ins", "<w:r><w:t>40</w:t></w:r>"))
    paragraph.add_run("2").font.superscript = True
    paragraph.add_run(" for 10")
    paragraph.add_run("6").font.superscript = True
    a_b, x, two = (f"<m:r><m:t>{text}</m:t></m:r>" for text in ("a+b", "x", "2"))
    root = f"<m:rad><m:deg/><m:e><m:sSup><m:e>{x}</m:e><m:sup>{two}</m:sup></m:sSup></m:e></m:rad>"
    fraction = f"<m:oMath><m:f><m:num>{a_b}</m:num><m:den>{root}</m:den></m:f></m:oMath>"
    document.add_paragraph()._p.append(element("m:oMathPara", fraction))
    assert passages()[0].text == "Pay $40 [2] for 10^6\n\n(a+b)/(√(x^2))"


def test_form_fields(document, passages):
    paragraph = document.add_paragraph("Town: ")._p
    paragraph.append(element("w:sdt", "<w:sdtContent><w:r><w:t>Oslo</w:t></w:r></w:sdtContent>"))
    paragraph = document.add_paragraph("Plan: ")._p
    entries = '<w:result w:val="1"/><w:listEntry w:val="Basic"/><w:listEntry w:val="Pro"/>'
    menu = f"<w:ffData><w:ddList>{entries}</w:ddList></w:ffData>"
    paragraph.append(element("w:r", f'<w:fldChar w:fldCharType="begin">{menu}</w:fldChar>'))
    paragraph.append(element("w:r", '<w:fldChar w:fldCharType="end"/>'))
    assert passages()[0].text == "Town: Oslo\n\nPlan: Pro"


def test_a_heading_in_a_style_of_ones_own_and_code(document, passages):
    document.styles.add_style("Clause", WD_STYLE_TYPE.PARAGRAPH).base_style = document.styles[
        "Heading 2"
    ]
    document.add_paragraph("Billing", "Clause")
    for line in ("if seats > 5:", "    upgrade()"):
        document.add_paragraph().add_run(line).font.name = "Consolas"
    (passage,) = passages()
    assert (passage.title, passage.text) == (
        "a > Billing",
        "```\nif seats > 5:\n    upgrade()\n```",
    )


def test_merged_cells_under_a_header_of_two_rows(document, passages):
    rows = ["Shop,2023,,2024,", ",Sales,Cost,Sales,Cost", "Alder,10,,12,5", ",20,8,,9"]
    table = document.add_table(4, 5)
    for first, last in [((0, 0), (1, 0)), ((0, 1), (0, 2)), ((0, 3), (0, 4)), ((2, 0), (3, 0))]:
        table.cell(*first).merge(table.cell(*last))
    for y, row in enumerate(rows):
        for x, text in enumerate(row.split(",")):
            table.cell(y, x).paragraphs[0].add_run(text)
    assert passages()[0].text == (
        "Shop: Alder; 2023 Sales: 10; 2024 Sales: 12; 2024 Cost: 5\n"
        "Shop: Alder; 2023 Sales: 20; 2023 Cost: 8; 2024 Cost: 9"
    )


def test_footers_are_read_once_and_what_is_not_read_is_named(document, passages, warnings):
    document.sections[0].footer.paragraphs[0].text = "Valid until May"
    document.sections[0].header.paragraphs[0].text = "Page 1"
    document.add_comment(document.add_paragraph("Terms.").runs, "Check this.")
    picture = io.BytesIO()
    Image.new("L", (4, 4)).save(picture, "PNG")
    document.add_picture(picture)
    document.add_picture(picture)._inline.docPr.set("descr", "A floor plan")
    assert passages()[0].text == "Valid until May\n\nTerms.\n\nA floor plan"
    assert warnings == [
        "not read: 1 set of comments.",
        "not read: 1 picture without alternative text.",
    ]
