"""Chunking, code, metadata and what was not read, on the "Your data" tab."""

import json
import shutil
from pathlib import Path

import openpyxl
import pytest
from playwright.sync_api import expect

from skillrag.corpus.store import index, open_collection
from skillrag.errors import SkillRagError
from skillrag.ingest.chunks import Chunking
from skillrag.settings import Settings
from skillrag.ui.display.passages import marked, with_code
from skillrag.ui.server.published import Published
from tests.scripted import runtime_of, script
from tests.ui.test_data import choose, click

BEIR = Path(__file__).parents[1] / "corpus" / "faults" / "beir"
CODE = "if stale:\n    fetchInvoiceTotals('<b>')"
PASSAGE = {"id": "code", "text": f"Refresh it:\n```python\n{CODE}\n```", "team": "<i>billing"}


def test_code_is_set_apart_and_stays_text():
    assert with_code("Do <i>:\n````\n```\n<b>\n````\nor\n```sh\n  cut", "") == (
        '<span class="sr-lines">Do &lt;i&gt;:<code class="sr-code">```\n&lt;b&gt;</code>'
        'or<code class="sr-code">  cut</code></span>'
    )
    assert marked("IT, it, getTotal", "IT total") == "<mark>IT</mark>, it, <mark>getTotal</mark>"


def test_visitors_may_filter_by_only_so_many_conditions(tmp_path):
    (tmp_path / "p.json").write_text(json.dumps(PASSAGE))
    index([tmp_path / "p.json"], "c")
    access = Published(["c"], Settings())
    assert access.collection_for("c", Settings(where=["team=<i>billing"])).name == "c"
    with pytest.raises(SkillRagError, match="at most 20 conditions"):
        access.collection_for("c", Settings(where={"team": list(range(21))}))


@pytest.mark.parametrize("sample", ["0.1.0"], indirect=True)
def test_a_folder_is_uploaded_chunked_again_and_uploaded_again(sample, open_app, tmp_path):
    folder = shutil.copytree(BEIR, tmp_path / "docs")
    (folder / "code.json").write_text(json.dumps(PASSAGE))
    (folder / "rules.txt").write_text(" ".join(f"Rule {n} holds all year." for n in range(40)))
    book = openpyxl.Workbook()
    book.active.append(["Lamps cost nine crowns."])
    book.create_sheet("Costs").sheet_state = "hidden"
    book.save(folder / "shop.xlsx")
    page = open_app(lambda *_: runtime_of(script(lambda _: "Answer: no")))
    page.get_by_role("tab", name="Your data").click()
    page.on("dialog", lambda dialog: dialog.accept())
    tab = page.locator("#your-data")

    click(page, "sample")
    click(page, "Index it again")
    expect(tab).to_contain_text("cannot be read again")
    assert open_collection("sample").bm25.version == 2

    page.locator("#step-documents").get_by_label("Collection", exact=True).fill("c")
    tab.get_by_label("Chunk size, bytes").fill("300")
    choose(page, "Choose a folder", folder)
    expect(tab).to_contain_text("4 files read")
    assert open_collection("c").chunking == Chunking(300, 160)
    assert tab.locator(".sr-code").inner_text() == CODE
    expect(tab.locator(".sd-metadata")).to_have_text("team=<i>billing")
    tab.get_by_label("Chunk size, bytes").fill("2000")
    click(page, "docs/shop.xlsx")
    expect(tab.locator(".sd-unread")).to_contain_text("hidden sheet 'Costs'")
    click(page, "Chunk the files again")
    expect(tab).to_contain_text("The collection holds 6 chunks")
    with page.expect_file_chooser() as chooser:
        tab.get_by_label("Update docs/code.json").click()
    chooser.value.set_files(folder / "code.json")
    expect(tab).to_contain_text("0 files read, 4 unchanged.")
    (folder / "rules.txt").unlink()
    choose(page, "Choose a folder", folder)
    expect(tab).to_contain_text("3 unchanged, 1 removed")

    click(page, "Next: Questions")
    choose(page, "Choose a BEIR folder", folder)
    expect(tab).to_contain_text("2 questions: 0 with a known answer, 2 with support")
    tab.get_by_label("Or paste questions").fill("Why?\tSo\tOda\nHow?\tThus\tLind\nWho?\tShe\t")
    click(page, "Use these questions")
    expect(tab).to_contain_text("3 questions: 3 with a known answer")
    expect(tab).to_contain_text("column 3 was not read")
