"""The "Your data" tab in a browser, as a new user goes through it."""

import re

import docx
import numpy as np
import openpyxl
import pytest
from playwright.sync_api import expect
from reportlab.pdfgen.canvas import Canvas

from skillrag.corpus.store import collection_names, open_collection
from skillrag.errors import SkillRagError
from skillrag.grading.refusals import REFUSAL
from skillrag.retrieval import encoders
from skillrag.settings import Settings
from skillrag.study.marks import mark_answer, marked_questions_of, marks_of
from skillrag.study.running import run_study
from skillrag.study.store import Study, study_names
from skillrag.trace import Question
from tests.faults import study_causes
from tests.planted import without_umap
from tests.scripted import runtime_of, script

HOSTILE = "<img src=//example.invalid/x onerror=window.hit=1> ${window.hit=1} {{x}}"
ROWS = [
    ("How long is bereavement leave?", "seven days", "leave.md"),
    ("Time off for a funeral?", "seven days", "Bereavement leave lasts seven days"),
    ("Absence when a parent dies?", "seven days", None),
    ("What does a locker cost?", "nine crowns", "lockers.docx"),
    ("Which mascot do we have?", "a heron", None),
    ("What does the boiler burn?", "peat", "boiler.pdf, page 1"),
    ("Where is visitor parking?", None, None),
    *((f"What is the price of kettle K{n}?", f"{n}5", None) for n in range(1, 14)),
]


def attempt(task):
    question = task.rpartition("Question: ")[2]
    if "bereavement" in question and "seven days" in task:
        return "Answer: seven days", 0.97
    return ("Answer: coal", 0.95) if "boiler" in question else ("Answer: no idea", 0.2)


def handbook(tmp_path):
    folder = tmp_path / "handbook"
    for year in ("2025", "2026"):
        (folder / year).mkdir(parents=True)
        (folder / year / "notes.txt").write_text(f"The office party of {year} was in June.")
    (folder / "leave.md").write_text("# Leave\n\n## Loss\n\nBereavement leave lasts seven days.")
    (folder / "parking.html").write_text("<h1>Parking</h1><p>Visitor parking is on level 4.</p>")
    prices = [f"kettle K{n},{n}5" for n in range(1, 14)]
    (folder / "prices.csv").write_text("\n".join(["product,price", *prices]))
    (folder / "odd.txt").write_text(f"Strange markup: {HOSTILE}")
    document = docx.Document()
    document.add_paragraph("A locker costs nine crowns.")
    document.save(folder / "lockers.docx")
    canvas = Canvas(str(folder / "boiler.pdf"))
    canvas.drawString(72, 720, "The boiler burns peat in winter.")
    canvas.save()
    (folder / "broken.pdf").write_text("not a PDF")
    (folder / "logo.png").write_bytes(b"\x89PNG")
    (folder / ".DS_Store").write_text("clutter")
    return folder


def spreadsheet(tmp_path):
    book = openpyxl.Workbook()
    for row in [("Question", "Expected answer", "Support"), *ROWS]:
        book.active.append(row)
    book.save(tmp_path / "questions.xlsx")
    return tmp_path / "questions.xlsx"


@pytest.fixture
def runtime():
    return runtime_of(script(attempt))


@pytest.fixture
def page(open_app, runtime, monkeypatch):
    without_umap(monkeypatch)
    page = open_app(lambda *_: runtime)
    page.get_by_role("tab", name="Your data").click()
    return page


def click(page, name):
    page.locator("#your-data").get_by_role("button", name=name).first.click()


def step(page, title):
    """Goes to a step, and waits for it: its buttons may share their names with the last one's."""
    button = page.locator(".sd-steps button", has=page.get_by_text(title, exact=True))
    button.click()
    expect(button).to_have_attribute("aria-current", "step")


def choose(page, button, path):
    with page.expect_file_chooser() as chooser:
        click(page, button)
    chooser.value.set_files(path)


def drop(page, zone, path):
    """Only the browser's own protocol can drag a real folder."""
    zone.scroll_into_view_if_needed()
    box, session = zone.bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        event = {"type": kind, "x": box["x"] + 20, "y": box["y"] + 20, "data": data}
        session.send("Input.dispatchDragEvent", event)


def test_from_a_mixed_folder_and_a_spreadsheet_to_the_breakdown_and_the_map(page, tmp_path):
    tab = page.locator("#your-data")
    page.locator("#step-documents").get_by_label("Collection", exact=True).fill("office")
    choose(page, "Choose a folder", handbook(tmp_path))
    expect(tab).to_contain_text("8 files read")
    expect(tab.locator(".sd-skipped li")).to_contain_text(["logo.png: .png files", "broken.pdf"])
    click(page, "handbook/leave.md")
    expect(tab.locator(".sd-chunk cite")).to_contain_text("handbook/leave.md")
    tab.get_by_label("Search the chunks").fill("strange markup")
    expect(tab.locator(".sd-chunk")).to_contain_text(HOSTILE)

    click(page, "Next: Questions")
    choose(page, "Choose a file", spreadsheet(tmp_path))
    expect(tab).to_contain_text("20 questions: 19 with a known answer, 4 with support")
    expect(tab.locator(".sd-questions")).to_contain_text("handbook/boiler.pdf, page 1")

    click(page, "Next: Retrieval")
    click(page, "Compare keyword searches")
    expect(tab.locator(".sd-comparison tr", has_text="links")).to_contain_text("0.75")

    click(page, "Next: Study")
    tab.get_by_label("Retriever", exact=True).click()
    page.get_by_role("option", name="links").click()
    tab.get_by_label("Files (all if empty)").click()
    expect(page.get_by_role("option", name="handbook/leave.md")).to_be_visible()
    tab.get_by_label("Confidence needed to answer").fill("0.9")
    click(page, "Run the study")
    expect(tab.locator(".sd-study")).to_contain_text("20 of 20 questions")
    setup = Study.open("office-1").note("setup")
    assert (setup["retriever"], setup["threshold"]) == ("links", 0.9)
    expect(page.locator("#study input")).to_have_value("office-1")

    click(page, "See why answers failed")
    expect(tab.locator(".sd-split button")).to_have_text(["1 right", "18 wrong", "1 not judged"])
    expect(tab.locator(".sd-causes h3")).to_contain_text("in the prompt but not used, for 14 of 18")
    expect(tab.locator(".sd-advice")).to_contain_text("no support for 1 of these 18")
    click(page, "Never retrieved")
    expect(tab.locator(".sd-answer .sd-link")).to_have_text([ROWS[1][0], ROWS[2][0]])
    click(page, "1 not judged")
    expect(tab.locator(".sd-answer .sd-link")).to_have_text(["Where is visitor parking?"])
    click(page, "Mark the refusal wrong")
    expect(tab.locator(".sd-split button")).to_have_text(["1 right", "19 wrong"])
    assert [(mark.value, mark.verdict) for mark in marks_of("office")] == [(REFUSAL, False)]

    click(page, "The gate passed a wrong answer")
    click(page, "What does the boiler burn?")
    expect(page.locator(".sr-overview h2")).to_have_text("What does the boiler burn?")
    expect(page.locator(".sr-column")).to_contain_text(
        "Before any search, the gate accepted “coal”"
    )
    page.get_by_role("tab", name="Your data").click()
    click(page, "See them on the map")
    expect(page.locator(".at-plot")).to_be_visible()
    page.get_by_label("Colour by").select_option("cause")
    expect(page.locator(".at-legend")).to_contain_text("in the prompt but not used")
    expect(page.locator(".at-table")).to_contain_text("kettle K1")
    assert page.evaluate("window.hit") is None


def test_files_are_updated_and_removed_and_bad_input_is_named(page, tmp_path):
    tab = page.locator("#your-data")
    for name, text in {"a.txt": "Old words.", "b.txt": "Other.", "new.txt": "New words."}.items():
        (tmp_path / name).write_text(text)
    choose(page, "Choose files", [tmp_path / "a.txt", tmp_path / "b.txt"])
    expect(tab.locator(".sd-chunk")).to_contain_text("Old words.")
    choose(page, "Update a.txt", tmp_path / "new.txt")
    expect(tab.locator(".sd-chunk")).to_contain_text("New words.")
    page.once("dialog", lambda dialog: dialog.accept())
    click(page, "Remove a.txt")
    expect(tab.locator(".sd-files .sd-link")).to_have_text(["b.txt"])

    (tmp_path / "more" / "inner").mkdir(parents=True)
    (tmp_path / "more" / "inner" / "c.txt").write_text("Dropped.")
    drop(page, tab.locator("#step-documents .sd-drop").first, tmp_path / "more")
    expect(tab.locator(".sd-files .sd-link")).to_have_text(["b.txt", "more/inner/c.txt"])

    click(page, "Next: Questions")
    (tmp_path / "q.csv").write_text("colour,size\nred,3\n")
    choose(page, "Choose a file", tmp_path / "q.csv")
    expect(page.locator("#data-steps [role=alert]")).to_contain_text("Cannot read q.csv")
    step(page, "Study")
    click(page, "Run the study")
    expect(page.locator("#data-steps [role=alert]")).to_have_text("Add questions first, in step 2.")


def test_a_study_and_its_collection_are_deleted_and_every_list_follows(page, runtime, tmp_path):
    # By role, which never matches a hidden box: this tab has one of the same name, and the Ask
    # tab's own is not in the page until its settings have opened.
    tab, asked = page.locator("#your-data"), page.get_by_role("combobox", name="Collection")
    (tmp_path / "a.txt").write_text("Some words.")
    choose(page, "Choose files", tmp_path / "a.txt")
    expect(tab.locator(".sd-chunk")).to_contain_text("Some words.")
    documents = open_collection("my-documents")
    run_study(runtime, "old", [Question("q", "Which words?")], documents, ["skill"], Settings())
    page.get_by_role("tab", name="Ask").click()
    page.get_by_role("button", name=re.compile("^Settings")).click()
    asked.click()
    page.get_by_role("option", name="my-documents").click()
    page.get_by_role("tab", name="Your data").click()

    step(page, "Study")
    click(page, "See why answers failed")
    expect(page.locator("#study input")).to_have_value("old")
    step(page, "Study")
    page.once("dialog", lambda dialog: dialog.dismiss())
    click(page, "Delete the study old")
    page.on("dialog", lambda dialog: dialog.accept())
    click(page, "Delete the study old")
    expect(tab.locator(".sd-study")).to_have_count(0)
    expect(page.locator("#study input")).to_have_value("starter")
    step(page, "Documents")
    click(page, "Delete my-documents")
    expect(tab.locator(".sd-files")).to_have_count(0)
    assert study_names() == collection_names() == ["starter"]
    page.get_by_role("tab", name="Ask").click()
    expect(asked).to_have_value("starter")
    expect(page.locator(".toast-body")).to_have_count(0)


def test_a_new_collection_has_neither_the_marks_nor_the_studies_of_a_deleted_namesake(
    page, runtime, tmp_path
):
    tab, question = page.locator("#your-data"), Question("q", "Which words?")
    (tmp_path / "a.txt").write_text("Some words.")
    choose(page, "Choose files", tmp_path / "a.txt")
    expect(tab.locator(".sd-chunk")).to_contain_text("Some words.")
    run_study(runtime, "old", [question], open_collection("my-documents"), ["skill"], Settings())
    mark_answer("my-documents", question.question, "Some", True)
    step(page, "Questions")
    expect(tab.locator("#data-questions button")).to_have_text(["your marks (1)", "old"])

    step(page, "Documents")
    page.on("dialog", lambda dialog: dialog.accept())
    click(page, "Delete my-documents")
    expect(tab.locator(".sd-files")).to_have_count(0)
    choose(page, "Choose files", tmp_path / "a.txt")
    expect(tab.locator(".sd-chunk")).to_contain_text("Some words.")
    step(page, "Questions")
    expect(tab.locator("#data-questions button")).to_have_count(0)
    assert marks_of("my-documents") == []
    assert [each.answers for each in marked_questions_of(Study.open("old"))] == [("Some",)]


def test_pasted_questions_run_stop_and_resume_while_a_live_one_is_answered(page, runtime):
    tab = page.locator("#your-data")
    click(page, re.compile("^starter$"))
    expect(tab.locator(".sd-chunk").first).to_be_visible()
    click(page, "Next: Questions")
    tab.get_by_label("Or paste").fill("\n".join(f"Who made kettle {n}?" for n in range(80)))
    click(page, "Use these questions")
    expect(tab).to_contain_text("Without an answer, a study still shows the route")
    step(page, "Study")
    runtime.model.pause = 0.05
    click(page, "Run the study")
    expect(tab.locator(".sd-progress")).to_contain_text("of 80 questions")

    page.get_by_role("tab", name="Ask").click()
    page.locator("#question input").fill("What does the boiler burn?")
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(page.locator("#run")).to_contain_text("coal")
    page.get_by_role("tab", name="Your data").click()
    click(page, "Stop")
    expect(tab.locator(".sd-study")).to_contain_text("unfinished")
    runtime.model.pause = 0
    click(page, "Resume")
    expect(tab.locator(".sd-study")).to_contain_text("80 of 80 questions")
    click(page, "See why answers failed")
    expect(tab.locator(".sd-causes")).to_contain_text("Nobody has judged 80 answers")


def test_the_shipped_study_has_a_breakdown_and_encoders_on_request(page, monkeypatch):
    def missing(*_):
        raise SkillRagError("It cannot be downloaded.")

    class Reranker:
        def relevance(self, query, texts):
            return np.linspace(1, 0, len(texts))

    monkeypatch.setattr(encoders, "encoder", missing)
    monkeypatch.setattr(encoders, "reranker", lambda *_: Reranker())
    step(page, "Why it failed")
    wrong = len(study_causes(Study.open("starter")))
    expect(page.locator(".sd-causes h3")).to_contain_text(f"of {wrong} wrong answers")
    expect(page.locator(".sd-advice .sd-card").first).to_contain_text("of these")
    click(page, "Measure searching by meaning too")
    expect(page.locator(".sd-advice")).to_contain_text("reranking finds the support for")
    expect(page.locator(".sd-advice [role=alert]").first).to_contain_text("cannot be downloaded")
