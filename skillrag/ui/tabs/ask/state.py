"""What one open page shows on the Ask tab."""

from dataclasses import dataclass

from skillrag.storage.home import STARTER
from skillrag.study.live_runs import LiveRun
from skillrag.trace import Trace
from skillrag.ui.shared.recordings import Recording, open_recording


@dataclass(frozen=True)
class RecordedRun:
    study: str
    trace: Trace


@dataclass
class AskState:
    """Each action takes a new turn, which ends the stream before it."""

    turn: int = 0
    stopped: bool = False
    run: RecordedRun | LiveRun | None = None
    """The run on show, unless it is live and unfinished."""
    recording: Recording | None = None

    @property
    def shown(self) -> Recording:
        """The study whose map is on show, as it was when it was drawn."""
        self.recording = self.recording or open_recording(STARTER)
        return self.recording

    def take_turn(self, run: RecordedRun | None = None) -> int:
        self.turn, self.stopped, self.run = self.turn + 1, False, run
        return self.turn
