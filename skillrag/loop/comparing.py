"""Weighing two dates or two amounts. Small models get this wrong about a third of the time."""

import re
from collections.abc import Mapping

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
# A month or a day counts only as part of a date: not "novel", "Jan Novak" or "aged 12".
_DATES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b{_MONTH} {_DAY},? (?P<year>\d{{3,4}})\b",
        rf"\b(?:{_DAY} (?:of )?)?{_MONTH},? (?:of )?(?P<year>\d{{3,4}})\b",
        r"\b(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)\b",
    )
]
_YEAR = re.compile(r"(?<![\d,.])\b\d{3,4}\b(?![,.]\d{3})")
_BEFORE_THE_ERA = re.compile(r"\bB\.?C\.?E?\b")
_AMOUNT = re.compile(r"(?<![\w.])(-?\d+(?:,\d{3})*(?:\.\d+)?)\s*([^\W\d]*)")
_SCALES = {"thousand": 1e3, "million": 1e6, "billion": 1e9}

# Whether each word asks for the higher of two dates, or of two amounts.
_OF_DATES = {"earlier": False, "older": False, "later": True, "younger": True, "newer": True}
_OF_AMOUNTS = dict.fromkeys(
    ("smaller", "lower", "shorter", "fewer", "less"), False
) | dict.fromkeys(("larger", "higher", "longer", "taller", "bigger", "greater", "more"), True)


def compare(results: Mapping[str, str], wanted: str) -> str | None:
    """A sentence that says which option is the wanted one, or None if that is not clear-cut."""
    word = wanted.lower().rpartition(" ")[2]
    read, senses = (_date, _OF_DATES) if word in _OF_DATES else (_amount, _OF_AMOUNTS)
    values = {option: value for option, result in results.items() if (value := read(result))}
    if word not in senses or len(values) != 2:
        return None
    (first, first_unit), (second, second_unit) = values.values()
    # A year alone cannot be weighed against a day of that same year.
    shared = min(len(first), len(second))
    if first[:shared] == second[:shared] or len({first_unit, second_unit} - {""}) > 1:
        return None
    winner, loser = sorted(values, key=values.__getitem__, reverse=senses[word])
    relation = (("earlier", "later") if senses is _OF_DATES else ("less", "more"))[senses[word]]
    return f"{results[winner]} is {relation} than {results[loser]}, so it is {winner}."


def _date(text: str) -> tuple[tuple[float, ...], str] | None:
    if not (year := _YEAR.search(text)):
        return None
    parts = [int(year.group()) * (-1 if _BEFORE_THE_ERA.search(text) else 1)]
    dates = (date for pattern in _DATES for date in pattern.finditer(text))
    if date := next((it for it in dates if it.span("year") == year.span()), None):
        month = date["month"].lower()
        parts.append(int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1)
        parts += [int(date["day"])] if date["day"] else []
    return tuple(parts), ""


def _amount(text: str) -> tuple[tuple[float, ...], str] | None:
    """The first number, and the word after it: metres are not weighed against feet."""
    if not (found := _AMOUNT.search(text)):
        return None
    number, unit = float(found.group(1).replace(",", "")), found.group(2).lower()
    return (number * _SCALES.get(unit, 1),), "" if unit in _SCALES else unit.rstrip("s")
