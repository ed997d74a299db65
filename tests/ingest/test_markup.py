"""HTML, Markdown, MDX, reStructuredText, notebooks and plain text."""

# ruff: noqa: E501

import json

import pytest

from skillrag.errors import SkillRagError
from skillrag.ingest.passages import read_passages

FRACTION = (
    "<mfrac><mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow><msup><mi>x</mi><mn>2</mn></msup></mfrac>"
)
HTML = {
    "<del>30</del>60 days, <span style='text-decoration: line-through'>not</span> paid": "60 days, paid",
    "10<sup>6</sup>, 5 m<sup>2</sup>, 2<sup>n+1</sup>, 1<sup>st</sup>": "10^6, 5 m^2, 2^(n+1), 1st",
    "$40<sup>2</sup>, in 2020<sup>3</sup>, 7<sup><a href=#n>4</a></sup>": "$40 [2], in 2020 [3], 7 [4]",
    "Pay 40<a class=footnote-reference>2</a>.": "Pay 40 [2].",
    "H<sub>2</sub>O and 101<sub>2</sub>": "H2O and 101_2",
    f"So <math>{FRACTION}</math> holds.": "So (a+b)/(x^2) holds.",
    "<math><mi>x</mi><annotation encoding=application/x-tex>\\xi</annotation></math>"
    "<span class=katex-html>x</span>": "\\xi",
    "No: <input value=HX-1><input type=hidden value=t><input type=checkbox checked>Pets": "No: HX-1 [x] Pets",
    "Size <select><option>S<option selected>M</select> or <select><option>L<option>XL</select>": "Size M or L / XL",
    "Backups <svg><title>included</title></svg>": "Backups included",
    "<ol type=a start=2><li><p>Rent<li value=5>Pets</ol><ol type=I reversed><li>A<li>B</ol>": "b. Rent\n\ne. Pets\n\nII. A\nI. B",
    "<span class=cap>T</span><span>he</span> <span>Plan</span><span>Pro</span>": "The Plan Pro",
    "申请报\n  销 by a third-\nparty": "申请报销 by a third-party",
    "<pre>if a:<br>    b('```')</pre>": "````\nif a:\n    b('```')\n````",
    "<table><tr><td>1<td><pre>if a:\n  b()</pre></table>": "1\n\n```\nif a:\n  b()\n```",
    "<table><tr><th>Region<th>Depot<tr><td rowspan=2>North<td>Alder<tr><td>Birch</table>": "Region: North; Depot: Alder\nRegion: North; Depot: Birch",
    "<table><tr><th>Plan<th>Min<th>Max<th>Fee<tr><td colspan=4>Home<tr><td>A<td colspan=2>5</table>": "Home\nPlan: A; Min: 5; Max: 5\nEmpty: Fee",
    "<table><tr><td>A<td><td>3<tr><td>B<td>4<td>5</table>": "A | | 3\nB | 4 | 5",
    "<table><tr><th>Name<td>Oda<tr><th>Town<td>Oslo</table>": "Name | Oda\nTown | Oslo",
}
MARKDOWN = {
    "<script> opens code.\n\nMore.": "<script> opens code.\n\nMore.",
    "<name>\nis replaced.": "<name> is replaced.",
    "<!-- is a comment's start.\n\nMore.": "<!-- is a comment's start.\n\nMore.",
    "Put <b>a</b> <table> in a <textarea>.<!-- x -->": "Put a <table> in a <textarea>.",
    "<div>\nOpen <path> in a <select>.\n</div>\n\nMore.": "Open <path> in a <select>.\n\nMore.",
    "| Key | Value |\n|-|-|\n| log | <dir>/a<br>b |": "Key: log; Value: <dir>/a b",
    "It costs $40[^1].\n\n[^1]: Yearly": "It costs $40[^1].\n\n[^1]: Yearly",
    "So $a*b*\\{c\\}$ costs $5 or **$6**.": "So $a*b*\\{c\\}$ costs $5 or $6.",
    "10<sup>6</sup> ![of litres](a.png)": "10^6 of litres",
    "3. Drain:\n\n   ```sh\n   a \\\n     b\n   ```\n4. Fill.": "3. Drain:\n\n```sh\na \\\n  b\n```\n\n4. Fill.",
    "!!! warning\n\n    Mind the step.": "Warning\n\nMind the step.",
}
MDX = {
    "import {\n  A,\n} from 'a'\n\nexport const b = {c: 1}\n\nText.{/* draft */}": "Text.",
    "import A from 'a'; \n \n```\nb() \nc()\n```": "```\nb()\nc()\n```",
    "import duties are paid first.": "import duties are paid first.",
    "```js\nimport a from 'a'\n<Tab label='x'/>\n```": "```js\nimport a from 'a'\n<Tab label='x'/>\n```",
    'Use `<Tab>` or List<String> <Badge text="new" />.': "Use <Tab> or List<String> (text: new) .",
    "<Card\n  limit={{max: 5}}\n  className='x'\n  required\n>\n      Words.\n</Card>": "limit: {max: 5}; required\n\nWords.",
}
RST = {
    "10\\ :sup:`6` by :func:`~pump` in :ref:`Care <care>`.": "10^6 by pump in Care.",
    ".. versionadded:: 2.1\n   The *eco* mode.": "versionadded:\n\n2.1 The eco mode.",
    ".. code-block:: python\n   :linenos:\n\n   if a:\n       b()": "```python\nif a:\n    b()\n```",
    "Run::\n\n  a\n    b": "Run:\n\n```\na\n  b\n```",
    "=====  ====\nPlan   Fee\n=====  ====\nBasic  9\n=====  ====": "Plan: Basic; Fee: 9",
    "So :math:`x^2` holds.": "So x^2 holds.",
    ".. image:: a.png\n   :alt: A pump": "A pump",
    "+----+\n| Fee: 9 |\n+--+": "```\n+----+\n| Fee: 9 |\n+--+\n```",
}
TEXT = {
    "Run:\n\n    if seats > 5:\n        upgrade()\n    bill()": "Run:\n\n```\nif seats > 5:\n    upgrade()\nbill()\n```",
    "Run:\n```\na\n  b\n```\nDone.": "Run:\n\n```\na\n  b\n```\n\nDone.",
    "Plan    Min   Max\nBasic         9": "```\nPlan    Min   Max\nBasic         9\n```",
    "    An indented quotation is still prose, and\n    is joined.": "An indented quotation is still prose, and is joined.",
}
CASES = {".html": HTML, ".md": MARKDOWN, ".mdx": MDX, ".rst": RST, ".txt": TEXT}


@pytest.mark.parametrize(
    ("suffix", "source"), [(suffix, source) for suffix in CASES for source in CASES[suffix]]
)
def test_what_the_page_shows_is_what_is_read(save, read, warnings, suffix, source):
    assert read(save(f"a{suffix}", source)) == [CASES[suffix][source]]
    assert warnings == []


@pytest.mark.parametrize(
    ("name", "source", "warning"),
    [
        (
            "a.html",
            "Hi<img src=a><img alt=''><iframe></iframe>",
            "1 picture without alternative text, 1 embedded object",
        ),
        ("a.md", "Hi ![](a.png) ![](b.png)", "2 pictures without alternative text"),
        ("a.rst", "Hi\n\n.. include:: other.txt", "what it includes from source other.txt"),
    ],
)
def test_what_cannot_be_read_is_named(save, read, warnings, name, source, warning):
    save("other.txt", "Included.")
    assert read(save(name, source)) == ["Hi"]
    assert warnings == [f"not read: {warning}."]


@pytest.mark.parametrize(
    "front",
    [
        "---\ntitle: 'Pumps: care'\nversion: 2.10\ntags: [a, no]\n---\n",
        "+++\ntitle = 'Pumps: care'\nversion = '2.10'\ntags = ['a', 'no']\n+++\n",
    ],
)
def test_front_matter_is_metadata(save, front):
    (passage,) = read_passages(save("a.md", f"{front}Text."), "a.md", print)
    assert (passage.title, passage.text) == ("Pumps: care", "Text.")
    assert passage.metadata == (("version", "2.10"), ("tags", "a"), ("tags", "no"))


def test_invalid_front_matter_is_kept_as_text(save, warnings):
    path = save("a.md", "---\ntitle: Pumps: care\nowner: Oda\n---\nText.")
    (passage,) = read_passages(path, "a.md", warnings.append)
    assert (passage.title, passage.text) == (
        "Pumps: care",
        "title: Pumps: care owner: Oda\n\nText.",
    )
    assert warnings == ["its front matter is not valid, so it was read as text."]


def test_restructuredtext_is_cited_by_heading(save):
    path = save("a.rst", "Pumps\n=====\n\nOne.\n\nCare\n----\n\nTwo.")
    assert [(it.title, it.source) for it in read_passages(path, "a.rst", print)] == [
        ("Pumps", "a.rst"),
        ("Pumps > Care", "a.rst, Care"),
    ]


def test_a_notebook(save, warnings):
    table = "<table><tr><th>shop<th>sales<tr><td>Alder<td>10</table>"
    outputs = [
        {"output_type": "stream", "text": ["a  b\n", "1  2\n"]},
        {"output_type": "execute_result", "data": {"text/html": [table], "text/plain": "..."}},
        {"output_type": "display_data", "data": {"image/png": "AAAA", "text/plain": "<Figure>"}},
        {"output_type": "error", "ename": "KeyError", "evalue": "'x'", "traceback": []},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Sales\n", "Load them."]},
        {"cell_type": "code", "source": "if a < b:\n    show()", "outputs": outputs},
    ]
    notebook = {"metadata": {"language_info": {"name": "python"}}, "cells": cells}
    (passage,) = read_passages(save("a.ipynb", json.dumps(notebook)), "a.ipynb", warnings.append)
    assert passage.title == "Sales"
    assert passage.text == (
        "Load them.\n\n```python\nif a < b:\n    show()\n```\n\n```output\na  b\n1  2\n```\n\n"
        "shop: Alder; sales: 10\n\n```output\nKeyError: 'x'\n```"
    )
    assert warnings == ["not read: 1 picture without alternative text."]
    with pytest.raises(SkillRagError, match="is not a Jupyter notebook"):
        list(read_passages(save("b.ipynb", "[]"), "b.ipynb", print))


def test_restructuredtext_opens_no_other_file(save, read):
    drawing = save("a.svg", '<svg xmlns="http://www.w3.org/2000/svg"><text>Other</text></svg>')
    source = f".. image:: {drawing.as_uri()}\n   :loading: embed\n   :alt: A pump"
    assert read(save("a.rst", source)) == ["A pump"]
