"""What the tab's controls may ask of the server. Anything else is refused."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from skillrag.errors import SkillRagError
from skillrag.ui.trajectory.forking import ForkForm


class _OnRound(BaseModel):
    lane: str
    round: int = Field(ge=0)


class OpenQuestion(BaseModel):
    action: Literal["open"]
    question: str = Field(min_length=1)


class ShowRun(BaseModel):
    """The recorded run of that name, or else a live one."""

    action: Literal["show"]
    run: str = Field(max_length=80)


class RunAgain(BaseModel):
    action: Literal["run_live"]
    lane: str


class Close(BaseModel):
    action: Literal["close"]
    lane: str


class Stop(BaseModel):
    action: Literal["stop"]


class MarkAnswer(_OnRound):
    action: Literal["mark_answer"]
    verdict: Literal["right", "wrong", "undo"]


class MarkSupport(BaseModel):
    action: Literal["mark_support"]
    lane: str
    passage: str
    on: bool


class OfferFork(_OnRound):
    action: Literal["offer_fork"]


class SubmitFork(_OnRound):
    action: Literal["find_passages", "fork"]
    form: ForkForm


class Export(BaseModel):
    action: Literal["export"]
    format: Literal["json", "html"]


Action = (
    OpenQuestion
    | ShowRun
    | RunAgain
    | Close
    | Stop
    | MarkAnswer
    | MarkSupport
    | OfferFork
    | SubmitFork
    | Export
)
_ACTION: TypeAdapter[Action] = TypeAdapter(Annotated[Action, Field(discriminator="action")])


def parse_action(payload: object) -> Action:
    try:
        return _ACTION.validate_python(payload)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "action"
        raise SkillRagError(f"The page sent a bad {where}: {first['msg'][:200]}.") from error
