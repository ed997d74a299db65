"""The app's model. It loads, calibrates and runs studies in the background."""

from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from threading import Lock
from typing import TypeVar

from skillrag.errors import SkillRagError
from skillrag.loop.driver import stream
from skillrag.loop.runtime import Runtime
from skillrag.loop.warm_up import warm_up
from skillrag.settings import Settings
from skillrag.tasks import Progress, Report, Task
from skillrag.ui.server.access import Access
from skillrag.ui.server.queue import RunQueue

Loader = Callable[[str | None, str | None, Report], Runtime]
StudyWork = Callable[[Runtime, Report, Callable[[], bool]], object]
"""Given the model, a report, and a way to ask whether it should stop."""

_Item = TypeVar("_Item")
_POLL_SECONDS = 0.1


class ModelService:
    def __init__(self, loader: Loader = Runtime.load, access: Access | None = None) -> None:
        self.access = access or Access()
        self.queue = RunQueue()
        self.runtime: Runtime | None = None
        self.calibrating = False
        self.study: Task[object] | None = None
        """The study that is running, or else the last one. Its subject is its name."""
        self._preparing: Task[None] | None = None
        """The latest loading or calibrating."""
        self._loader = loader
        self._starting = Lock()
        # torch gives every calling thread its own helpers, and they slow each other down.
        self._stepper = ThreadPoolExecutor(1)

    @property
    def progress(self) -> Progress | None:
        """Of the work that holds the model, if any does."""
        tasks = (self._preparing, self.study)
        return next((task.progress for task in tasks if task and task.running), None)

    @property
    def problem(self) -> str | None:
        """Why the latest loading or calibrating failed."""
        return self._preparing.problem if self._preparing else None

    @property
    def runs_at_once(self) -> int:
        """On a CPU, more would only make each of them slower."""
        return 8 if self.runtime and self.runtime.on_cuda else 2

    def loaded(self) -> Runtime:
        if (runtime := self.runtime) is None:
            raise SkillRagError(f"No model is loaded. {self.problem or ''}")
        return runtime

    def load(self, name: str | None, precision: str | None) -> None:
        """On a CPU the running model goes on serving until the new one is ready."""

        def work(task: Task[None]) -> None:
            if self.runtime and self.runtime.on_cuda:
                # A GPU has no room for two, and the choice of model goes by its free memory.
                self.runtime = None
            runtime = self.runtime = self._loader(name, precision, task.report)
            task.report(Progress("Warming up, so that answers start sooner"))
            for _ in stream(runtime.model, warm_up(runtime.prompts), urgent=False):
                pass
            if runtime.on_cuda and not runtime.calibration:
                self._calibrate(runtime, task)

        self._prepare("Choosing a model for this hardware", work)

    def follow(
        self, run: Generator[_Item, None, None], wanted: Callable[[], bool]
    ) -> Generator[_Item, None, None]:
        """A live run's events, until it ends or is no longer wanted, which is noticed at once."""
        explain, stepper = self.access.explain, self._stepper
        try:
            while True:
                step = Task("Answering", lambda _: next(run, None), None, explain, stepper)
                while wanted() and not step.wait(_POLL_SECONDS):
                    pass
                if step.problem:
                    raise SkillRagError(step.problem)
                if not wanted() or step.result is None:
                    return
                yield step.result
        finally:
            Task("Stopping", lambda _: run.close(), None, explain, stepper)

    def calibrate(self) -> None:
        if (runtime := self.runtime) is None:
            raise SkillRagError("Calibration needs a model, and none is loaded yet.")
        self._prepare("Calibrating", lambda task: self._calibrate(runtime, task))

    def stop_calibrating(self) -> None:
        if self._preparing:
            self._preparing.stop()

    def start_study(self, name: str, work: StudyWork) -> Task[object]:
        """It starts once the model is loaded and free, and live questions go ahead of it."""

        def run(task: Task[object]) -> object:
            while self._preparing and not self._preparing.wait(_POLL_SECONDS):
                if task.stopped:
                    return None
            task.report(Progress(f"Starting the study {name}"))
            return work(self.loaded(), task.report, lambda: task.stopped)

        with self._starting:
            if self.study and self.study.running:
                raise SkillRagError(
                    f"The study {self.study.subject!r} is running: stop it, or wait for it."
                )
            self.study = Task("Waiting for the model", run, name, self.access.explain)
            return self.study

    def stop_study(self) -> None:
        if self.study:
            self.study.stop()

    def _calibrate(self, runtime: Runtime, task: Task[None]) -> None:
        self.calibrating = True
        try:
            from skillrag.calibration.calibrate import calibrate, starter_set

            calibrate(runtime, [starter_set()], Settings(), task.report, lambda: task.stopped)
        finally:
            self.calibrating = False

    def _prepare(self, doing: str, work: Callable[[Task[None]], None]) -> None:
        with self._starting:
            if busy := self.progress:
                raise SkillRagError(f"{busy.doing}: try again when that is done.")
            self._preparing = Task(doing, work, explain=self.access.explain)
