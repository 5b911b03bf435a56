"""A table on a grid, with its titles."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from verbalize.errors import DataError

MAX_CELLS = 1_000_000
TITLE_ROW, HEADER_ROW = -1, 0
_MAX_SPAN = 1000  # HTML's own limit.


class Cell(NamedTuple):
    """Rows and columns count from 1. The header is row 0, and the titles are row -1."""

    row: int
    column: int
    value: str
    header: str = ""
    """The topmost one of its column."""
    row_header: str = ""
    is_header: bool = False


class StoredCell(NamedTuple):
    value: str
    is_header: bool = False
    column_span: int = 1
    row_span: int = 1


@dataclass(frozen=True)
class Table:
    cells: tuple[Cell, ...]
    """Row by row, without the empty ones. One that spans several places is in each."""
    title: str = ""
    section: str = ""

    def __hash__(self) -> int:
        return hash(self.digest)

    @classmethod
    def of_rows(cls, rows: Iterable[Iterable[str]], title: str = "", section: str = "") -> "Table":
        """The first row is the header."""
        stored = [[StoredCell(value, not n) for value in row] for n, row in enumerate(rows)]
        return cls.of_cells((cell for _, cell in on_grid(stored)), title, section)

    @classmethod
    def of_cells(cls, cells: Iterable[Cell], title: str = "", section: str = "") -> "Table":
        filled = tuple(cell for cell in cells if cell.value)
        # JSON can spell half of a surrogate pair, which nothing could write again.
        "".join([title, section, *(cell.value for cell in filled)]).encode()
        return cls(filled, title.strip(), section.strip())

    @cached_property
    def digest(self) -> str:
        content = json.dumps([self.cells, self.title, self.section])
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    @cached_property
    def titles(self) -> tuple[Cell, ...]:
        named = enumerate([(self.title, "title"), (self.section, "section")], start=1)
        return tuple(Cell(TITLE_ROW, place, text, name) for place, (text, name) in named if text)

    @cached_property
    def rows(self) -> dict[int, list[Cell]]:
        """Those below the header."""
        by_row = groupby(self.cells, key=lambda cell: cell.row)
        return {row: list(cells) for row, cells in by_row if row > HEADER_ROW}


def on_grid(rows: Sequence[Sequence[StoredCell]]) -> Iterator[tuple[tuple[int, int], Cell]]:
    """The cell at each place of the grid, after its stored row and its index in that row."""
    areas = (
        _width(cell) * min(max(cell.row_span, 1), len(rows) - row)
        for row, stored in enumerate(rows)
        for cell in stored
    )
    check_size(sum(areas))
    headers, line = dict[int, str](), dict[int, tuple[tuple[int, int], StoredCell]]()
    first = HEADER_ROW if rows and _is_header_row(rows[0]) else HEADER_ROW + 1
    for row, stored in enumerate(rows):
        line = {c: (at, cell) for c, (at, cell) in line.items() if at[0] + cell.row_span > row}
        column = 1
        for index, cell in enumerate(stored):
            while column in line:
                column += 1
            line |= dict.fromkeys(range(column, column + _width(cell)), ((row, index), cell))
        is_header_row, labels = _is_header_row([line[column][1] for column in sorted(line)]), ""
        for column, (place, cell) in sorted(line.items()):
            value, above = cell.value.strip(), headers.get(column, "")
            yield place, Cell(first + row, column, value, above, labels, cell.is_header)
            if is_header_row and value:
                headers.setdefault(column, value)
            elif cell.is_header and value and not labels.endswith(value):
                labels = f"{labels}, {value}" if labels else value


def check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise DataError(f"A table may have {MAX_CELLS:,} cells. Give a part of this one.")


def _width(cell: StoredCell) -> int:
    return min(max(cell.column_span, 1), _MAX_SPAN)


def _is_header_row(cells: Sequence[StoredCell]) -> bool:
    return (
        bool(cells)
        and cells[-1].is_header
        and all(c.is_header or not c.value.strip() for c in cells)
    )
