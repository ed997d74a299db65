"""An answer as HTML: its line breaks and code are kept, and what nothing backs is marked."""

import re
from collections.abc import Sequence

from markupsafe import Markup

from skillrag.ui.display.passages import CODE_BLOCK

_INLINE_CODE = re.compile(r"`([^`\n]+)`")
_UNBACKED = Markup(
    '<mark class="sr-unbacked" title="The passages probably do not back this">%s</mark>'
)


def answer_html(text: str, unbacked: Sequence[str] = ()) -> Markup:
    pieces, end = [], 0
    for block in CODE_BLOCK.finditer(text):
        code = Markup('<code class="sr-block">%s</code>') % block[2].rstrip()
        pieces += [_prose(text[end : block.start()].strip("\n"), unbacked), code]
        end = block.end()
    return Markup().join([*pieces, _prose(text[end:].strip("\n"), unbacked)])


def _prose(text: str, unbacked: Sequence[str]) -> Markup:
    # A sentence may have been stored without its line breaks.
    wanted = [r"\s+".join(map(re.escape, it.split())) for it in unbacked if it.strip()]
    parts = re.split(f"({'|'.join(wanted)})", text) if wanted else [text]
    return Markup().join(
        _UNBACKED % _with_code(part) if index % 2 else _with_code(part)
        for index, part in enumerate(parts)
    )


def _with_code(text: str) -> Markup:
    return Markup().join(
        Markup("<code>%s</code>") % part if index % 2 else part
        for index, part in enumerate(_INLINE_CODE.split(text))
    )
