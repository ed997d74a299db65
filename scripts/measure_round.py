"""How long a live round takes here, over another checkout's, each with its own default model.

    python scripts/measure_round.py ../skillrag-0.1.0 [--questions 12]

Both ask the starter's first test questions, one at a time. One more is asked first and not timed,
as the app reads the worked examples before anyone asks. A round's time includes its skill, its
search, the check of its evidence and the routing after it.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parents[1]
# It uses only what every release offers.
_ASKING = """
import json, sys, time
from skillrag import SkillRag

rag, (first, *questions) = SkillRag(), json.load(sys.stdin)
model, started = rag.ask(first).model, time.perf_counter()
rounds = sum(len(rag.ask(question).rounds) for question in questions)
print(json.dumps([model, rounds, time.perf_counter() - started]))
"""


def asked(checkout: Path, questions: list[str]) -> tuple[str, int, float]:
    """The model, and the rounds and seconds that it took."""
    output = subprocess.check_output(
        [sys.executable, "-c", _ASKING],
        input=json.dumps(questions).encode(),
        cwd=checkout,
        env=os.environ | {"PYTHONPATH": str(checkout)},
    )
    model, rounds, seconds = json.loads(output)
    return model, rounds, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the checkout to compare with")
    parser.add_argument("--questions", type=int, default=12)
    options = parser.parse_args()
    lines = (HERE / "assets" / "starter" / "test.jsonl").read_text("utf-8").splitlines()
    questions = [json.loads(line)["question"] for line in lines[: options.questions + 1]]
    times = []
    for checkout in (HERE, options.other.resolve()):
        model, rounds, seconds = asked(checkout, questions)
        times.append((seconds / rounds, seconds / options.questions))
        print("{}: {:.1f} s a round, {:.1f} s a question".format(model, *times[-1]), flush=True)
    ratios = (ours / theirs for ours, theirs in zip(*times, strict=True))
    print("Ratio: {:.2f} a round, {:.2f} a question".format(*ratios))


if __name__ == "__main__":
    main()
