"""The fork form: what it offers for a round, what stands in its way, and the fork it makes."""

from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from skillrag.errors import SkillRagError
from skillrag.loop.forking import check_fork
from skillrag.loop.methods import METHODS
from skillrag.loop.skills import SKILLS
from skillrag.settings import Settings, check_choice, checked_question
from skillrag.study.forced_skills import FORCED_RUNS
from skillrag.trace import LOGGED, Fork, Passage, Round
from skillrag.ui.display.rendering import render
from skillrag.ui.tabs.trajectory.columns import RunColumn
from skillrag.ui.tabs.trajectory.comparison import RunComparison

MAX_ROUNDS_SHOWN = 12
"""Each fork may add a round to the last; this is where that ends."""
_FOUND = 6
NO_COLLECTION = (
    "This run came without its documents, so nothing can search again. To try a skill on it, "
    "import its log with a collection, or start the app with --retriever."
)


class ForkForm(BaseModel):
    """The form's fields as a browser sends them."""

    skill: str = Field("", max_length=80)
    query: str = ""
    drop: tuple[str, ...] = Field((), max_length=200)
    pin: tuple[str, ...] = Field((), max_length=200)
    find: str = ""
    threshold: Annotated[
        float | None, BeforeValidator(lambda value: None if value == "" else value)
    ] = None
    retriever: str = Field("", max_length=80)
    rerank: bool = False


@dataclass
class ForkPoint:
    """A round of a finished run, or the place after its last round."""

    comparison: RunComparison
    column: RunColumn
    index: int

    def __post_init__(self) -> None:
        self.trace, self._service = self.column.trace, self.comparison.service
        if not 0 <= self.index <= min(len(self.trace.rounds), MAX_ROUNDS_SHOWN - 1):
            raise SkillRagError(f"This run has no round {self.index + 1} to fork.")
        self.collection, self.change = self.comparison.collection_of(self.column)

    @property
    def round(self) -> Round | None:
        return self.trace.rounds[self.index] if self.index < len(self.trace.rounds) else None

    @property
    def evidence(self) -> tuple[Passage, ...]:
        """What can be dropped: the passages in the round's prompt, and those a fork kept out."""
        round_ = self.round or self.trace.rounds[-1]
        again = self._forked_here
        aside = [each for each in round_.set_aside if each.id in again.drop]
        return tuple(each for each in (*round_.passages, *aside) if each not in self._pinned_here)

    def blank_form(self) -> ForkForm:
        """The round as it ran, so forking a fork starts from that fork's changes."""
        again, settings = self._forked_here, self.trace.settings
        return ForkForm(
            skill=again.skill or self._suggested_skill,
            query=again.query or self._own_query,
            drop=again.drop,
            pin=tuple(passage.id for passage in again.pin),
            threshold=settings.threshold,
            retriever=settings.retriever,
            rerank=settings.rerank,
        )

    def obstacle(self) -> str | None:
        """Why no fork can run now."""
        service = self._service
        if self.column.kind not in (LOGGED, *METHODS, *FORCED_RUNS):
            return "This run has skills of its own, made for a panel: fork Skill-RAG's instead."
        if not self.collection:
            return self.change or NO_COLLECTION
        if service.runtime is None and not service.progress:
            problem = f" {service.problem}" if service.problem else ""
            remedy = "" if service.access.public else " Load one under “Settings and model” on Ask."
            return f"No model is loaded.{problem}{remedy}"
        # A fork of a logged answer uses none of its hidden states, so any model will do.
        continued = service.runtime if self.trace.method != LOGGED else None
        if why := continued and continued.why_no_fork(self.trace):
            remedy = "" if service.access.public else "; or load the model that made it"
            return (
                f"The running model cannot continue this run: {why}. Choose “Run live” above "
                f"the run, and fork that one{remedy}."
            )
        return None

    def fork(self, form: ForkForm) -> tuple[Fork, Settings]:
        if form.skill:
            check_choice("skill", form.skill, tuple(SKILLS))
        if unknown := set(form.drop) - {passage.id for passage in self.evidence}:
            raise SkillRagError(f"This round has no passage {min(unknown)[:80]!r} to drop.")
        if set(form.drop) & set(form.pin):
            raise SkillRagError("A passage cannot be both dropped and pinned.")
        if len(form.pin) > (most := self.trace.settings.max_passages):
            raise SkillRagError(f"A prompt holds {most} passages at most, so pin no more.")
        # A drifted query may be longer than any that can be typed, and is let through unchanged.
        edited = form.query.split() != self._own_query.split()
        query = _checked(form.query, "query") if edited else ""
        fork = Fork(
            self.index,
            form.skill or None,
            query or None,
            form.drop,
            tuple(self._passage(id_) for id_ in dict.fromkeys(form.pin)),
        )
        check_fork(self.trace, fork)
        settings = replace(
            self.trace.settings,
            threshold=form.threshold,
            retriever=form.retriever or self.trace.settings.retriever,
            rerank=form.rerank,
        )
        if not self.round and fork == Fork(self.index) and settings == self.trace.settings:
            raise SkillRagError("Choose a skill, write a query, or change something else first.")
        return fork, settings

    def html(self, form: ForkForm, error: str | None = None) -> str:
        access, settings = self.comparison.access, self.trace.settings
        try:
            found = self._found(_checked(form.find, "search"))
        except SkillRagError as refusal:
            found, error = [], error or access.explain(refusal)
        waiting = self._service.runtime is None and self._service.progress
        return render(
            "trajectory/fork_form",
            point=self,
            form=form,
            found=found,
            offered=self._offered(form, found),
            retrievers=dict.fromkeys([*access.retrievers, settings.retriever]),
            reranks=access.reranks or settings.rerank,
            obstacle=self.obstacle(),
            notices=[
                *filter(
                    None,
                    [
                        self.collection and self.change,
                        self._other_retriever(),
                        self._other_precision(),
                    ],
                ),
                *(["The model is not ready yet. The fork starts when it is."] if waiting else []),
            ],
            error=error,
        )

    @property
    def _forked_here(self) -> Fork:
        fork = self.trace.fork
        return fork if fork and fork.round == self.index else Fork(self.index)

    @property
    def _suggested_skill(self) -> str:
        """The observer's, for the round that would follow a logged answer."""
        routed = self.trace.rounds[-1].routed if self.column.timeline.logged else None
        return routed if routed and not self.round and SKILLS[routed].repair else ""

    @property
    def _pinned_here(self) -> list[Passage]:
        pinned = {passage.id for passage in self._forked_here.pin}
        return [each for each in self.round.passages if each.id in pinned] if self.round else []

    @property
    def _own_query(self) -> str:
        """What the round searched for of its own accord."""
        own = self.round and not self._forked_here.query and self.round.queries
        return own[0] if own else ""

    def _found(self, query: str) -> list[Passage]:
        return self.collection.search(query, _FOUND) if query and self.collection else []

    def _offered(self, form: ForkForm, found: list[Passage]) -> list[Passage]:
        """What can be pinned: what is already, known support that the round lacks, and hits."""
        held = {passage.id for passage in self.evidence}
        ids = [*form.pin, *(id_ for id_ in self.comparison.known.support if id_ not in held)]
        listed = [self.collection.passage(id_) for id_ in ids] if self.collection else []
        return list({each.id: each for each in (*listed, *found) if each}.values())

    def _passage(self, id_: str) -> Passage:
        if not self.collection or not (passage := self.collection.passage(id_)):
            raise SkillRagError(f"The collection has no passage {id_[:80]!r} to pin.")
        return passage

    def _other_retriever(self) -> str | None:
        external, setup = self.comparison.access.external, self.comparison.recording.study.setup
        if self.trace.collection or not external or setup.retriever_source in ("", external.source):
            return None
        return (
            "This study searched with another retriever. A fork searches with the one that this "
            "server was started with."
        )

    def _other_precision(self) -> str | None:
        made, runtime = self.trace.fingerprint.model.precision, self._service.runtime
        if (
            not runtime
            or self.trace.method == LOGGED
            or (now := runtime.model.info.precision) == made
        ):
            return None
        return f"This run was made in {made} and the model runs in {now}, so its words may differ."


def _checked(text: str, what: str) -> str:
    try:
        return checked_question(text) if text.strip() else ""
    except SkillRagError as error:
        raise SkillRagError(str(error).replace("question", what)) from error
