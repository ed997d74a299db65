"""What one open page shows on the Ask tab."""

from dataclasses import dataclass
from typing import Self

from skillrag.analysis.maps.failure_map import FailureMap
from skillrag.storage.home import STARTER
from skillrag.trace import Fingerprint, Trace
from skillrag.ui.display.timeline import Timeline
from skillrag.ui.server.background_run import BackgroundRun
from skillrag.ui.shared.recordings import Recording, open_recording


@dataclass(eq=False)
class RecordedRun:
    study: str
    trace: Trace
    timeline: Timeline
    """As far as it has been played."""
    stopped: bool = False

    @classmethod
    def whole(cls, recording: Recording, trace: Trace) -> Self:
        timeline = Timeline.of(trace, recording.questions[trace.id])
        return cls(recording.study.name, trace, timeline)

    @property
    def fingerprint(self) -> Fingerprint:
        return self.trace.fingerprint


@dataclass(eq=False)
class LiveQuestion:
    timeline: Timeline
    digest: str
    """Of the collection, as the run sees it."""
    fingerprint: Fingerprint | None = None
    """None until the run has begun."""
    stopped: bool = False
    work: BackgroundRun | None = None


@dataclass
class AskState:
    run: RecordedRun | LiveQuestion
    """The one on show."""
    live: LiveQuestion | None = None
    """The latest question. It goes on while a recorded run is on show."""
    recording: Recording | None = None

    @property
    def shown(self) -> Recording:
        """The study whose map is on show, as it was when it was drawn."""
        self.recording = self.recording or open_recording(STARTER)
        return self.recording

    @property
    def map_for_run(self) -> FailureMap | None:
        """The map on show, if the run's states belong on it."""
        return self.shown.map_for(self.run.fingerprint) if self.run.fingerprint else None
