"""Which states a map should draw, judged on train questions: python -m scripts.prober.map_purity

It draws the starter's attempts among the prober's stored examples, from each turn and layer.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import numpy as np

from scripts.prober.__main__ import EXAMPLES
from scripts.prober.parts import read_part
from skillrag.analysis.maps.projection import TURNS, layer_vectors, project
from skillrag.analysis.maps.purity import purity
from skillrag.calibration.attempts import Attempt
from skillrag.datasets import starter
from skillrag.storage.home import STARTER


def purity_lines(attempts: Sequence[Attempt], topics: Mapping[str, str | None]) -> Iterator[str]:
    """`topics` are by question. Attempts with no check turn are not drawn."""
    checked = [(it, it.checked) for it in attempts if it.checked]
    states = {
        "check": np.array([check.states for _, check in checked]),
        "attempt": np.array([it.reply.states for it, _ in checked]),
    }
    questions = [it.question for it, _ in checked]
    labels: dict[str, list[str | None]] = {
        "evidence": [it.evidence for it, _ in checked],
        "topic": [topics[it] for it in questions],
    }
    yield f"{len(checked)} attempts at {len(set(questions))} questions"
    for turn, layer in product(TURNS, range(states["check"].shape[1])):
        points = project(layer_vectors(states[turn], layer))
        found = {name: purity(points, its, questions) for name, its in labels.items()}
        figures = (
            f"{name} {it.value:z.2f} [{it.low:z.2f}, {it.high:z.2f}]"
            for name, it in found.items()
            if it
        )
        yield f"{turn}, probed layer {layer + 1}: {', '.join(figures)}"


def main() -> None:
    train = starter.questions("train")
    runs = {f"{STARTER} short retrieved {it.id}": it for it in train}
    for folder in sorted(EXAMPLES.iterdir()):
        stored = {k: it for path in folder.glob("*.npz") for k, it in read_part(path, runs).items()}
        attempts = [it for name in runs if name in stored for it in stored[name].attempts]
        lines = purity_lines(attempts, {it.question: it.source for it in train})
        print(folder.name, *lines, sep="\n")


if __name__ == "__main__":
    main()
