import json

import pytest
from selectolax.lexbor import LexborHTMLParser

from skillrag.cli import main
from skillrag.trace import Question
from tests import faults
from tests.planted import without_umap

HOSTILE = "<script>hit()</script><img src=//example.invalid/x> {{7*7}} \x1b[31m boiler?"


def test_the_text_is_about_the_study_and_not_about_our_benchmarks(tmp_path, capsys, monkeypatch):
    without_umap(monkeypatch)
    faults.study(tmp_path)
    assert main(["report", "s"]) == 0
    text = capsys.readouterr().out
    assert "1 of 10 judged answers are right: 10% (95% interval: 2% to 40%)" in text
    assert "Of the other 9, 1 gave a wrong answer, and 8 declined" in text
    assert "Raise k from 2 to 7 (-k 7)." in text
    assert text.partition("The worst failures\n")[2].splitlines()[1].strip() == "Answered: coal"
    assert main(["report", "s", "--full"]) == 0
    full = capsys.readouterr().out
    assert "Calibration" in full and "Calibration" not in text
    assert "HotpotQA" not in full


def test_the_html_file_stands_alone_and_keeps_text_as_text(tmp_path, capsys, monkeypatch):
    without_umap(monkeypatch)
    more = [Question(f"n{n}", f"{HOSTILE[:-8]} locker {n}?", ("nine",)) for n in range(6)]
    faults.study(
        tmp_path, [Question("x", HOSTILE, ("<b>peat",)), *faults.QUESTIONS.values(), *more]
    )
    assert main(["report", "s", "--html", str(tmp_path / "r.html"), "--json"]) == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out)["summary"]["worst"][0] == "x"
    assert "\x1b" not in printed.err
    page = LexborHTMLParser((tmp_path / "r.html").read_text("utf-8"))
    assert page.css("script, img, link, iframe, [src], [href]") == []
    headings = [each.text() for each in page.css("h2")]
    assert headings == ["Why answers failed", "What to change", "The map", "The worst failures"]
    assert HOSTILE in [each.text() for each in page.css("article h3")]
    assert any("<script>" in each.text() for each in page.css("svg text title"))


def test_a_study_too_small_for_a_map_still_has_a_file(tmp_path):
    faults.study(tmp_path, [Question("q", "Where is parking?")])
    assert main(["report", "s", "--html", str(tmp_path / "r.html")]) == 0
    text = (tmp_path / "r.html").read_text("utf-8")
    assert "A map needs" in text and "No answer has been judged" in text
    assert "Where is parking?" in text


@pytest.mark.parametrize("name", [".", "missing/r.html"])
def test_a_file_that_cannot_be_written_is_refused_first(tmp_path, capsys, name):
    assert main(["report", "starter", "--html", str(tmp_path / name)]) == 1
    assert "name a file in a folder that exists" in capsys.readouterr().err
