"""Fixtures: a small collection of office documents, and the commands' JSON."""

import json

import pytest

from skillrag.cli import main
from skillrag.corpus import store
from tests.retrieval.toy import use_toys

FILES = {
    "hr/leave.md": "# Leave policy\n\n## Allowance\n\nStaff get thirty days of leave.\n\n"
    "## Carry-over\n\nFive days move to the next year.\n\n## Sickness\n\nA doctor writes a note.",
    "hr/wages.txt": "Wages arrive monthly.",
    "shop/leave.md": "# Shop doors\n\nCustomers leave by the side door.",
    "shop/prices.csv": "item,price\nLamp,12\nDesk,80\nChair,45\n",
}


@pytest.fixture
def toys(monkeypatch):
    return use_toys(monkeypatch)


@pytest.fixture
def docs(tmp_path):
    for name, text in FILES.items():
        (tmp_path / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "docs" / name).write_text(text)
    return tmp_path / "docs"


@pytest.fixture
def office(docs):
    store.index([docs], "office")
    return store.open_collection("office")


@pytest.fixture
def json_of(capsys):
    def run(*arguments):
        capsys.readouterr()
        assert main([*map(str, arguments), "--json"]) == 0, capsys.readouterr().err
        return json.loads(capsys.readouterr().out)

    return run
