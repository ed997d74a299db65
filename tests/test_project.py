import tomllib
from collections import Counter
from pathlib import Path

import jsonschema
import yaml

from skillrag.analysis.benchmarks import benchmark_report
from skillrag.analysis.encoding import from_json
from skillrag.analysis.gate_curves import STAGES
from skillrag.analysis.report import Report, study_report
from skillrag.analysis.shipped import shipped_planted
from skillrag.corpus.store import open_collection
from skillrag.datasets import starter
from skillrag.grading.scoring import score
from skillrag.loop.calibration import shipped_calibrations
from skillrag.loop.methods import METHODS
from skillrag.loop.prompts.v1 import PROMPTS
from skillrag.loop.signals import signals
from skillrag.model.choice import OBSERVER, SMOLLM2
from skillrag.study.store import Study

ROOT = Path(__file__).parents[1]

# The part of Deta Space's rules that applies to one Python micro.
SPACEFILE = {
    "type": "object",
    "required": ["v", "micros"],
    "additionalProperties": False,
    "properties": {
        "v": {"const": 0},
        "app_name": {"type": "string", "maxLength": 12},
        "micros": {
            "type": "array",
            "minItems": 1,
            "maxItems": 5,
            "items": {
                "type": "object",
                "required": ["name", "src", "engine"],
                "additionalProperties": False,
                "properties": {
                    "name": {"type": "string", "pattern": "^[A-Za-z0-9][A-Za-z0-9_-]*$"},
                    "src": {"type": "string"},
                    "engine": {"enum": ["python3.8", "python3.9", "custom"]},
                    "primary": {"type": "boolean"},
                    "run": {"type": "string"},
                },
            },
        },
    },
}


def test_the_spacefile_is_valid():
    spacefile = yaml.safe_load((ROOT / "Spacefile").read_text())
    assert list(jsonschema.Draft202012Validator(SPACEFILE).iter_errors(spacefile)) == []


def test_requirements_are_the_projects_dependencies():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert (ROOT / "requirements.txt").read_text().splitlines() == project["dependencies"]


def test_the_readme_makes_a_space_with_the_gradio_that_we_require():
    before, front_matter, _ = (ROOT / "README.md").read_text().split("---\n", 2)
    space = yaml.safe_load(front_matter)
    assert not before
    assert f"{space['sdk']}=={space['sdk_version']}" in (ROOT / "requirements.txt").read_text()
    assert (ROOT / space["app_file"]).is_file()


def test_the_starter_collection_is_sound():
    passages = {passage.id: passage for passage in starter.passages()}
    train, test = starter.questions("train"), starter.questions("test")
    assert len(passages) == len(starter.passages()) >= 500
    assert (len(train), len(test), len({q.question for q in train + test})) == (160, 240, 400)
    assert not {i for q in train for i in q.support} & {i for q in test for i in q.support}
    for split in (train, test):
        kinds = Counter(question.kind for question in split)
        assert len(kinds) == 6
        assert min(kinds.values()) > len(split) / 7
    for question in train + test:
        support = " ".join(f"{passages[i].title} {passages[i].text}" for i in question.support)
        assert bool(score(support, question.answers).acc) != question.unanswerable


def test_the_shipped_prober_and_study_match_the_code():
    calibration = shipped_calibrations()[SMOLLM2]
    card, collection, study = calibration.card, open_collection("starter"), Study.open("starter")
    assert (card.fingerprint.model.name, card.fingerprint.answer_prompt) == (
        SMOLLM2,
        PROMPTS.answer_id,
    )
    assert card.trained_router.signals == tuple(signals("?", [], collection))
    traces = list(study.traces("skill"))
    assert len(traces) == 240
    assert {trace.fingerprint for trace in traces} == {card.fingerprint}
    assert study.note("setup")["passages"] == collection.digest
    assert study.questions() == starter.questions("test")


def test_the_benchmarks_ran_with_the_setup_of_the_shipped_study():
    setup = Study.open("starter").note("setup")
    del setup["collection"], setup["passages"]
    assert benchmark_report().setup == setup


def test_the_results_page_gives_the_recorded_studys_figures():
    page = (ROOT / "docs" / "results.md").read_text("utf-8")
    report = from_json(Report, study_report(Study.open("starter")))
    for method, row in report.methods.items():
        cells = [str(row[name]) for name in ("right", "em", "acc", "f1")]
        assert f"| `{method}` | {' | '.join(cells)} |" in page
    figures = [
        *report.routing.fixed.values(),
        *(area for stage in report.gate.values() for area in stage.values()),
        *(
            it.intervals[name]
            for it in report.separability.values()
            for name in ("score", "margin")
        ),
        *(report.panels.panels[letter].right for letter in "BCD"),
    ]
    assert [str(it) for it in figures if f"| {it} |" not in page] == []


def test_the_results_page_gives_the_planted_test_of_three_models():
    page = (ROOT / "docs" / "results.md").read_text("utf-8")
    models = list(shipped_planted().values())
    assert [(it.intervals["score"].n, it.holds) for it in models] == [(150, False)] * 3
    rows = [
        *([it.intervals[name] for it in models] for name in ("score", "text_only", "margin")),
        [it.attempt.intervals["score"] for it in models],
        [it.unseen["musique"].score for it in models],
    ]
    assert [row for row in rows if f"| {' | '.join(map(str, row))} |" not in page] == []


def test_the_results_page_gives_the_figures_of_smollm3s_gate():
    page = " ".join((ROOT / "docs" / "results.md").read_text("utf-8").split())
    card = shipped_calibrations()[OBSERVER].card
    figures = [
        *(it for stage in STAGES for it in card.auroc[stage].values()),
        *(card.evidence_auroc[it] for it in ("probes", "word overlap")),
        *(card.routing.fixed[it] for it in ("diagnosis router", "prompt router", "always focus")),
        card.routing.exits["diagnosis"]["unanswerable"],
    ]
    assert [str(it) for it in figures if str(it) not in page] == []


def test_the_results_page_gives_the_recorded_benchmark_accuracy():
    page = (ROOT / "docs" / "results.md").read_text("utf-8").replace("**", "")
    for row in benchmark_report().rows.values():
        recorded = [row.methods[it] for it in METHODS if it in row.methods]
        measured = [*recorded, row.differences["skill - probing"]]
        cells = [str(it["acc"]) for it in measured]
        assert f"| {row.title} | {row.questions} | {' | '.join(cells)} |" in page
