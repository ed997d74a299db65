from skillrag.settings import Settings
from skillrag.speed.benchmark import _attempts
from skillrag.speed.recording import record
from skillrag.tasks import silent
from skillrag.trace import Question
from tests.scripted import LIBRARY, knows, runtime_of, script


def test_an_attempt_that_opens_with_findings_is_not_read_again_as_one_call():
    def attempt(task):
        if task.endswith("Who or what is the director of Red Ferry?"):
            return "It is by Oda Lind.\nAnswer: Oda Lind", 0.95
        return knows("Tromso", "Tromso")(task)

    plan = "Find first: the director of Red Ferry\n1. Where did #1 grow up?"
    runtime = runtime_of(script(attempt, ["decompose"], plan=plan))
    question = Question("q", "Where did the director of Red Ferry grow up?")
    recording = record(
        runtime.model, runtime.pipeline(LIBRARY, Settings()), [[question]], "", silent
    )

    closed, retrieved, decomposed = recording.traces[0].rounds
    assert decomposed.skill == "decompose"
    assert [
        (request.messages, closed_book) for request, _, closed_book in _attempts(recording)
    ] == [
        (closed.prompt, True),
        (retrieved.prompt, False),
    ]
