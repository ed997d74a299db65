import tomllib
from collections import Counter
from pathlib import Path

import jsonschema
import yaml

from scripts.benchmarks.__main__ import PARTS
from scripts.benchmarks.figures import figures as figures_of_parts
from scripts.benchmarks.parts import read_parts
from skillrag.analysis.benchmarks import BENCHMARKS, POOLS, benchmark_report
from skillrag.analysis.encoding import from_json
from skillrag.analysis.gate_curves import STAGES
from skillrag.analysis.report import Report, study_report
from skillrag.analysis.shipped import shipped_failures, shipped_planted
from skillrag.corpus.store import open_collection
from skillrag.datasets import starter
from skillrag.grading.scoring import score
from skillrag.loop.calibration import card_digest, shipped_calibrations
from skillrag.loop.explaining import explain
from skillrag.loop.methods import METHODS
from skillrag.loop.prompts import v1, v2
from skillrag.loop.signals import signals
from skillrag.model.choice import SMOLLM2, SMOLLM3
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
    cards = {name: it.card for name, it in shipped_calibrations().items()}
    card, collection, study = cards[SMOLLM3], open_collection("starter"), Study.open("starter")
    prompts = {name: it.fingerprint.answer_prompt for name, it in cards.items()}
    assert prompts == {SMOLLM2: v1.PROMPTS.answer_id, SMOLLM3: v2.PROMPTS.answer_id}
    routed_by = {it.trained_router.signals for it in cards.values()}
    assert routed_by == {tuple(signals("?", [], collection))}
    assert study.setup.calibration == card_digest(card)
    traces = list(study.traces("skill"))
    assert len(traces) == 240
    assert {trace.fingerprint for trace in traces} == {card.fingerprint}
    assert study.note("setup")["passages"] == collection.digest
    assert study.questions() == starter.questions("test")


def test_the_recorded_diagnoses_are_what_the_code_says_today():
    traces = Study.open("starter").traces("skill")
    routed = [(trace.question, it) for trace in traces for it in trace.rounds if it.routing]
    assert len(routed) > 100
    assert [q for q, it in routed if it.routing.diagnosis != explain(q, it)] == []


def test_the_benchmarks_ran_with_the_recordings_setup():
    def but_for_the_collection(setup):
        return {
            k: v for k, v in setup.items() if k not in ("collection", "passages", "search terms")
        }

    recorded = Study.open("starter").note("setup")
    assert but_for_the_collection(benchmark_report().setup) == but_for_the_collection(recorded)


def test_the_benchmarks_map_is_of_the_recorded_questions():
    failures, rows = shipped_failures(), benchmark_report().rows
    assert (failures.model, failures.questions) == (
        SMOLLM3,
        sum(rows[it].questions for it in POOLS),
    )
    assert {row.data_set for row in failures.rows} == set(BENCHMARKS.values())
    assert [row for row in failures.rows if row != row.without_text()] == []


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
        *(report.purity[it] for it in ("evidence", "topic")),
        *report.purity_among_failures.values(),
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


def test_the_results_page_gives_the_routers_train_figures():
    page = " ".join((ROOT / "docs" / "results.md").read_text("utf-8").split())
    card = shipped_calibrations()[SMOLLM3].card
    figures = [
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


def test_the_results_page_gives_the_benchmarks_gate_and_separability():
    page = (ROOT / "docs" / "results.md").read_text("utf-8")
    failures, rows = shipped_failures(), benchmark_report().rows
    umaps = [it for it in failures.maps if (it.turn, it.projection) == ("check", "umap")]
    figures = [
        *(it for pool in POOLS for stage in STAGES for it in rows[pool].gate[stage].values()),
        *(it.intervals[n] for it in failures.separability.values() for n in ("score", "margin")),
        *umaps[-1].purity.values(),
        umaps[-1].evidence_among_failures,
    ]
    assert [str(it) for it in figures if f"| {it} |" not in page] == []


def test_the_results_page_gives_the_runs_with_other_retrievers_and_on_documentation():
    page = (ROOT / "docs" / "results.md").read_text("utf-8")
    found = figures_of_parts(read_parts(PARTS / card_digest(shipped_calibrations()[SMOLLM3].card)))
    with_a_retriever = (
        "single - single with BM25: all support found",
        "single: ACC",
        "single - single with BM25: ACC",
        "skill: ACC",
        "skill - skill with BM25: ACC",
    )
    rows = [
        [found[name][it] for it in with_a_retriever]
        for name in ("2wiki-links", "hotpotqa-hybrid", "nq-hybrid")
    ] + [
        [found[name][f"gate {stage}: {it}"] for it in ("auroc", "states_auroc", "logprob_auroc")]
        for name in ("documentation-short", "documentation-full")
        for stage in STAGES.values()
    ]
    assert [row for row in rows if f"| {' | '.join(map(str, row))} |" not in page] == []
    in_sentences = [
        found["2wiki-links"]["single - skill with BM25: ACC"],
        *(
            found["documentation-full"][it]
            for it in ("single: right", "skill: right", "skill: answers")
        ),
        found["documentation-full"]["skill: right when it answers"],
    ]
    assert [str(it) for it in in_sentences if str(it) not in page] == []
