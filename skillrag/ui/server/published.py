"""Public mode: visitors reach what the owner has published, within limits, and change nothing."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace

from skillrag.analysis.report import store_analysis
from skillrag.corpus.collection import Collection
from skillrag.corpus.external import ExternalCollection
from skillrag.corpus.store import collection_names, open_collection
from skillrag.errors import ExternalError, SkillRagError, one_line
from skillrag.retrieval.registry import WITHOUT_ENCODER, open_retriever
from skillrag.settings import Settings, check_choice
from skillrag.storage.home import STARTER, home
from skillrag.study.store import Study, study_names
from skillrag.tasks import Progress, Report, silent
from skillrag.ui.server.access import Access

MAX_FILES = MAX_CONDITIONS = 20
_SIZES = ("k", "rounds", "passage_tokens")
_PATH = re.compile(r"(?<![\w/:])(~?/|[A-Za-z]:[\\/]|\\\\)[^\s/\\]+[/\\]")


class Published(Access):
    """Whatever would store something or load a model is done here, before any visitor comes."""

    public = True
    run_seconds = 300

    def __init__(
        self,
        names: Sequence[str],
        start: Settings,
        report: Report = silent,
        external: ExternalCollection | None = None,
    ) -> None:
        """Each name may begin with `collection:` or `study:`. The starter is always published."""
        super().__init__(external)
        collections = collection_names()
        wanted = {"collection": {STARTER}, "study": {STARTER}}
        self.notices: list[str] = []
        for given in names:
            kinds, name = _kinds_named(given, {"collection": collections, "study": study_names()})
            wanted[kinds[0]].add(name)
            if kinds[1:] and name != STARTER and f"study:{name}" not in names:
                self.notices.append(
                    f"{name!r} names a collection and a study, and only the collection is "
                    f"published. For the study, add --publish study:{name}."
                )
        # Held open, so that what the owner indexes later is neither shown nor left to embed.
        self._collections = {
            it: open_collection(it) for it in collections if it in wanted["collection"]
        }
        if external:
            self._collections = {"": external} | self._collections
        self._studies = [name for name in study_names() if name in wanted["study"]]
        # By collection, the owner's own settings: the server's, and those of its studies.
        self._offered = {name: [start] for name in self._collections}
        for name in self._studies:
            self._offer_settings_of(Study.open(name), collections)

        chosen = [Settings.preset("paper"), *(it for its in self._offered.values() for it in its)]
        self._most = {size: max(getattr(each, size) for each in chosen) for size in _SIZES}
        self.max_k, self.max_rounds = self._most["k"], self._most["rounds"]
        self.retrievers = tuple(dict.fromkeys([*WITHOUT_ENCODER, start.retriever]))
        self.reranks = start.rerank
        self._prepare(report)

    def collection_names(self) -> list[str]:
        return list(self._collections)

    def study_names(self) -> list[str]:
        return [name for name in study_names() if name in self._studies]

    def collection(self, name: str) -> Collection:
        check_choice("collection", name, tuple(self._collections))
        return self._collections[name]

    def collection_for(self, name: str, settings: Settings) -> Collection:
        collection = self.collection(name)
        for size, most in self._most.items():
            if getattr(settings, size) > most:
                raise SkillRagError(f"On this server, {size} is at most {most}.")
        if len(settings.files) > MAX_FILES:
            raise SkillRagError(f"On this server, a search names at most {MAX_FILES} files.")
        if len(settings.where) > MAX_CONDITIONS:
            raise SkillRagError(f"On this server, where has at most {MAX_CONDITIONS} conditions.")
        offered = [each for each in self._offered[name] if each.encoder == settings.encoder]
        if not offered:
            raise SkillRagError("On this server, the encoder cannot be changed.")
        retrievers = {*WITHOUT_ENCODER, *(each.retriever for each in offered)}
        if name and settings.retriever not in retrievers:
            raise SkillRagError(f"This server does not offer the {settings.retriever} retriever.")
        if settings.rerank and not any(each.rerank for each in offered):
            raise SkillRagError("This server does not offer reranking.")
        return collection

    def study(self, name: str) -> Study:
        check_choice("study", name, tuple(self.study_names()))
        return Study.open(name)

    def may_show(self, message: str) -> bool:
        return str(home()) not in message and not _PATH.search(message)

    def explain(self, error: BaseException) -> str:
        message = one_line(error)
        # What the owner's retriever or endpoint says may name its address.
        is_ours = isinstance(error, SkillRagError) and not isinstance(error, ExternalError)
        if is_ours and self.may_show(message):
            return message
        print(f"skillrag: {message}", file=sys.stderr, flush=True)
        return "Something went wrong on the server. Its log has the cause."

    def _offer_settings_of(self, study: Study, stored: Sequence[str]) -> None:
        name = study.setup.collection
        if name in self._offered:
            self._offered[name] += [study.trace(*key).settings for key in study.finished()[:1]]
        elif name in stored:
            raise SkillRagError(
                f"The study {study.name!r} quotes the collection {name!r}: publish that too."
            )

    def _prepare(self, report: Report) -> None:
        for name, collection in self._collections.items():
            collection.metadata()
            light = [Settings(retriever=retriever) for retriever in WITHOUT_ENCODER]
            for settings in (*light, *self._offered[name]):
                open_retriever(collection, replace(settings, files=(), where=()), report)
        for name in self._studies:
            if name != STARTER:
                report(Progress(f"Drawing the maps of {name}"))
                store_analysis(Study.open(name))


def _kinds_named(given: str, stored: dict[str, list[str]]) -> tuple[list[str], str]:
    prefix, _, name = given.rpartition(":")
    if prefix:
        check_choice("thing to publish", prefix, stored)
    if not (kinds := [it for it, names in stored.items() if name in names and prefix in ("", it)]):
        raise SkillRagError(f"There is no {prefix or 'collection or study'} {name!r} to publish.")
    return kinds, name
