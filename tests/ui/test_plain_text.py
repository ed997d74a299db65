"""Names, documents and model output stay text in every tab and every export."""

import csv
import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import httpx
import pytest
from playwright.sync_api import expect

from skillrag.corpus.store import index, open_collection
from skillrag.loop.runtime import Runtime
from skillrag.settings import Settings
from skillrag.study.running import run_study
from skillrag.trace import Question
from tests.planted import without_umap
from tests.scripted import ScriptedModel, script

# Were it read as HTML, an attribute, Markdown, a template or Plotly's markup, it would leave
# an element or set `hit`. Its addresses are the test server's own.
MARKUP = (
    "\"'><img class=hit src=hit onerror=hit=1><a class=hit href=hit>a</a>"
    "</script></style></title></textarea><script>hit=1</script>![](hit) ${hit=1} {{hit}}"
)
FILE = "<img class=hit src=hit onerror=hit=1>${hit=1}.txt"
TRACES = "window.hit ?? document.querySelector('.hit, [src=hit], [*|href=hit]')?.outerHTML"


@pytest.fixture
def runtime(tmp_path, monkeypatch):
    without_umap(monkeypatch)
    rows = [
        {"id": f"{n}{MARKUP}", "title": f"Kettle {MARKUP}", "text": f"Kettle {n} {MARKUP}"}
        for n in range(12)
    ]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / FILE).write_text(f"A kettle note. {MARKUP}")
    index([tmp_path / "rows.jsonl", tmp_path / FILE], "odd")
    said = f"{MARKUP}\nAnswer: {MARKUP}"
    model = ScriptedModel(script(lambda _: (said, 0.2), ("rewrite",), rewrite=f" kettle {MARKUP}"))
    model.info = replace(model.info, name=FILE)
    runtime = Runtime(model, MARKUP, (MARKUP,))
    questions = [
        Question(
            f"{n}{MARKUP}",
            f"=1;@2 kettle {n} {MARKUP}",
            (f"gold {FILE}",),
            (rows[n]["id"],),
            source=f"{n % 2}{MARKUP}",
            kind=MARKUP,
        )
        for n in range(12)
    ]
    run_study(runtime, "odd", questions, open_collection("odd"), ["single", "skill"], Settings())
    return runtime


def expect_text(page, selector, text=MARKUP):
    expect(page.locator(selector).first).to_contain_text(text)
    assert page.evaluate(TRACES) is None


def saved(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path().read_text(encoding="utf-8-sig")


def test_markup_from_anywhere_stays_text(open_app, runtime):
    page = open_app(lambda *_: runtime)
    policy = httpx.get(page.url).headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'self' data: blob:;")

    def click(name, role="button"):
        page.get_by_role(role, name=name, exact=True).first.click()

    def choose(label, option):
        page.get_by_label(label, exact=True).first.click()
        click(option, "option")

    expect_text(page, "#status", FILE)
    expect_text(page, "#model")
    choose("Study", "odd")
    page.get_by_role("button", name="Settings and model").click()
    choose("Collection", "odd")
    choose("Files (all if empty)", FILE)
    page.keyboard.press("Escape")
    page.locator("#question input").fill(f"kettle {MARKUP}")
    click("Ask")
    expect_text(page, "#run [data-state=finished] .sr-round")
    expect_text(page, "#run .sr-passage", FILE)
    page.locator("#map-column .sr-map .point").first.hover(force=True)
    expect_text(page, "#map-column .hovertext", "<img")

    click("Analysis", "tab")
    expect_text(page, ".an-report", FILE)
    click("Atlas", "tab")
    expect_text(page, ".at-table tr[data-index]")
    page.get_by_label("Colour by").select_option("data_set")
    expect_text(page, ".at-legend")
    figure = ElementTree.fromstring(saved(page, page.locator("#atlas [data-figure=svg]")))
    assert FILE in "".join(figure.itertext())
    assert [tag for tag in ("a", "img", "script") if figure.findall(f".//{{*}}{tag}")] == []
    table = saved(page, page.locator("[data-export=csv]")).splitlines()
    for delimiter in ",;":
        cells = [cell for row in csv.reader(table, delimiter=delimiter) for cell in row]
        assert [cell for cell in cells if cell.startswith(("=", "@"))] == []
    page.locator(".at-table tr[data-index]").first.click()
    expect_text(page, ".at-detail")

    click("Your data", "tab")
    click("odd")
    click(FILE)
    expect_text(page, ".sd-chunk")
    page.locator(".sd-steps").get_by_role("button", name="Why it failed").click()
    expect_text(page, ".sd-answer")

    click("Trajectory", "tab")
    expect_text(page, ".sr-overview h2")
    click("One retrieval")
    expect_text(page, ".sr-comparison")
    click("Fork round 2")
    expect_text(page, "dialog")
    page.locator("dialog").get_by_label("Query").fill(f"note {MARKUP}")
    click("Run the fork")
    expect(page.locator(".sr-column[data-state=finished]")).to_have_count(3)
    expect_text(page, ".sr-column:nth-child(2)")

    # Without its policy, which would hide a lapse in escaping.
    exported = saved(page, page.get_by_role("button", name="Export HTML"))
    bare, policies = re.subn(r"<meta http-equiv=[^>]*default-src 'none'[^>]*>", "", exported)
    opened = page.context.new_page()
    opened.set_content(bare)
    expect_text(opened, ".sr-round")
    assert (policies, opened.locator("script, img, link, iframe").count()) == (1, 0)
