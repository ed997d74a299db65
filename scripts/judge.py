"""Train or measure the judge: `python -m scripts.judge {train,measure} FILE...`.

A file holds {question, answers, prediction, right} lines, and may be gzipped.

The shipped weights come from `train` on 8,096 rows of EVOUNA (repository wangcunxiang/QA-Eval, not
included here) and on tests/grading/cases/tuning.jsonl. The published figures come from `measure` on
the 5,614 rows of its other questions, and on tests/grading/cases/held-out.jsonl.

The judge uses no entailment model: cross-encoder/nli-deberta-v3-xsmall settled only 7 more of 154
hard cases, needs a download, and grades 7 answers a second where the judge grades 700.
"""

import argparse
import gzip
import json
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from skillrag import intervals
from skillrag.grading.classifier import WEIGHTS, Classifier
from skillrag.grading.judgement import Judgement
from skillrag.grading.matching import OpenCase, by_rules
from skillrag.grading.refusals import is_refusal
from skillrag.grading.scoring import score
from skillrag.grading.verdicts import judgement
from skillrag.trace import Estimate, Question

Row = dict[str, Any]
_INVERSE_PENALTY = 3.0
_FOLDS = 5


def read_rows(path: Path) -> list[Row]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) | {"file": path.name} for line in lines]


def judged(row: Row) -> Judgement:
    return judgement(row["prediction"], Question("", row["question"], tuple(row["answers"])))


def fit(rows: Sequence[Row]) -> dict[str, Classifier]:
    """Each classifier learns from the rows that the rules leave to it."""
    models = {}
    for form in ("phrase", "sentence"):
        own = [
            row for row in rows if isinstance(row["case"], OpenCase) and row["case"].form == form
        ]
        regression = LogisticRegression(C=_INVERSE_PENALTY, max_iter=5000, tol=1e-8).fit(
            [list(row["case"].features.values()) for row in own], [row["right"] for row in own]
        )
        weights = zip(own[0]["case"].features, regression.coef_[0].round(3).tolist(), strict=True)
        models[form] = Classifier(dict(weights), round(float(regression.intercept_[0]), 3))
    return models


def train(files: Sequence[Path]) -> None:
    """Writes the weights, and shows how they do on questions that they did not learn from."""
    rows = [row for path in files for row in read_rows(path)]
    for row in rows:
        refused = is_refusal(row["prediction"])
        row["case"] = (
            judged(row) if refused else by_rules(row["prediction"], row["answers"], row["question"])
        )
    for learn, check in GroupKFold(_FOLDS).split(rows, groups=[row["question"] for row in rows]):
        models = fit([rows[n] for n in learn])
        for row in (rows[n] for n in check):
            case = row["case"]
            row["found"] = case.weighed(models) if isinstance(case, OpenCase) else case
    for path in files:
        show([row for row in rows if row["file"] == path.name])
    weights = {form: asdict(model) for form, model in fit(rows).items()}
    WEIGHTS.write_text(json.dumps(weights, indent=1) + "\n", encoding="utf-8")


def measure(files: Sequence[Path]) -> None:
    for path in files:
        rows, start = read_rows(path), time.process_time()
        for row in rows:
            row["found"] = judged(row)
        seconds = time.process_time() - start
        show(rows)
        print(f"  {len(rows) / seconds:,.0f} answers a second of one core")


def show(rows: Sequence[Row]) -> None:
    decided = [row for row in rows if row["found"].right is not None]
    agreed = intervals.share([row["found"].right == row["right"] for row in rows])
    print(f"{rows[0]['file']}: cannot tell {len(rows) - len(decided)} of {len(rows)}")
    print(f"  agreement, with cannot tell as a miss: {_shown(agreed)}")
    for name, own, said in [
        ("substring", rows, [score(it["prediction"], it["answers"]).acc > 0 for it in rows]),
        ("judge, decided", decided, [row["found"].right for row in decided]),
        ("judge, forced", rows, [row["found"].score > 0.5 for row in rows]),
    ]:
        found = ", ".join(f"{what} {_shown(it)}" for what, it in figures(own, said).items())
        print(f"  {name} (n = {len(own)}): {found}")


def figures(rows: Sequence[Row], said: Sequence[bool]) -> dict[str, Estimate]:
    """With intervals that resample whole questions."""
    people, ours = np.array([row["right"] for row in rows]), np.array(said)
    counts = intervals.resampled_counts([row["question"] for row in rows])
    weights = np.vstack([np.ones(len(rows)), counts])
    shares = weights / weights.sum(1, keepdims=True)
    agreement, theirs_right, ours_right = (shares @ it for it in (people == ours, people, ours))
    chance = theirs_right * ours_right + (1 - theirs_right) * (1 - ours_right)
    samples = {
        "agreement": agreement,
        "kappa": (agreement - chance) / (1 - chance),
        "wrong but accepted": shares @ (people & ~ours) / (1 - ours_right),
        "right but rejected": shares @ (~people & ours) / ours_right,
    }
    return {k: intervals.percentile_interval(it[0], it[1:], len(rows)) for k, it in samples.items()}


def _shown(it: Estimate | None) -> str:
    return f"{it.value:.3f} [{it.low:.3f}, {it.high:.3f}]" if it else "none"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["train", "measure"])
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    {"train": train, "measure": measure}[arguments.action](arguments.files)
