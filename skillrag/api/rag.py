"""The calls that need a model."""

from collections.abc import Mapping, Sequence
from typing import Any

from skillrag.api.arguments import Questions, questions_from, searched, warning
from skillrag.api.study import Study
from skillrag.errors import SkillRagError
from skillrag.loop.events import Finished
from skillrag.loop.runtime import Runtime
from skillrag.model.endpoint import open_endpoint
from skillrag.model.remote import writer_of
from skillrag.retrieval.addresses import TIMEOUT_SECONDS
from skillrag.retrieval.language import language_notices
from skillrag.settings import Settings
from skillrag.storage.home import STARTER
from skillrag.study import store
from skillrag.study.logs.observing import observe_study, observer_warning
from skillrag.study.running import begun_without_gemma, run_study
from skillrag.tasks import progress_bar
from skillrag.trace import Trace


class SkillRag:
    """A loaded model. Without arguments it is the default for this hardware.

    With a `writer`, that model at the OpenAI-compatible `writer_url` writes, and `model` observes.
    `timeout` is in seconds, for each request to the writer or to a retriever's address.
    """

    def __init__(
        self,
        model: str | None = None,
        *,
        precision: str | None = None,
        writer: str | None = None,
        writer_url: str | None = None,
        writer_options: Mapping[str, Any] | None = None,
        timeout: float = TIMEOUT_SECONDS,
    ) -> None:
        endpoint = open_endpoint(writer, writer_url, writer_options, timeout)
        self._timeout, self._model, self._precision = timeout, model, precision
        with warning() as notices:
            self._runtime = Runtime.load(model, precision).with_writer(endpoint)
            notices += self._runtime.notices

    def ask(
        self,
        question: str,
        *,
        collection: str = STARTER,
        retriever: object = None,
        method: str = "skill",
        settings: Settings | None = None,
    ) -> Trace:
        passages, settings = searched(collection, retriever, settings, self._timeout)
        with warning() as notices:
            notices += language_notices(passages, settings, self._runtime.model.info.name)
        events = self._runtime.ask(question, passages, method, settings)
        (trace,) = [event.trace for event in events if isinstance(event, Finished)]
        return trace

    def study(
        self,
        questions: Questions,
        *,
        name: str,
        collection: str = STARTER,
        retriever: object = None,
        methods: Sequence[str] = ("skill",),
        settings: Settings | None = None,
    ) -> Study:
        """Run many questions. Whatever stops it, the same call carries on."""
        passages, settings = searched(collection, retriever, settings, self._timeout)
        methods = [methods] if isinstance(methods, str) else methods
        with warning() as notices:
            asked = passages.resolved(questions_from(questions, notices), notices.append)
            runtime = self._runtime_for(name, notices)
            notices += language_notices(passages, settings, runtime.model.info.name)
        with progress_bar() as report:
            stored = run_study(runtime, name, asked, passages, methods, settings, report=report)
        return _finished(stored)

    def _runtime_for(self, study: str, notices: list[str]) -> Runtime:
        begun = begun_without_gemma(study) if self._model is None else None
        if not begun or begun.model == self._runtime.model.info.name:
            return self._runtime
        notices.append(f"The study {study!r} was begun with {begun.model}, and goes on with it.")
        runtime = Runtime.load(begun.model, self._precision or begun.precision)
        return runtime.with_writer(writer_of(self._runtime.model))

    def observe(self, study: Study | str) -> Study:
        """Have the model read an imported study. Whatever stops it, the same call carries on."""
        stored = store.Study.open(study.name if isinstance(study, Study) else study)
        observer = self._runtime.with_writer(None).model
        with warning() as notices:
            notices += filter(None, [observer_warning(observer.info.name)])
        with progress_bar() as report:
            observe_study(stored, observer, report)
        return _finished(stored)


def _finished(stored: store.Study) -> Study:
    if errors := stored.errors():
        first, why = next(iter(errors.items()))
        raise SkillRagError(
            f"{len(errors)} of {len(stored.questions())} questions failed, and the same call "
            f"tries them again. The first is {first}: {why}"
        )
    return Study(stored.name)
