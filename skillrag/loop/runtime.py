"""A loaded model together with its calibration: everything needed to run a question."""

import uuid
from collections.abc import Generator

from skillrag.errors import SkillRagError
from skillrag.events import Event
from skillrag.loop.answering import prompt_digest
from skillrag.loop.calibration import find_calibration, shipped_calibrations
from skillrag.loop.driver import stream
from skillrag.loop.forking import forked
from skillrag.loop.gates import ProberGate, TokenProbabilityGate
from skillrag.loop.kit import Gate, Kit, Router
from skillrag.loop.routers import PromptRouter, TrainedRouter
from skillrag.loop.skills import SKILLS
from skillrag.loop.solve import solve
from skillrag.model.requests import LanguageModel
from skillrag.progress import Report, silent
from skillrag.retrieval.collection import Collection
from skillrag.settings import METHODS, Settings, check_choice, checked_question
from skillrag.trace import Fingerprint, Fork, Trace


class Runtime:
    def __init__(
        self,
        model: LanguageModel,
        reason: str,
        notices: tuple[str, ...] = (),
        on_cuda: bool = False,
    ) -> None:
        self.model, self.on_cuda = model, on_cuda
        self.reason = reason
        """Why this model runs and no other."""
        self.fingerprint = Fingerprint(model.info, prompt_digest())
        self._model_notices = notices
        self.reload_calibration()

    @classmethod
    def load(cls, name: str | None, precision: str | None, report: Report = silent) -> "Runtime":
        from skillrag.model.loading import load

        loaded = load(name, precision, report)
        return cls(
            loaded.engine, loaded.choice.reason, loaded.notices, loaded.choice.device == "cuda"
        )

    def reload_calibration(self) -> None:
        self.calibration, notices = find_calibration(self.fingerprint)
        self.notices = (*self._model_notices, *notices)

    @property
    def default_router(self) -> str:
        return self.calibration.card.router if self.calibration else "prompt"

    def kit(self, collection: Collection, settings: Settings) -> Kit:
        gate: Gate = TokenProbabilityGate(settings.threshold)
        if self.calibration:
            head = self.calibration.card.heads[settings.prober]
            gate = ProberGate(self.calibration.probes, head, settings.threshold)
        prompted = (settings.router or self.default_router) == "prompt"
        router: Router = PromptRouter() if prompted else self.trained_router
        return Kit(settings, collection, gate, router, self.fingerprint, self.model.clip, SKILLS)

    def ask(
        self, question: str, collection: Collection, method: str, settings: Settings
    ) -> Generator[Event, None, None]:
        check_choice("method", method, METHODS)
        kit = self.kit(collection, settings)
        program = solve(kit, checked_question(question), method, uuid.uuid4().hex[:12])
        return stream(self.model, program)

    def fork(
        self, trace: Trace, fork: Fork, collection: Collection, settings: Settings
    ) -> Generator[Event, None, None]:
        if why := trace.fingerprint.mismatch(self.fingerprint):
            raise SkillRagError(f"This run cannot be forked with the running model: {why}.")
        program = forked(self.kit(collection, settings), trace, fork, uuid.uuid4().hex[:12])
        return stream(self.model, program)

    @property
    def trained_router(self) -> TrainedRouter:
        # It reads no hidden states, so the shipped one serves any model.
        for calibration in [self.calibration] if self.calibration else shipped_calibrations():
            return calibration.card.trained_router
        raise SkillRagError("There is no trained router: calibrate, or use the prompt router.")
