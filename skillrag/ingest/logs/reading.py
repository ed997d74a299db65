"""Reading logs. A row that cannot be read is named, and the rest are kept."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from skillrag.errors import SkillRagError, one_line
from skillrag.ingest import limits
from skillrag.ingest.json_values import json_values
from skillrag.ingest.logs import names, rows, span_formats
from skillrag.ingest.logs.answers import Log, LoggedAnswer, UnknownColumnsError
from skillrag.ingest.logs.payloads import member
from skillrag.ingest.logs.spans import Span, requests_in, span_answer
from skillrag.ingest.opening import naming, open_bytes, plain_name, suffix_of
from skillrag.ingest.record import Record, folded
from skillrag.ingest.records import DELIMITED, JSON, SHEETS, looks_like_json, rows_of_frame
from skillrag.ingest.tables import delimited_records
from skillrag.ingest.unread import listed
from skillrag.settings import check_choice
from skillrag.tasks import Progress, Report, silent
from skillrag.trace import Message

_EARLIER_TURNS = 20
_NEEDED = ("question", "passages")
_MOST_COLUMNS = 200
_ROWS = ("data", "results", "rows", "records", "items", "logs", "spans", "traces", "runs")


def read_logs(
    paths: Sequence[Path],
    columns: Sequence[tuple[str, str]] = (),
    writer: str = "",
    report: Report = silent,
) -> Log:
    """`columns` pairs a field of ours with the column that holds it. `writer` names the system."""
    for field, _ in columns:
        check_choice("field", field, names.FIELDS)
    for path in paths:
        with naming(path), open_bytes(path, limits.LOG_BYTES):
            pass
    reader = _Reader(tuple(columns), " ".join(writer.split()), report)
    for path in paths:
        reader.read(path)
    return reader.finished()


class _Reader:
    def __init__(self, chosen: tuple[tuple[str, str], ...], writer: str, report: Report) -> None:
        self._chosen, self._writer, self._report = chosen, writer, report
        self._log, self._file, self._rows = Log(), "", 0
        # One trace's spans may be spread over many lines, and over several files.
        self._traces: dict[str, tuple[str, list[Span]]] = {}

    def read(self, path: Path) -> None:
        self._file = plain_name(path).name
        self._report(Progress(f"Reading {self._file}"))
        found: set[str] = set()
        used: set[str] = set()
        keys: dict[str, None] = {}
        with naming(path):
            for record in self._records(path):
                with self._skipping(record.place):
                    if not self._take_spans(record):
                        columns = self._take_row(record, keys, found)
                        used.update(chain(*columns.values()))
        if keys:
            self._check_columns(path, keys, found, used)

    def finished(self) -> Log:
        log = self._log
        for id_, (file, spans) in sorted(self._traces.items(), key=_started):
            self._file = file
            with self._skipping(f"trace {id_}"):
                requests = requests_in(spans)
                for number, request in enumerate(requests, 1):
                    own = f"{id_}-{number}" if requests[1:] else id_
                    with self._skipping(f"trace {own}"):
                        self._add(span_answer(request, f"trace {own}", own))
        if not log.answers:
            why = (
                f" {len(log.skipped):,} could not be read. {log.skipped[0]}" if log.skipped else ""
            )
            raise SkillRagError(f"The log holds no answers.{why}")
        log.answers = list(_with_earlier_turns(self._with_distinct_ids(log.answers)))
        return log

    def _records(self, path: Path) -> Iterator[Record]:
        chosen = [folded(column) for _, column in self._chosen]
        known = (*chain(*names.FIELDS.values()), *span_formats.COLUMNS, *filter(None, chosen))
        if (suffix := suffix_of(path)) in SHEETS:
            from skillrag.ingest.sheets import sheet_records

            yield from sheet_records(path, known, self._note)
        elif suffix in DELIMITED:
            yield from delimited_records(path, known, self._skip_row)
        elif suffix in JSON or looks_like_json(path):
            for place, value in json_values(path, self._skip_row):
                yield from self._unwrapped(place, value)
        else:
            raise SkillRagError("logs come as JSON Lines, JSON, CSV, TSV or XLSX.")

    def _unwrapped(self, place: str, value: Any, depth: int = 0) -> Iterator[Record]:
        """The rows in an object such as `{"results": [...]}`, or else the object itself."""
        if not isinstance(value, dict):
            self._skip_row(SkillRagError(f"{place} is not an object with fields."))
        elif frame := rows_of_frame(value):
            yield from (Record(f"item {number}", row) for number, row in enumerate(frame, 1))
        elif isinstance(value.get("turns"), list) and not member(value, names.QUESTION):
            yield from rows.turn_rows(Record(place, value))
        elif not depth and (lists := dict(_row_lists(value))):
            for key, items in lists.items():
                for number, item in enumerate(items, 1):
                    yield from self._unwrapped(f"{key} item {number}", item, 1)
        else:
            yield Record(place, value)

    def _take_spans(self, record: Record) -> bool:
        if self._chosen or (spans := span_formats.spans_in(record.fields)) is None:
            return False
        for span in spans:
            self._traces.setdefault(span.trace, (self._file, []))[1].append(span)
        return True

    def _take_row(self, record: Record, keys: dict[str, None], found: set[str]) -> rows.Columns:
        self._rows += 1
        flat = rows.flattened(record.fields)
        columns = rows.columns_of(tuple(flat), self._chosen)
        keys |= dict.fromkeys(flat if len(keys) < _MOST_COLUMNS else ())
        found.update(columns)
        for field, (first, *_) in columns.items():
            self._log.mapping.setdefault(field, first)
        with self._skipping(record.place):
            answer = rows.row_answer(replace(record, fields=flat), columns)
            self._add(replace(answer, id=answer.id or str(self._rows)))
        return columns

    def _check_columns(
        self, path: Path, keys: dict[str, None], found: set[str], used: set[str]
    ) -> None:
        self._log.columns |= keys
        found |= {"passages"} if "passage ids" in found else set()
        named = {field: column for field, column in self._chosen if column}
        shown = listed("column", (repr(key[:40].strip()) for key in keys))
        for field in (*named, *_NEEDED):
            if field not in found and (field in named or field not in dict(self._chosen)):
                what = f"named {named[field]!r}" if field in named else f"for the {field}"
                raise UnknownColumnsError(
                    one_line(
                        SkillRagError(
                            f"Cannot read {path}: it has no column {what}, only the {shown}. "
                            f"Say which holds the {field} with --column {field}=NAME."
                        )
                    ),
                    self._log,
                )
        within = {key.partition(".")[0] for key in used}
        # pandas writes its index as a first column without a name.
        unread = [key for key in keys if key not in {*used, *within, "column 1"} and "." not in key]
        if unread:
            self._note(f"not read: the {listed('column', (repr(it[:40]) for it in unread))}.")
        if "answer" not in found and not any(it.answer for it in self._log.answers):
            self._note("no column holds the answers. If one does, add --column answer=NAME.")

    def _add(self, answer: LoggedAnswer) -> None:
        writer = self._writer or answer.writer or f"the system of {self._file}"
        self._log.answers.append(replace(answer, writer=writer))

    def _with_distinct_ids(self, answers: list[LoggedAnswer]) -> Iterator[LoggedAnswer]:
        seen, given = Counter[str](), {answer.id for answer in answers}
        for answer in answers:
            seen[answer.id] += 1
            while seen[answer.id] > 1 and f"{answer.id}-{seen[answer.id]}" in given:
                seen[answer.id] += 1
            count = seen[answer.id]
            yield answer if count == 1 else replace(answer, id=f"{answer.id}-{count}")
        if repeated := [repr(id_[:40]) for id_, count in seen.items() if count > 1]:
            self._log.notes.append(
                f"Several rows have the {listed('id', repeated)}, so the later ones got -2, -3 "
                "and so on after it."
            )

    @contextmanager
    def _skipping(self, place: str) -> Iterator[None]:
        try:
            yield
        except SkillRagError as error:
            self._skip(error)
        except RecursionError:
            self._skip(SkillRagError(f"{place} is nested too deeply."))

    def _skip_row(self, error: SkillRagError) -> None:
        # It keeps its number, so that mending it does not renumber the rows after it.
        self._rows += 1
        self._skip(error)

    def _skip(self, error: SkillRagError) -> None:
        self._log.skipped.append(one_line(SkillRagError(f"{self._file}: {error}")))

    def _note(self, note: str) -> None:
        self._log.notes.append(f"{self._file}: {note}")


def _row_lists(value: dict[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    """The lists of rows or spans that an export wraps, such as DeepEval's `testCases`."""
    if member(value, (*names.QUESTION, "resourcespans", "observations", "attributes", "runtype")):
        return
    for key, items in rows.flattened(value).items():
        is_listed = isinstance(items, list) and items and isinstance(items[0], dict)
        if is_listed and (folded(key) in _ROWS or member(items[0], (*names.QUESTION, "turns"))):
            yield key, items


def _started(trace: tuple[str, tuple[str, list[Span]]]) -> str:
    return min(span.start for span in trace[1][1])


def _with_earlier_turns(answers: Iterator[LoggedAnswer]) -> Iterator[LoggedAnswer]:
    """Where a row has none of its own, they are the rows before it in its session."""
    sessions: defaultdict[str, tuple[Message, ...]] = defaultdict(tuple)
    for answer in answers:
        if answer.session:
            answer = replace(answer, history=answer.history or sessions[answer.session])
            said = [Message("user", answer.question), Message("assistant", answer.answer)]
            turns = (*answer.history, *(turn for turn in said if turn.content))
            sessions[answer.session] = turns[-_EARLIER_TURNS:]
        yield answer
