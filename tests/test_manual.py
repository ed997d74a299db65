"""The manual's links lead somewhere, and its reference names every command and flag."""

import re
from argparse import _SubParsersAction
from pathlib import Path

import pytest

from skillrag.cli.commands import parser

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each link within the repository, as a file and an anchor."""
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / name).resolve() if name else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_links_to_every_page():
    linked = {target.name for target, _ in links(ROOT / "README.md")}
    assert {page.name for page in DOCS.glob("*.md")} <= linked


def test_the_reference_names_every_command_and_flag():
    reference = "".join((DOCS / name).read_text("utf-8") for name in ("cli.md", "retrievers.md"))
    (commands,) = (it for it in parser()._actions if isinstance(it, _SubParsersAction))
    flags = {
        action.option_strings[-1]
        for command in commands.choices.values()
        for action in command._actions
        if action.option_strings
    }
    assert set(commands.choices) - set(re.findall(r"^\| `(\w+)", reference, re.MULTILINE)) == set()
    assert flags - set(re.findall(r"-[\w-]+", reference)) == set()
