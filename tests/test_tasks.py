from concurrent.futures import ThreadPoolExecutor
from threading import Event, get_ident

import pytest

from skillrag.tasks import Progress, Task


def test_a_task_shows_its_progress_and_then_its_result():
    reported, go = Event(), Event()

    def work(task):
        task.report(Progress("Counting", 1, 2))
        reported.set()
        return go.wait(60) and "counted"

    task = Task("Starting", work)
    assert reported.wait(60)
    assert (task.running, task.wait(0), task.progress.done) == (True, False, 1)
    go.set()
    assert task.wait(60)
    assert (task.running, task.result, task.problem) == (False, "counted", None)


def test_an_error_becomes_the_problem():
    plain = Task("Dividing", lambda _: 1 / 0)
    explained = Task("Dividing", lambda _: 1 / 0, explain=lambda _: "See the log.")
    assert plain.wait(60) and explained.wait(60)
    assert (plain.result, plain.problem) == (None, "ZeroDivisionError: division by zero")
    assert explained.problem == "See the log."


@pytest.mark.parametrize(
    ("report", "done", "ending"),
    [
        (Task.report_or_stop, 1, (None, "Stopped.")),
        (Task.report_or_stop, 2, ("stored", None)),
        (Task.report, 1, ("stored", None)),
    ],
)
def test_stopped_work_ends_at_its_next_report_unless_done_or_minding_itself(report, done, ending):
    go = Event()

    def work(task):
        go.wait(60)
        report(task, Progress("Indexing", done, 2))
        return "stored"

    task = Task("Starting", work)
    task.stop()
    go.set()
    assert task.wait(60)
    assert (task.result, task.problem) == ending


def test_tasks_given_one_executor_share_its_thread():
    with ThreadPoolExecutor(1) as executor:
        tasks = [Task("Asking", lambda _: get_ident(), executor=executor) for _ in range(3)]
        thread = executor.submit(get_ident).result()
    assert [task.result for task in tasks] == [thread] * 3
