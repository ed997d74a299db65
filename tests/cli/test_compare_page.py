"""The commands of `docs/compare.md`, run as they are written."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from skillrag.cli import main
from skillrag.loop.runtime import Runtime
from tests.drafting import answer, drafting, kettle_manual
from tests.planted import without_umap
from tests.scripted import runtime_of

PAGE = (Path(__file__).parents[2] / "docs" / "compare.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


def run(script):
    """Each line's exit status."""
    commands = [shlex.split(line) for line in script.splitlines()]
    assert {command[0] for command in commands} == {"skillrag"}
    return [main(command[1:]) for command in commands]


def use_model(monkeypatch, folder, attempt):
    monkeypatch.chdir(folder)
    monkeypatch.setattr(Runtime, "load", lambda *_: runtime_of(drafting(attempt)))


def test_from_a_folder_to_a_comparison_and_a_report(tmp_path, monkeypatch, capsys):
    def unsure_when_right(task):
        said, confidence = answer(task)
        return said, min(confidence, 0.35)

    kettle_manual(tmp_path)
    without_umap(monkeypatch)
    use_model(monkeypatch, tmp_path, unsure_when_right)
    assert run("".join(blocks("sh"))) == [0] * 7
    assert len((tmp_path / "questions.jsonl").read_text("utf-8").splitlines()) == 20
    assert "second is better than first: it fixes 18 and breaks 0 of 20" in capsys.readouterr().out
    assert "20 of 20 judged answers are right" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(("spoiled", "status"), [(1, 0), (2, 1)])
def test_the_workflow_fails_a_change_that_breaks_answers(tmp_path, monkeypatch, spoiled, status):
    handbook = kettle_manual(tmp_path)
    shutil.copytree(handbook, tmp_path / "base" / "handbook")
    for n in range(1, spoiled + 1):
        (handbook / f"k{n}.md").unlink()
    rows = [
        {"question": f"What does K{n} hold?", "answer": f"{n + 50} litres"} for n in range(1, 21)
    ]
    (tmp_path / "questions.jsonl").write_text("\n".join(map(json.dumps, rows)))
    use_model(monkeypatch, tmp_path, answer)
    (workflow,) = map(yaml.safe_load, blocks("yaml"))
    assert run(workflow["jobs"]["compare"]["steps"][-1]["run"]) == [0, 0, 0, 0, status]
