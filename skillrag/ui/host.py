"""The app's model. It loads, calibrates and runs studies in the background."""

from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from threading import Event, Lock, Thread
from typing import TypeVar

from skillrag.errors import SkillRagError
from skillrag.loop.driver import stream
from skillrag.loop.runtime import Runtime
from skillrag.loop.warm_up import warm_up
from skillrag.settings import Settings
from skillrag.tasks import Progress, Report
from skillrag.ui.access import Access
from skillrag.ui.waiting_line import WaitingLine

Loader = Callable[[str | None, str | None, Report], Runtime]
StudyWork = Callable[[Runtime, Report, Callable[[], bool]], object]
"""Given the model, a report, and a way to ask whether it should stop."""

_Item = TypeVar("_Item")
_POLL_SECONDS = 0.1


@dataclass
class StudyRun:
    name: str
    progress: Progress = field(default_factory=lambda: Progress("Waiting for the model"))
    problem: str | None = None
    stop: Event = field(default_factory=Event)
    ended: Event = field(default_factory=Event)


class Host:
    def __init__(self, loader: Loader = Runtime.load, access: Access | None = None) -> None:
        self.access = access or Access()
        self.line = WaitingLine()
        self.runtime: Runtime | None = None
        self.progress: Progress | None = None
        self.problem: str | None = None
        """Why the last piece of background work failed."""
        self.calibrating = False
        self.study: StudyRun | None = None
        """The study that is running, or else the last one."""
        self._loader = loader
        self._one_study = Lock()
        self._working = Lock()
        self._stop = Event()
        # torch gives every calling thread its own helpers, and they slow each other down.
        self._stepper = ThreadPoolExecutor(1)

    @property
    def runs_at_once(self) -> int:
        """On a CPU, more would only make each of them slower."""
        return 8 if self.runtime and self.runtime.on_cuda else 2

    def load(self, name: str | None, precision: str | None) -> None:
        """On a CPU the running model goes on serving until the new one is ready."""

        def work() -> None:
            if self.runtime and self.runtime.on_cuda:
                # A GPU has no room for two, and the choice of model goes by its free memory.
                self.runtime = None
            runtime = self.runtime = self._loader(name, precision, self._report)
            self._report(Progress("Ready. Reading the worked examples ahead of time"))
            for _ in stream(runtime.model, warm_up(runtime.prompts), urgent=False):
                pass
            if runtime.on_cuda and not runtime.calibration:
                self._calibrate(runtime)

        self._start("Choosing a model for this hardware", work)

    def follow(
        self, run: Generator[_Item, None, None], wanted: Callable[[], bool]
    ) -> Generator[_Item, None, None]:
        """A live run's events, until it ends or is no longer wanted, which is noticed at once."""
        try:
            while True:
                step = self._stepper.submit(next, run, None)
                while wanted() and not wait([step], _POLL_SECONDS).done:
                    pass
                if not wanted() or (item := step.result()) is None:
                    return
                yield item
        finally:
            self._stepper.submit(run.close)

    def calibrate(self) -> None:
        if (runtime := self.runtime) is None:
            raise SkillRagError("Calibration needs a model, and none is loaded yet.")
        self._start("Calibrating", lambda: self._calibrate(runtime))

    def stop_calibrating(self) -> None:
        self._stop.set()

    def start_study(self, name: str, work: StudyWork) -> StudyRun:
        """It starts once the model is loaded and free, and live questions go ahead of it."""
        with self._one_study:
            if self.study and not self.study.ended.is_set():
                raise SkillRagError(
                    f"The study {self.study.name!r} is running: stop it, or wait for it."
                )
            run = self.study = StudyRun(name)
        Thread(target=self._study, args=(run, work), daemon=True).start()
        return run

    def stop_study(self) -> None:
        if self.study:
            self.study.stop.set()

    def _study(self, run: StudyRun, work: StudyWork) -> None:
        def report(progress: Progress) -> None:
            run.progress = self.progress = progress

        try:
            while not self._working.acquire(timeout=_POLL_SECONDS):
                if run.stop.is_set():
                    return
            try:
                if self.runtime is None:
                    raise SkillRagError(f"No model is loaded. {self.problem or ''}")
                report(Progress(f"Starting the study {run.name}"))
                work(self.runtime, report, run.stop.is_set)
            except Exception as error:
                run.problem = self.access.explain(error)
            finally:
                self.progress = None
                self._working.release()
        finally:
            run.ended.set()

    def _calibrate(self, runtime: Runtime) -> None:
        self.calibrating = True
        from skillrag.calibration.calibrate import calibrate, starter_set

        calibrate(runtime, [starter_set()], Settings(), self._report, self._stop.is_set)

    def _report(self, progress: Progress) -> None:
        self.progress = progress

    def _start(self, doing: str, work: Callable[[], None]) -> None:
        if not self._working.acquire(blocking=False):
            busy = self.progress.doing if self.progress else "Other work is going on"
            raise SkillRagError(f"{busy}: try again when that is done.")
        self.progress, self.problem = Progress(doing), None
        self._stop.clear()

        def run() -> None:
            try:
                work()
            except Exception as error:
                self.problem = self.access.explain(error)
            finally:
                self.progress, self.calibrating = None, False
                self._working.release()

        Thread(target=run, daemon=True).start()
