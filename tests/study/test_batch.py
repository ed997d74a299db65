from skillrag.model.requests import Request
from skillrag.study.batch import run_batch
from skillrag.trace import Message, Question
from tests.scripted import ScriptedModel


def asking(*texts):
    for text in texts:
        yield Request((Message("user", text),))


def echo(request):
    if request.messages[0].content == "boom":
        raise RuntimeError("boom")
    return request.messages[0].content


def test_each_ended_program_is_counted_once_whether_it_failed_or_not():
    programs = [asking("a"), asking("b", "boom"), asking("c", "d", "e")]
    keyed = [(Question(str(n), "?"), program) for n, program in enumerate(programs)]
    counts = []
    list(run_batch(ScriptedModel(echo), keyed, lambda: False, counts.append))
    assert counts == [0, 1, 2, 3]


def test_stopping_frees_the_model():
    model = ScriptedModel(echo, pause=0.001)
    programs = [(Question("q", "?"), asking("a long reply"))]
    list(run_batch(model, programs, lambda: any(job.text for job in model.jobs)))
    assert [(job.cancelled, job.reply) for job in model.jobs] == [(True, None)]
