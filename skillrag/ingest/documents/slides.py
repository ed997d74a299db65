"""PowerPoint files: each slide's text, tables, chart data and notes, under its title."""

import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Any

import pptx
from xlfmt import format_value

from skillrag.ingest.chunks import Section
from skillrag.ingest.code import MONOSPACE
from skillrag.ingest.documents.equations import OFFICE_MATH, office_math_text
from skillrag.ingest.documents.html import sections_of
from skillrag.ingest.notation import numeral
from skillrag.ingest.opening import open_office
from skillrag.ingest.record import as_text
from skillrag.ingest.unread import listed, office_parts, report_unread

_A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_P = "{http://schemas.openxmlformats.org/presentationml/2006/main}"
_CHART = "{http://schemas.openxmlformats.org/drawingml/2006/chart}"
_RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_MARGINS = ("sldNum", "dt", "ftr", "hdr", "sldImg")
_NUMBER = r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d\d?)?"
_NUMERALS = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}


def read_sections(path: Path, warn: Callable[[str], None]) -> Iterator[Section]:
    with open_office(path, "PPTX") as stream:
        unread = office_parts(zipfile.ZipFile(stream).namelist())
        slides = list(enumerate(pptx.Presentation(stream).slides, 1))
        hidden = [number for number, it in slides if it.element.get("show") in ("0", "false")]
        pages = {number: _slide(slide) for number, slide in slides if number not in hidden}
    unread["chart"] -= sum(page.count("<table data-chart>") for page in pages.values())
    unread["picture"] = sum(page.count("<img>") for page in pages.values())
    report_unread(+unread, warn)
    if hidden:
        warn(f"not read: hidden {listed('slide', hidden)}.")
    for number, page in pages.items():
        # Pictures were counted for the whole file above.
        for section in sections_of(page.replace("<img>", ""), path, warn):
            yield replace(section, place=f"slide {number}")


def _slide(slide: Any) -> str:
    titles, body = [], []
    for shape in slide.element.iter(f"{_P}sp", f"{_P}pic", f"{_P}graphicFrame"):
        kind = next((it.get("type") for it in shape.iter(f"{_P}ph")), None)
        if kind in _MARGINS or next(shape.iterancestors(_FALLBACK), None) is not None:
            continue
        if kind in ("title", "ctrTitle"):
            titles.append(" ".join(map(_words, shape.iter(f"{_A}p"))))
        elif shape.tag == f"{_P}pic":
            words = next(shape.iter(f"{_P}cNvPr")).get("descr", "")
            # Without a description, the picture's file name stands there.
            is_named = " " not in words and "." in words[-5:-1]
            body.append(f"<p>{escape(words)}</p>" if words and not is_named else "<img>")
        elif (table := next(shape.iter(f"{_A}tbl"), None)) is not None:
            body.append(_table(table))
        elif (chart := next(shape.iter(f"{_CHART}chart"), None)) is not None:
            body.append(_chart(slide.part.related_part(chart.get(_RELATION)).chart.element))
        else:
            body.append(_paragraphs(shape))
    notes = slide.notes_slide.notes_placeholder if slide.has_notes_slide else None
    if notes is not None and notes.text_frame.text.strip():
        body.append(f"<p>Notes:</p>{_paragraphs(notes.element)}")
    return f"<h2>{' '.join(titles)}</h2>{''.join(body)}"


def _paragraphs(shape: Any) -> str:
    paragraphs = list(shape.iter(f"{_A}p"))
    fonts = [run.find(f"{_A}rPr/{_A}latin") for run in shape.iter(f"{_A}r")]
    if fonts and all(it is not None and MONOSPACE.search(it.get("typeface", "")) for it in fonts):
        return "<pre>" + "\n".join(map(_words, paragraphs)) + "</pre>"
    lines, counts = [], dict[int, int]()
    for paragraph in paragraphs:
        if not (words := _words(paragraph)).strip():
            continue
        level = next((int(it.get("lvl", 0)) for it in paragraph.iter(f"{_A}pPr")), 0)
        rule = paragraph.find(f"{_A}pPr/{_A}buAutoNum")
        counts = {outer: n for outer, n in counts.items() if outer < level + (rule is not None)}
        if rule is not None:
            counts[level] = counts.get(level, int(rule.get("startAt", 1)) - 1) + 1
            style = _NUMERALS.get(rule.get("type", "")[:7], "1")
            words = f"{numeral(counts[level], style)}. {words}"
        lines.append(words)
    return f"<p>{'<br>'.join(lines)}</p>"


def _words(paragraph: Any) -> str:
    html = ""
    for part in paragraph:
        text = escape(part.findtext(f"{_A}t") or "")
        text += " ".join(escape(office_math_text(it)) for it in part.iter(f"{OFFICE_MATH}oMath"))
        style = {} if (found := part.find(f"{_A}rPr")) is None else found.attrib
        rise = float(style.get("baseline", "0").rstrip("%"))
        if style.get("strike", "noStrike") == "noStrike":
            tag = "sup" if rise > 0 else "sub"
            html += "<br>" if part.tag == f"{_A}br" else f"<{tag}>{text}</{tag}>" if rise else text
    return html


def _table(table: Any) -> str:
    has_header = any(it.get("firstRow") in ("1", "true") for it in table.iter(f"{_A}tblPr"))
    html = ""
    for number, row in enumerate(table.iter(f"{_A}tr")):
        html += "<tr>"
        for cell in row.iter(f"{_A}tc"):
            if not {cell.get("hMerge"), cell.get("vMerge")} & {"1", "true"}:
                spans = (
                    f"colspan={int(cell.get('gridSpan', 1))} rowspan={int(cell.get('rowSpan', 1))}"
                )
                html += (
                    f"<{'th' if has_header and not number else 'td'} {spans}>{_paragraphs(cell)}"
                )
    return f"<table>{html}</table>"


def _chart(chart: Any) -> str:
    """The values that it draws, a series a row."""

    def points(series: Any, *kinds: str) -> dict[str, str]:
        found = (it for kind in kinds for it in series.iterfind(f"{_CHART}{kind}//{_CHART}pt"))
        return {it.get("idx"): escape(_point(it)) for it in reversed(list(found))}

    rows = ""
    for series in chart.iter(f"{_CHART}ser"):
        names, values = points(series, "cat", "xVal"), points(series, "val", "yVal")
        pairs = (f"{names.get(at, int(at) + 1)}: {values[at]}" for at in sorted(values, key=int))
        rows += f"<tr><td>{'; '.join([*points(series, 'tx').values(), *pairs])}"
    titles = "; ".join(filter(None, map(_words, chart.iter(f"{_A}p"))))
    return f"<table data-chart><caption>{titles}</caption>{rows}</table>"


def _point(point: Any) -> str:
    """A number as the chart shows it. Dates are stored as numbers too."""
    value, cache = point.findtext(f"{_CHART}v") or "", point.getparent()
    if not cache.tag.endswith(("numCache", "numLit")) or not re.fullmatch(_NUMBER, value):
        return value
    form = point.get("formatCode") or cache.findtext(f"{_CHART}formatCode") or "General"
    shown = "" if form == "General" else format_value(float(value), form).strip()
    return shown or as_text(float(value))
