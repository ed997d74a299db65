"""A stored study, as programs see it. Nothing here loads a language model."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from skillrag.analysis.comparison import compare_studies
from skillrag.api.arguments import warning
from skillrag.api.results import Causes, Comparison, row_of, table
from skillrag.corpus.store import open_collection
from skillrag.diagnosis.advice import advise
from skillrag.diagnosis.breakdown import breakdown
from skillrag.errors import SkillRagError
from skillrag.ingest.logs import read_logs
from skillrag.ingest.logs.names import FIELDS
from skillrag.settings import check_choice
from skillrag.study import store
from skillrag.study.logs.importing import import_logs
from skillrag.tasks import progress_bar
from skillrag.trace import Trace


class Study:
    """Opens the study of this name. Where `method` is left out, the fullest that it ran is read."""

    def __init__(self, name: str) -> None:
        self._stored = store.Study.open(name)

    def __repr__(self) -> str:
        return f"Study({self.name!r})"

    @property
    def name(self) -> str:
        return self._stored.name

    @classmethod
    def from_logs(
        cls,
        *paths: str | Path,
        name: str,
        collection: str | None = None,
        columns: Mapping[str, str] | None = None,
        system: str = "",
    ) -> "Study":
        """Import another system's answers. `SkillRag.observe` then has a model read them."""
        if not paths:
            raise SkillRagError("Give at least one log to import.")
        for field in columns or {}:
            check_choice("field", field, FIELDS)
        passages = open_collection(collection) if collection else None
        with warning() as notices, progress_bar() as report:
            log = read_logs(list(map(Path, paths)), list((columns or {}).items()), system, report)
            import_logs(name, log, passages, report, notices.append)
            notices += [*log.notes, *(f"Skipped {row}" for row in log.skipped)]
        return cls(name)

    def traces(self, method: str | None = None) -> list[Trace]:
        methods = store.methods_of(self._stored)
        if method is not None:
            check_choice("method", method, methods)
        return list(self._stored.traces(method or methods[0])) if methods else []

    def to_pandas(self, method: str | None = None) -> pd.DataFrame:
        """A row for each finished question, judged with the user's marks."""
        return table([row_of(each) for each in breakdown(self._stored, method).graded])

    def causes(self, method: str | None = None) -> Causes:
        with warning() as notices:
            found = breakdown(self._stored, method)
            advice = advise(found, warn=notices.append)
            notices += filter(None, [found.notice])
        return Causes(
            _rows=[row_of(each) for each in found.graded if each.cause],
            counts=found.counts(),
            advice=[f"{each.change}. {each.finding}" for each in advice if each.worthwhile],
        )

    def compare(self, after: "Study | str", method: str | None = None) -> Comparison:
        """This study as the one before a change, paired by question with the one after it."""
        other = after if isinstance(after, Study) else Study(after)
        with warning() as notices:
            found = compare_studies(self._stored, other._stored, method, method)
            notices += found.notices()
        gain = found.difference
        return Comparison(
            _rows=found.rows(),
            verdict=found.verdict,
            difference=gain.value if gain else None,
            interval=(gain.low, gain.high) if gain else None,
            fixed=[pair.id for pair in found.fixed],
            broken=[pair.id for pair in found.broken],
        )
