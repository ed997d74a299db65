"""Code in a passage's text stands between fences, as in Markdown."""

import re
import textwrap

# A fence that is never closed runs to the end, which also keeps the search linear.
CODE = re.compile(
    r"^(?P<fence>`{3,})(?P<language>[^`\n]*)\n(?P<code>.*?)(?:^(?P=fence)`*[ \t]*$|\Z)",
    re.MULTILINE | re.DOTALL,
)
MONOSPACE = re.compile(
    r"(?i)courier|mono(?!type)|consol|menlo|monaco|code|nimbusmon|(?:cm|sf|tx)(?:sl|i)?tt"
)
"""The names of typewriter fonts, which is all that marks code in a PDF."""


def fenced(code: str, language: str = "") -> str:
    code = textwrap.dedent("\n".join(line.rstrip() for line in code.split("\n"))).strip("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", code))])
    return f"{fence}{language}\n{code}\n{fence}" if code else ""
