"""Jupyter notebooks: their Markdown, their code and what it printed."""

import json
from collections.abc import Callable, Iterator
from html import escape
from pathlib import Path
from typing import Any

from skillrag.errors import parsing
from skillrag.ingest import limits
from skillrag.ingest.chunks import Section
from skillrag.ingest.documents.html import sections_of
from skillrag.ingest.documents.markdown import markdown_html
from skillrag.ingest.opening import open_text


def read_sections(path: Path, warn: Callable[[str], None]) -> Iterator[Section]:
    with open_text(path, limits.TEXT_BYTES) as stream:
        text = stream.read()
    with parsing("a Jupyter notebook of version 4"):
        notebook = json.loads(text, strict=False)
        language = notebook.get("metadata", {}).get("language_info", {}).get("name", "")
        html = "".join(_cell(cell, language) for cell in notebook["cells"])
    return sections_of(html.encode(errors="replace").decode(), path, warn)


def _cell(cell: dict[str, Any], language: str) -> str:
    source = "".join(cell["source"])
    if cell["cell_type"] == "markdown":
        return markdown_html(source)
    code = f'<pre class="language-{escape(language)}">{escape(source)}</pre>'
    return code + "".join(map(_output, cell.get("outputs", [])))


def _output(output: dict[str, Any]) -> str:
    data = {kind: "".join(it) for kind, it in output.get("data", {}).items() if "json" not in kind}
    if any(kind.startswith("image/") for kind in data):
        return "<img>"
    # pandas shortens the cells of a table less in HTML than in its plain text.
    if "</table>" in data.get("text/html", ""):
        return data["text/html"]
    if written := data.get("text/markdown") or data.get("text/latex"):
        return markdown_html(written)
    if "ename" in output:
        data["text/plain"] = f"{output['ename']}: {output.get('evalue', '')}"
    printed = "".join(output.get("text", "")) or data.get("text/plain")
    if printed is None:
        return "<object></object>" if output.get("data") else ""
    return f'<pre class="language-output">{escape(printed)}</pre>'
