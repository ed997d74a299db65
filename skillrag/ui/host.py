"""The app's model. It loads and calibrates in the background, so the page never waits for it."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event, Lock, Thread
from typing import TypeVar

from skillrag.errors import SkillRagError, one_line
from skillrag.home import STARTER
from skillrag.loop.driver import drive
from skillrag.loop.runtime import Runtime
from skillrag.loop.warm_up import warm_up
from skillrag.progress import Progress, Report
from skillrag.retrieval.store import open_collection
from skillrag.settings import Settings

Loader = Callable[[str | None, str | None, Report], Runtime]

_Item = TypeVar("_Item")
_POLL_SECONDS = 0.1


class Host:
    def __init__(self, loader: Loader = Runtime.load) -> None:
        self.runtime: Runtime | None = None
        self.progress: Progress | None = None
        self.problem: str | None = None
        """Why the last piece of background work failed."""
        self.calibrating = False
        self._loader = loader
        self._working = Lock()
        self._stop = Event()
        # torch gives every calling thread its own helpers, and they slow each other down.
        self._stepper = ThreadPoolExecutor(1)

    def load(self, name: str | None, precision: str | None) -> None:
        """On a CPU the running model goes on serving until the new one is ready."""

        def work() -> None:
            if self.runtime and self.runtime.on_cuda:
                # A GPU has no room for two, and the choice of model goes by its free memory.
                self.runtime = None
            runtime = self.runtime = self._loader(name, precision, self._report)
            self._report(Progress("Ready. Reading the worked examples ahead of time"))
            kit = runtime.kit(open_collection(STARTER), Settings())
            for _, event in drive(runtime.model, [(None, warm_up(kit))]):
                if isinstance(event, Exception):
                    raise event
            if runtime.on_cuda and not runtime.calibration:
                self._calibrate(runtime)

        self._start("Choosing a model for this hardware", work)

    def follow(
        self, run: Generator[_Item, None, None], wanted: Callable[[], bool]
    ) -> Iterator[_Item]:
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

    def _calibrate(self, runtime: Runtime) -> None:
        self.calibrating = True
        from skillrag.study.calibrating import calibrate, starter_set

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
                self.problem = one_line(error)
            finally:
                self.progress, self.calibrating = None, False
                self._working.release()

        Thread(target=run, daemon=True).start()
