"""reStructuredText, also as it is written for Sphinx."""

import re
from collections.abc import Callable, Iterator
from itertools import dropwhile
from pathlib import Path
from threading import Lock
from typing import Any

from docutils import core, nodes
from docutils.parsers.rst import Directive, Parser, directives, roles

from skillrag.errors import parsing
from skillrag.ingest import limits
from skillrag.ingest.chunks import Section
from skillrag.ingest.documents.html import sections_of
from skillrag.ingest.opening import open_text
from skillrag.ingest.unread import listed

# Docutils keeps its directives and roles in globals.
_docutils = Lock()
_SETTINGS = {
    "_disable_config": True,
    "file_insertion_enabled": False,
    "report_level": 5,
    "halt_level": 5,
    "traceback": True,
    "doctitle_xform": False,
    "docinfo_xform": False,
    "initial_header_level": 1,
    "embed_stylesheet": False,
    "syntax_highlight": "none",
    "line_length_limit": limits.TEXT_BYTES,
}
_KNOWN = {"image", "figure", "table", "list-table", "csv-table", "math", "replace", "unicode"}
_KNOWN |= {"date", "role", "default-role", "contents", "sectnum"}
_CODE = {
    "code",
    "code-block",
    "sourcecode",
    "doctest",
    "testcode",
    "parsed-literal",
    "productionlist",
}
_INCLUDES = re.compile(r"\.\. (?:include|literalinclude|auto[a-z]+)::[ \t]*(\S+)")
_UNSEEN = {"toctree", "index", "highlight", "include", "literalinclude", "currentmodule", "meta"}


def read_sections(path: Path, warn: Callable[[str], None]) -> Iterator[Section]:
    with open_text(path, limits.TEXT_BYTES) as stream:
        text = stream.read().replace("\0", "")
    if included := _INCLUDES.findall(text):
        warn(f"not read: what it includes from {listed('source', included)}.")
    with _docutils, parsing("reStructuredText"):
        for name in set(re.findall(r"\.\. ([\w:.+-]+?) ?::", text.lower())) - _KNOWN:
            directives.register_directive(name, _Directive)
        for name in set(re.findall(r":([\w:.+-]+):`", text.lower())):
            if name not in ("math", "sub", "sup", "subscript", "superscript", "pep", "rfc"):
                roles.register_local_role(name, _role)
        parts = core.publish_parts(
            text, parser=_Parser(), writer="html5", settings_overrides=_SETTINGS
        )
    return sections_of(parts["body"], path, warn)


class _Parser(Parser):
    def parse(self, inputstring: str, document: Any) -> None:
        """What Docutils cannot parse it quotes in a message, which would be left out."""
        super().parse(inputstring, document)
        for message in list(document.findall(nodes.system_message)):
            message.replace_self(list(message.findall(nodes.literal_block)))
        # No other file is opened, whatever the document asks for.
        for image in document.findall(nodes.image):
            image["loading"] = "link"


class _Directive(Directive):
    """Any directive as its name, arguments and content, whatever extension defines it."""

    has_content = True

    def run(self) -> list[Any]:
        name, first_line = self.name.lower(), self.block_text.partition("\n")[0]
        argument = first_line.partition("::")[2].strip()
        if name in _UNSEEN:
            return []
        if name in _CODE:
            lines = list(self.content)[bool(argument) :]
            code = "\n".join(dropwhile(lambda line: re.match(r":[\w-]+:", line), lines))
            return [nodes.literal_block(code, code, classes=[f"lang-{argument}"])]
        if name == "raw" and argument == "html":
            return [nodes.raw("", "\n".join(self.content[1:]), format="html")]
        box = nodes.container("", nodes.paragraph(text=f"{name}:"))
        self.state.nested_parse(self.content, self.content_offset, box, match_titles=True)
        return [box]


def _role(name: str, source: str, text: str, *rest: Any) -> tuple[list[Any], list[Any]]:
    """A cross-reference such as :ref:`Leave <hr-leave>` as its words."""
    return [nodes.Text(re.sub(r"(?<=\S)\s+<[^<>]*>$|^[~!]", "", text))], []
