import re
from pathlib import Path

import pytest

from skillrag.cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("skillrag/ui/templates/**/*.html")]
FLAG = r"--[a-z-]+"


def shown_flags():
    found = {}
    for page in PAGES:
        text = page.read_text("utf-8").replace("\\\n", "")
        for command, rest in re.findall(r"skillrag ([a-z]+)([^`\n<#]*)", text):
            found.setdefault(command, set()).update(re.findall(FLAG, rest))
    return {command: flags for command, flags in found.items() if flags}


@pytest.mark.parametrize("command", sorted(shown_flags()))
def test_a_command_takes_every_flag_that_the_manual_or_the_page_gives_it(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert shown_flags()[command] <= set(re.findall(FLAG, capsys.readouterr().out))
