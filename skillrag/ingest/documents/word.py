"""Word files. Mammoth converts them, once what it would lose has been written out as plain runs."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from html import escape
from pathlib import Path
from typing import Any

import mammoth
from lxml import etree

from skillrag.ingest.chunks import Section
from skillrag.ingest.code import MONOSPACE
from skillrag.ingest.documents.equations import OFFICE_MATH, office_math_text
from skillrag.ingest.documents.html import sections_of
from skillrag.ingest.documents.word_numbering import Numbering, W, value_of
from skillrag.ingest.opening import open_office
from skillrag.ingest.unread import office_parts, report_unread

_STYLE_MAP = """
p.Code => pre:separator('\\n')
p[style-name='Title'] => title
"""
_BODY = re.compile(r"word/(?:document\d*|footnotes|endnotes)\.xml")
_MARGIN = re.compile(r"word/(?:header|footer)\d*\.xml")
_ON = ("1", "true", "on")
_CHOICE = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Choice"


def read_sections(path: Path, warn: Callable[[str], None]) -> Iterator[Section]:
    with open_office(path, "DOCX") as stream, zipfile.ZipFile(stream) as archive:
        report_unread(office_parts(archive.namelist()), warn)
        html = mammoth.convert_to_html(
            _written_out(archive),
            style_map=_STYLE_MAP,
            include_embedded_style_map=False,
            ignore_empty_paragraphs=False,
            convert_image=mammoth.images.img_element(lambda image: {}),
        ).value
        margins = [_xml(archive, name) for name in archive.namelist() if _MARGIN.fullmatch(name)]
    # Headers and footers are read once, ahead of the text. A bare page number says nothing.
    lines = ("".join(map(_text, _unstruck(line))) for it in margins for line in it.iter(f"{W}p"))
    worded = dict.fromkeys(line for line in lines if re.search(r"(?i)(?!page)\b[^\W\d]{3}", line))
    return sections_of("".join(f"<p>{escape(line)}</p>" for line in worded) + html, path, warn)


def _written_out(archive: zipfile.ZipFile) -> io.BytesIO:
    styles = {it.get(f"{W}styleId"): it for it in _xml(archive, "word/styles.xml")}
    numbering = Numbering(_xml(archive, "word/numbering.xml"))
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as out:
        for name in archive.namelist():
            if _BODY.fullmatch(name):
                out.writestr(name, _rewritten(_xml(archive, name), styles, numbering))
            # With the definitions, Mammoth would number the lists a second time.
            elif name.endswith((".xml", ".rels")) and name != "word/numbering.xml":
                out.writestr(name, archive.read(name))
    return copy


def _rewritten(body: Any, styles: dict[str, Any], numbering: Numbering) -> bytes:
    # A text box is stored twice. Mammoth reads its fallback, so only that may be numbered.
    etree.strip_elements(body, _CHOICE, f"{W}moveFrom", with_tail=False)
    etree.strip_tags(body, f"{OFFICE_MATH}oMathPara", f"{W}moveTo")
    for equation in list(body.iter(f"{OFFICE_MATH}oMath")):
        equation.getparent().replace(equation, _run(office_math_text(equation)))
    for line in list(body.iter(f"{W}dstrike")):
        if line.get(f"{W}val", "1") in _ON:
            line.tag = f"{W}strike"
            line.getparent().insert(0, line)
    for menu in list(body.iter(f"{W}ddList")):
        entries = [entry.get(f"{W}val", "") for entry in menu.iter(f"{W}listEntry")]
        chosen = entries[int(value_of(menu, "result", "0")) :][:1]
        next(menu.iterancestors(f"{W}r")).addprevious(_run("".join(chosen)))
    for paragraph in list(body.iter(f"{W}p")):
        _mark(paragraph, styles, numbering)
    return bytes(etree.tostring(body))


def _mark(paragraph: Any, styles: dict[str, Any], numbering: Numbering) -> None:
    """Give a paragraph its number, and a style by which Mammoth knows a heading or code."""
    lineage, name = [paragraph], value_of(paragraph, "pPr/pStyle")
    while name in styles and styles[name] not in lineage:
        lineage.append(styles[name])
        name = value_of(styles[name], "basedOn")

    def inherited(path: str) -> str:
        return next(filter(None, (value_of(it, path) for it in lineage)), "")

    list_id, outline = inherited("pPr/numPr/numId"), inherited("pPr/outlineLvl")
    if list_id and paragraph.find(f"{W}pPr/{W}rPr/{W}del") is None:
        label = numbering.next_label(list_id, int(inherited("pPr/numPr/ilvl") or 0))
        if label and any(_text(run).strip() for run in _unstruck(paragraph)):
            paragraph.insert(1, _run(f"{label} "))
    if outline in list("012345"):
        _set_style(paragraph, f"Heading{int(outline) + 1}")
    elif _is_code(paragraph, lineage[1:]):
        _set_style(paragraph, "Code")


def _unstruck(paragraph: Any) -> list[Any]:
    return [run for run in paragraph.iter(f"{W}r") if value_of(run, "rPr/strike") not in _ON]


def _is_code(paragraph: Any, styles: list[Any]) -> bool:
    def is_monospace(element: Any) -> bool:
        fonts = element.find(f"{W}rPr/{W}rFonts")
        return fonts is not None and bool(MONOSPACE.search(fonts.get(f"{W}ascii", "")))

    if any(re.search(r"(?i)\bcode\b|preformatted", value_of(it, "name")) for it in styles):
        return True
    # A word in a typewriter face, alone in a table's cell, is no listing.
    if paragraph.getparent().tag == f"{W}tc":
        return False
    runs = [run for run in paragraph.iter(f"{W}r") if _text(run).strip()]
    return any(map(is_monospace, styles[:1])) or (bool(runs) and all(map(is_monospace, runs)))


def _set_style(paragraph: Any, name: str) -> None:
    if (properties := paragraph.find(f"{W}pPr")) is None:
        paragraph.insert(0, properties := etree.Element(f"{W}pPr"))
    etree.strip_elements(properties, f"{W}pStyle")
    properties.insert(0, etree.Element(f"{W}pStyle", {f"{W}val": name}))


def _xml(archive: zipfile.ZipFile, name: str) -> Any:
    content = archive.read(name) if name in archive.namelist() else b"<none/>"
    return etree.fromstring(content, etree.XMLParser(resolve_entities=False))


def _run(text: str) -> Any:
    run = etree.Element(f"{W}r")
    etree.SubElement(run, f"{W}t").text = text
    return run


def _text(run: Any) -> str:
    return "".join(
        (part.text or "") if part.tag == f"{W}t" else " " * (part.tag == f"{W}tab") for part in run
    )
