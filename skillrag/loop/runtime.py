"""A loaded model together with its calibration: everything needed to run a question."""

import uuid
from collections.abc import Generator, Sequence
from copy import copy

from skillrag.corpus.collection import Collection
from skillrag.errors import SkillRagError
from skillrag.loop.calibration import (
    find_calibration,
    fitting,
    own_calibrations,
    shipped_calibrations,
)
from skillrag.loop.driver import stream
from skillrag.loop.events import Event
from skillrag.loop.forking import forked
from skillrag.loop.gates import Gate, ProberGate, UncalibratedGate
from skillrag.loop.methods import METHODS
from skillrag.loop.pipeline import Pipeline
from skillrag.loop.prompts import VERSIONS
from skillrag.loop.prompts.base import Prompts
from skillrag.loop.routers import DiagnosisRouter, PromptRouter, Router, TrainedRouter
from skillrag.loop.skills import SKILLS
from skillrag.loop.solve import solve
from skillrag.model.choice import SMOLLM2
from skillrag.model.remote import Endpoint, RemoteWriter, writer_of
from skillrag.model.requests import LanguageModel
from skillrag.retrieval.registry import open_retriever
from skillrag.settings import Settings, check_choice, checked_question
from skillrag.tasks import Report, silent
from skillrag.trace import LOGGED, Fingerprint, Fork, Trace


class Runtime:
    def __init__(
        self,
        model: LanguageModel,
        reason: str,
        notices: tuple[str, ...] = (),
        on_cuda: bool = False,
        versions: Sequence[Prompts] = VERSIONS,
    ) -> None:
        self.model, self.on_cuda = model, on_cuda
        self.reason = reason
        """Why this model runs and no other."""
        self._model_notices, self._versions = notices, versions
        self.reload_calibration()

    @classmethod
    def load(
        cls,
        name: str | None,
        precision: str | None,
        report: Report = silent,
        device: str | None = None,
    ) -> "Runtime":
        from skillrag.model.loading import load

        loaded = load(name, precision, report, device)
        return cls(
            loaded.engine, loaded.choice.reason, loaded.notices, loaded.choice.device == "cuda"
        )

    def with_prompts(self, answer_id: str, skills_id: str | None = None) -> "Runtime":
        """The same model, under the prompts that a stored run or study names, if they are known."""
        for prompts in (self.prompts, *self._versions):
            if prompts.answer_id == answer_id and skills_id in (None, prompts.skills_id):
                return self if prompts is self.prompts else copy(self)._use(prompts)
        return self

    @property
    def writer(self) -> str:
        """The endpoint's model that writes the attempts, or "" where the local model does."""
        return endpoint.model if (endpoint := writer_of(self.model)) else ""

    def with_writer(self, endpoint: Endpoint | None) -> "Runtime":
        """The same local model, observing what the endpoint writes. With None it writes itself."""
        observer = self.model.observer if isinstance(self.model, RemoteWriter) else self.model
        runtime = copy(self)
        runtime.model = RemoteWriter(endpoint, observer) if endpoint else observer
        return runtime

    def for_settings(self, settings: Settings) -> "Runtime":
        """Full answers need the newest prompts, also where only older ones have a prober."""
        older = settings.answers == "full" and not self.prompts.full_answer
        return self.with_prompts(self._versions[0].answer_id) if older else self

    def for_calibration(self, settings: Settings) -> "Runtime":
        """Under the newest prompts, unless the shipped prober and map are for older ones."""
        if fitting(shipped_calibrations().values(), self.fingerprint):
            return self.for_settings(settings)
        return self.with_prompts(self._versions[0].answer_id)

    def _use(self, prompts: Prompts) -> "Runtime":
        self.prompts, self.fingerprint = prompts, Fingerprint(self.model.info, prompts.answer_id)
        self.calibration, notices = find_calibration(self.fingerprint)
        self.notices = (*self._model_notices, *notices)
        return self

    def reload_calibration(self) -> None:
        """Use the newest prompts with a prober of the user's, or else with a shipped one."""
        with_prober = (
            prompts
            for calibrations in (own_calibrations()[0], shipped_calibrations().values())
            for prompts in self._versions
            if fitting(calibrations, Fingerprint(self.model.info, prompts.answer_id))
        )
        self._use(next(with_prober, self._versions[0]))

    @property
    def default_router(self) -> str:
        return self.calibration.card.router if self.calibration else "prompt"

    def pipeline(
        self, collection: Collection, settings: Settings, report: Report = silent
    ) -> Pipeline:
        if (suited := self.for_settings(settings)) is not self:
            return suited.pipeline(collection, settings, report)
        settings = collection.searched_with(settings)
        gate: Gate = UncalibratedGate(settings.threshold)
        if self.calibration:
            head = self.calibration.card.heads[settings.prober]
            gate = ProberGate(self.calibration.probes, head, settings.threshold)
        router = self._router(settings.router or self.default_router)
        return Pipeline(
            settings=settings,
            retriever=open_retriever(collection, settings, report),
            prompts=self.prompts,
            gate=gate,
            evidence_probes=self.calibration.evidence_probes if self.calibration else None,
            clip=self.model.clip,
            fork=None,
            collection=collection,
            router=router,
            skills=SKILLS,
            fingerprint=self.fingerprint,
            writer=self.writer,
        )

    def _router(self, name: str) -> Router:
        if name != "diagnosis":
            return PromptRouter() if name == "prompt" else self.trained_router
        if self.calibration and self.calibration.card.diagnosis_router:
            return DiagnosisRouter(self.calibration.card.diagnosis_router)
        raise SkillRagError(
            f"{self.model.info.name} has not been calibrated to diagnose its evidence: "
            "choose the prompt or the trained router."
        )

    def ask(
        self, question: str, collection: Collection, method: str, settings: Settings
    ) -> Generator[Event, None, None]:
        check_choice("method", method, METHODS)
        pipeline = self.pipeline(collection, settings)
        program = solve(pipeline, checked_question(question), method, uuid.uuid4().hex[:12])
        return stream(self.model, program)

    def fork(
        self, trace: Trace, fork: Fork, collection: Collection, settings: Settings
    ) -> Generator[Event, None, None]:
        if why := self.why_no_fork(trace):
            raise SkillRagError(f"This run cannot be forked with the running model: {why}.")
        pipeline = self.with_prompts(trace.fingerprint.answer_prompt).pipeline(collection, settings)
        program = forked(pipeline, trace, fork, uuid.uuid4().hex[:12])
        return stream(self.model, program)

    def why_no_fork(self, trace: Trace) -> str | None:
        if trace.writer != self.writer and trace.method != LOGGED:
            running = self.writer or self.model.info.name
            return f"it was written by {trace.writer or trace.model}, not {running}"
        made = trace.fingerprint
        return made.mismatch(self.with_prompts(made.answer_prompt).fingerprint)

    @property
    def trained_router(self) -> TrainedRouter:
        # It reads no hidden states, so a shipped one serves any model. A study does not record
        # which it borrowed, so that must stay SmolLM2's.
        if calibration := self.calibration or shipped_calibrations().get(SMOLLM2):
            return calibration.card.trained_router
        raise SkillRagError("There is no trained router: calibrate, or use the prompt router.")
