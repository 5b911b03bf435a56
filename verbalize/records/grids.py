"""Rows of cells as people lay them out: titles above the header, empty rows, row numbers."""

import logging
import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from verbalize.errors import DataError
from verbalize.records.notations import in_one_notation
from verbalize.records.rows import TRIPLES_COLUMN, USUAL_TARGETS, Record, column_key

log = logging.getLogger(__name__)

SAMPLE_ROWS = 200
_YEAR = re.compile("(1[0-9]|20)[0-9]{2}")


class Row(NamedTuple):
    number: int
    cells: list[str]

    @classmethod
    def of(cls, number: int, cells: Iterable[str]) -> "Row":
        return cls(number, [cell.strip() for cell in cells])

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def names_a_role(self) -> bool:
        names = {column_key(cell) for cell in self.cells}
        return len(self.cells) > 1 and not names.isdisjoint([*USUAL_TARGETS, TRIPLES_COLUMN])

    @property
    def spelled(self) -> str:
        return f"{', '.join(filter(None, self.cells)):.80}"


class Grid(NamedTuple):
    path: Path
    titles: list[Row]
    rows: list[Row]
    """From the header on, however many cells each has."""
    has_semicolons: bool
    is_numbered: bool
    """pandas and R write their row numbers into a first column without a name."""

    @classmethod
    def of(cls, path: Path, rows: list[Row], has_semicolons: bool = False) -> "Grid":
        header = _header_place(rows) if rows else 0
        for title in rows[:header]:
            log.info("%s, row %d is taken for a title: %s", path, title.number, title.spelled)
        name, *firsts = [row.cells[0] for row in rows[header : header + SAMPLE_ROWS]] or [""]
        is_numbered = not name and not all(map(_YEAR.fullmatch, firsts))
        return cls(path, rows[:header], rows[header:], has_semicolons, is_numbered)

    def table(self) -> tuple[list[str], list[list[str]]]:
        """The titles, and the header with the rows below it. A column may have no name."""
        grid = [row.cells for row in _checked(self.path, self.rows)] if self.rows else []
        # A first column without a name may hold years. Only a plain count is row numbers.
        counts = ([""] + [str(first + n) for n in range(len(grid) - 1)] for first in (0, 1))
        grid = [row[1:] for row in grid] if [row[0] for row in grid] in counts else grid
        titles = [", ".join(filter(None, title.cells)) for title in self.titles]
        return titles, in_one_notation(grid, str(self.path), self.has_semicolons)

    def records(self) -> list[Record]:
        if not self.rows:
            return []
        (header, *body), records = _checked(self.path, self.rows), []
        numbered = self.is_numbered and all(row.cells[0].isdigit() for row in body)
        for number, cells in body:
            origin = f"{self.path}, row {number}"
            pairs = list(zip(header.cells, cells, strict=False))[numbered:]
            if stray := [cell for name, cell in pairs if cell and not name]:
                raise DataError(f"{origin}: the column of '{stray[0]}' has no name in the header.")
            named = [(name, cell) for name, cell in pairs if name]
            records.append(Record(origin, named, self.has_semicolons))
        return records


def usual_width(rows: list[Row]) -> int:
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: (counts[width], width), default=1)


def _header_place(rows: list[Row]) -> int:
    """A title is one cell, or fewer cells than a row has and then either few or set apart."""
    width = min(max(row.filled for row in rows[:SAMPLE_ROWS]), usual_width(rows))
    if width == 1 and len(rows) > 2 and rows[0].number + 1 < rows[1].number == rows[2].number - 1:
        return 1
    for place, (row, following) in enumerate(pairwise(rows)):
        apart, few = following.number > row.number + 1, 2 * row.filled <= width
        short = len(row.cells) < width
        heading = row.filled == 1 < width and (bool(row.cells[0]) or width > 2)
        titled = (apart or short) and following.names_a_role
        if row.names_a_role or not (heading or titled or short + apart + few >= 2):
            return place
    return len(rows) - 1


def _checked(path: Path, rows: list[Row]) -> list[Row]:
    """The header and the rows, which all have its width."""
    header = rows[0].cells
    body = [row for row in rows if row.cells != header]  # Joined files repeat their header.
    named = max(place for place, name in enumerate(header, start=1) if name)
    for number, cells in body:
        if len(cells) < named or any(cells[len(header) :]):
            raise DataError(
                f"{path}, row {number}: {len(cells)} cells, but the header has {named} "
                f"({rows[0].spelled}). Give every row a cell for each column, and put a cell that "
                "holds the separator in quotation marks."
            )
    return [rows[0], *body]
