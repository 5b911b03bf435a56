"""Numbers and dates as a spreadsheet's locale writes them, brought into one notation.

A column is rewritten only if all its values with digits fit one notation.
"""

import datetime
import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial

from verbalize.errors import DataError

log = logging.getLogger(__name__)

Rewrite = Callable[[str], str | None]
"""Gives None for a value that does not fit."""

_NUMBER = re.compile(r"([-−+]?[$€£]? ?)([0-9][0-9., \u00a0\u202f]*?)(\s?[^0-9.,\s]{0,8})")
_NO_LIST = re.compile(r"^0,|,0|[^0-9,]")
_DATE = re.compile(r"([0-9]{1,4})([-/.])([0-9]{1,2})\2([0-9]{1,4})( [0-9]{1,2}:[0-9:]+)?")
_DIGIT, _LONGEST = re.compile("[0-9]"), 64


def _number(point: str, groups: str, value: str) -> str | None:
    if not (found := _NUMBER.fullmatch(value)):
        return None
    whole, mark, fraction = found[2].partition(point)
    grouped = re.fullmatch(rf"[0-9]+|[1-9][0-9]{{0,2}}([{groups}][0-9]{{3}})+", whole)
    if not grouped or (mark and not fraction.isdecimal()):
        return None
    return f"{found[1]}{re.sub('[^0-9]', '', whole)}{'.' * bool(mark)}{fraction}{found[3]}"


def _date(day_first: bool, value: str) -> str | None:
    if not (found := _DATE.fullmatch(value)):
        return None
    first, mark, second, last, time = found.groups("")
    parts = (first, second, last) if len(first) == 4 else (last, second, first)
    if len(first) < 4 and not day_first:
        parts = (last, first, second) if mark != "." else ("", "", "")
    try:
        return f"{datetime.date(*map(int, parts))}{time}" if len(parts[0]) == 4 else None
    except ValueError:
        return None


_POINT: Rewrite = partial(_number, ".", ",")
_COMMA: Rewrite = partial(_number, ",", ". \u00a0\u202f")
_DAY_FIRST: Rewrite = partial(_date, True)
_MONTH_FIRST: Rewrite = partial(_date, False)
_NUMBERS, _DATES = frozenset({_POINT, _COMMA}), frozenset({_DAY_FIRST, _MONTH_FIRST})


@dataclass
class Evidence:
    """What a column's values have shown so far."""

    fitting: frozenset[Rewrite] = _NUMBERS | _DATES
    has_no_lists: bool = False
    """Whether its commas are surely no list's, as that of `4,5` may be."""
    doubtful: tuple[str, str] | None = None
    """Where the first value is that could mean two things, and that value."""

    def add(self, value: str, origin: str = "", has_semicolons: bool = False) -> None:
        if not (self.fitting and _DIGIT.search(value)):
            return
        readings = _readings(value) if len(value) < _LONGEST else {}
        self.fitting = self.fitting.intersection(readings)
        if "." in value and "," not in value and not has_semicolons:
            self.fitting -= {_COMMA}  # JSON's or a workbook's own 1.250 is never 1250.
        self.has_no_lists |= "," in value and (has_semicolons or bool(_NO_LIST.search(value)))
        if not self.doubtful and ("," in value or len({*readings.values()}) > 1):
            self.doubtful = origin, value


def rewrites(columns: Mapping[str, Evidence], *, strict: bool = True) -> dict[str, Rewrite]:
    """A column that fits two notations follows the file's other columns."""
    shown = {next(iter(each.fitting)) for each in columns.values() if _is_sure(each)}
    chosen = {}
    for name, each in columns.items():
        fitting = each.fitting if _is_sure(each) else each.fitting & shown if each.doubtful else ()
        if each.fitting == _DATES and not each.doubtful:
            chosen[name] = _DAY_FIRST
        elif len(fitting) == 1:
            chosen[name] = next(iter(fitting))
        elif each.doubtful and each.fitting == {_COMMA}:
            log.warning(
                "%s: '%s' may be a list or have a decimal comma, and stays as it is. For a "
                "number, write a point, or save the file with semicolons.",
                *each.doubtful,
            )
        elif each.doubtful and each.fitting == _DATES and strict:
            origin, value = each.doubtful
            raise DataError(
                f"{origin}: '{value}' may be {_DAY_FIRST(value)} or {_MONTH_FIRST(value)}, and no "
                f"other date tells which. Write the dates of '{name}' with the year first."
            )
    for name, notation in chosen.items():
        if (doubtful := columns[name].doubtful) and notation is not _POINT:
            log.info("%s: '%s' is read as %s.", *doubtful, notation(doubtful[1]))
    return {name: notation for name, notation in chosen.items() if notation is not _POINT}


def rewritten(value: str, notation: Rewrite | None) -> str:
    return (notation and notation(value)) or value


def in_one_notation(rows: list[list[str]], path: str, has_semicolons: bool) -> list[list[str]]:
    """A header with its rows. A doubtful date stays, since a table's cells are copied."""
    columns = dict[str, Evidence]()
    for row in rows[1:]:
        for place, value in enumerate(row):
            columns.setdefault(str(place), Evidence()).add(value, path, has_semicolons)
    chosen = rewrites(columns, strict=False)
    body = ([rewritten(v, chosen.get(str(n))) for n, v in enumerate(row)] for row in rows[1:])
    return [*rows[:1], *body]


def _is_sure(column: Evidence) -> bool:
    return len(column.fitting) == 1 and (column.has_no_lists or _COMMA not in column.fitting)


@lru_cache(maxsize=4096)
def _readings(value: str) -> dict[Rewrite, str]:
    return {notation: read for notation in _NUMBERS | _DATES if (read := notation(value))}
