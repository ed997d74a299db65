"""Questions as a file that `study` reads back."""

import json
from collections.abc import Iterable
from typing import Any

from skillrag.trace import Question


def question_row(question: Question) -> dict[str, Any]:
    return {
        "id": question.id,
        "question": question.question,
        "answers": list(question.answers),
        "support": list(question.support),
        "kind": question.kind,
        "source": question.source,
    }


def question_lines(questions: Iterable[Question]) -> str:
    """JSON Lines."""
    return "".join(f"{json.dumps(question_row(it), ensure_ascii=False)}\n" for it in questions)
