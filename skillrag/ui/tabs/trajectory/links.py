"""The query parameters that reopen a trajectory."""

from dataclasses import dataclass
from urllib.parse import parse_qs, urlencode

from skillrag.storage.home import STARTER


@dataclass(frozen=True)
class Link:
    study: str
    question_id: str = ""
    """Empty for a question that the study does not have."""
    runs: tuple[str, ...] = ()
    """Names of the study's runs, or ids of stored live runs. With none, the usual run is shown."""

    def __str__(self) -> str:
        values = {"study": self.study, "question": self.question_id, "run": ",".join(self.runs)}
        return urlencode({name: value for name, value in values.items() if value}, safe=",")


def names_trajectory(query: str) -> bool:
    return bool(parse_link(query)) or parse_qs(query).get("tab") == ["trajectory"]


def study_named(query: str) -> str:
    return parse_qs(query).get("study", [STARTER])[0]


def parse_link(query: str) -> Link | None:
    values = {name: given[0] for name, given in parse_qs(query).items()}
    if not values.keys() & {"question", "run"}:
        return None
    runs = dict.fromkeys(filter(None, values.get("run", "").split(",")))
    return Link(study_named(query), values.get("question", ""), tuple(runs))
