"""CSV and TSV files as people save them: any usual separator, titles above, empty rows."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from verbalize.errors import DataError
from verbalize.records.files import read_text
from verbalize.records.rows import Record

_SEPARATORS = "\t,;|"
_SAMPLE_ROWS = 200


class _Row(NamedTuple):
    number: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def read_delimited(path: Path) -> list[Record]:
    text = read_text(path)
    separator = max(_SEPARATORS, key=lambda separator: _regularity(text, separator))
    rows: list[_Row] = []
    try:
        rows.extend(_split(text, separator, strict=True))
    except csv.Error as error:
        if separator != "\t":
            raise DataError(
                f"{path}, row {rows[-1].number + 1 if rows else 1}: {error}. Check the quotation "
                'marks: a quoted cell ends with ", and a " inside it is doubled.'
            ) from None
        # Spreadsheets quote the cells of a TSV file, and other programs do not.
        lines = enumerate(io.StringIO(text, newline=None), start=1)
        rows = [_row(number, line.split("\t")) for number, line in lines if line.strip()]
    return _records(path, _below_titles(rows)) if rows else []


def _row(number: int, cells: list[str]) -> _Row:
    return _Row(number, [cell.strip() for cell in cells])


def _split(text: str, separator: str, **dialect: Any) -> Iterator[_Row]:
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, **dialect)
    rows = (_row(number, cells) for number, cells in enumerate(reader, start=1))
    return (row for row in rows if row.filled)


def _usual_width(rows: list[_Row]) -> int:
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: (counts[width], width), default=1)


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many rows `separator` cuts into the same number of cells, and that number."""
    rows: list[_Row] = []
    with suppress(csv.Error):
        rows.extend(islice(_split(text, separator), _SAMPLE_ROWS))
    width = _usual_width(rows)
    return (sum(len(row.cells) == width for row in rows) if width > 1 else 0), width


def _below_titles(rows: list[_Row]) -> list[_Row]:
    """A title is one cell, or fewer cells than a row has and then either few or set apart."""
    width = max(row.filled for row in rows[:_SAMPLE_ROWS])
    width = min(width, _usual_width(rows))
    for place, (row, following) in enumerate(pairwise(rows)):
        apart = following.number > row.number + 1
        short = len(row.cells) < width and (apart or 2 * row.filled <= width)
        if not (short or row.filled == 1 < width or (apart and 2 * row.filled <= width)):
            return rows[place:]
    return rows[-1:]


def _records(path: Path, rows: list[_Row]) -> list[Record]:
    (_, header), *body = rows
    # pandas and R write their row numbers into a first column without a name.
    numbered = not header[0] and all(row.cells[0].isdigit() for row in body)
    named = max(place for place, name in enumerate(header, start=1) if name)
    records = []
    for number, cells in body:
        origin = f"{path}, row {number}"
        if len(cells) < named or any(cells[len(header) :]):
            raise DataError(
                f"{origin}: {len(cells)} cells, but the header has {named}. Give every row a cell "
                "for each column, and put a cell that holds the separator in quotation marks."
            )
        pairs = list(zip(header, cells, strict=False))[numbered:]
        if stray := [cell for name, cell in pairs if cell and not name]:
            raise DataError(f"{origin}: the column of '{stray[0]}' has no name in the header.")
        records.append(Record(origin, [(name, cell) for name, cell in pairs if name]))
    return records
