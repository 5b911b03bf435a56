"""CSV and TSV files as people save them: any usual separator, titles above, empty rows."""

import csv
import io
import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, pairwise, product
from pathlib import Path
from typing import Any, NamedTuple

from verbalize.errors import DataError
from verbalize.records.files import read_text, stream_lines
from verbalize.records.rows import SLOT_COLUMNS, TRIPLES_COLUMN, USUAL_TARGETS, Record, column_key

log = logging.getLogger(__name__)

_SEPARATORS = "\t;,|"
_SAMPLE_ROWS, _MOST_TITLES = 200, 5


class _Row(NamedTuple):
    number: int
    cells: list[str]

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


def read_delimited(path: Path) -> list[Record]:
    return records_in(read_text(path), path)


def stream_delimited(path: Path, names: Collection[str]) -> Iterator[Record]:
    """From a file of any size. Its first lines decide the separator, the quoting and the header.

    Prose is full of separators, so one that shows a column of these `names` goes first.
    """

    def lines() -> Iterator[str]:
        return chain.from_iterable(map(_lines, stream_lines(path)))

    sample = "".join(islice(lines(), 10 * _SAMPLE_ROWS))
    heads = product(islice(_lines(sample), _MOST_TITLES), _SEPARATORS)
    naming = (
        s for line, s in heads if any(column_key(c.strip(' "\n')) in names for c in line.split(s))
    )
    separator = next(naming, None) or _separator_of(sample)
    try:
        first = list(islice(rows := _strictly_split(lines(), separator, path), _SAMPLE_ROWS))
    except DataError:
        if separator != "\t":
            raise
        first = list(islice(rows := _unquoted_tsv(lines()), _SAMPLE_ROWS))
    if separator == "\t":
        _refuse_swallowed_rows(path, first, _unquoted_tsv(_lines(sample)))
    if first:
        header, *body = first[_header_place(first) :]
        for row in chain(body, rows):
            yield from _records(path, [header, row])


def read_plain_text(path: Path) -> list[Record]:
    """A table if it has tabs, and otherwise a source text on each line."""
    if has_tabs(text := read_text(path)):
        return records_in(text, path)
    lines = enumerate(_lines(text), start=1)
    return [Record(f"{path}, line {n}", [("", line)]) for n, line in lines if line.strip()]


def has_tabs(text: str) -> bool:
    """In most of its first lines, of which some may be titles."""
    lines = list(islice(filter(str.strip, _lines(text)), _SAMPLE_ROWS))
    return 2 * sum("\t" in line.strip() for line in lines) > len(lines)


def records_in(text: str, path: Path) -> list[Record]:
    _, rows = _titles_and_rows(text, path)
    return _records(path, rows) if rows else []


def rows_in(text: str, path: Path) -> list[tuple[int, list[str]]]:
    """From the header on, with their numbers, however many cells each has."""
    return [*_titles_and_rows(text, path)[1]]


def read_grid(path: Path) -> tuple[list[str], list[list[str]]]:
    """The titles, and the header with the rows below it. A column may have no name."""
    titles, rows = _titles_and_rows(read_text(path), path)
    grid = [row.cells for row in _checked(path, rows)] if rows else []
    # A first column without a name may hold years. Only a plain count is row numbers.
    counts = ([""] + [str(first + n) for n in range(len(grid) - 1)] for first in (0, 1))
    grid = [row[1:] for row in grid] if [row[0] for row in grid] in counts else grid
    return [", ".join(filter(None, title.cells)) for title in titles], grid


def _titles_and_rows(text: str, path: Path) -> tuple[list[_Row], list[_Row]]:
    separator = _separator_of(text)
    try:
        rows = list(_strictly_split(_lines(text), separator, path))
    except DataError:
        if separator != "\t":
            raise
        # Spreadsheets quote the cells of a TSV file, and other programs do not.
        rows = list(_unquoted_tsv(_lines(text)))
    if separator == "\t":
        _refuse_swallowed_rows(path, rows, _unquoted_tsv(_lines(text)))
    header = _header_place(rows) if rows else 0
    for title in rows[:header]:
        log.info("%s, row %d is taken for a title: %s", path, title.number, title.spelled)
    return rows[:header], rows[header:]


def _separator_of(text: str) -> str:
    if column_key(text.lstrip().partition("\n")[0].strip('"\r')) in (TRIPLES_COLUMN, *SLOT_COLUMNS):
        return "\t"  # The only column, so bars and commas are text.
    return max(_SEPARATORS, key=lambda separator: _regularity(text, separator))


def _strictly_split(lines: Iterable[str], separator: str, path: Path) -> Iterator[_Row]:
    number = 0
    try:
        for row in _split(lines, separator, strict=True):
            number = row.number
            yield row
    except csv.Error as error:
        raise DataError(
            f"{path}, row {number + 1}: {error}. A quoted cell ends with a quotation mark, and "
            "one inside it is doubled."
        ) from None


def _lines(text: str) -> Iterable[str]:
    return io.StringIO(text, newline=None)


def _unquoted_tsv(lines: Iterable[str]) -> Iterator[_Row]:
    return (_row(n, line.split("\t")) for n, line in enumerate(lines, start=1) if line.strip())


def _refuse_swallowed_rows(path: Path, quoted: list[_Row], plain: Iterable[_Row]) -> None:
    """Every line is a whole row, yet a pair of quotation marks would join some of them."""
    widths = {len(row.cells) for row in plain}
    joined = [row.number for row in quoted if "\n" in "".join(row.cells)]
    if joined and len(widths) == 1 and widths != {1}:
        raise DataError(
            f"{path}, row {joined[0]}: a quotation mark may open a cell of several lines, or be "
            "plain text. Save the file as CSV, which tells them apart."
        )


def _row(number: int, cells: list[str]) -> _Row:
    return _Row(number, [cell.strip() for cell in cells])


def _split(lines: Iterable[str], separator: str, **dialect: Any) -> Iterator[_Row]:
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
        rows.extend(islice(_split(_lines(text), separator), _SAMPLE_ROWS))
    width = _usual_width(rows)
    return (sum(len(row.cells) == width for row in rows) if width > 1 else 0), width


def _header_place(rows: list[_Row]) -> int:
    """A title is one cell, or fewer cells than a row has and then either few or set apart."""
    width = min(max(row.filled for row in rows[:_SAMPLE_ROWS]), _usual_width(rows))
    for place, (row, following) in enumerate(pairwise(rows)):
        apart, few = following.number > row.number + 1, 2 * row.filled <= width
        short = len(row.cells) < width
        heading = row.filled == 1 < width and (bool(row.cells[0]) or width > 2)
        titled = (apart or short) and following.names_a_role
        if row.names_a_role or not (heading or titled or short + apart + few >= 2):
            return place
    return len(rows) - 1


def _checked(path: Path, rows: list[_Row]) -> list[_Row]:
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


def _records(path: Path, rows: list[_Row]) -> list[Record]:
    (header, *body), records = _checked(path, rows), []
    # pandas and R write their row numbers into a first column without a name.
    numbered = not header.cells[0] and all(row.cells[0].isdigit() for row in body)
    for number, cells in body:
        origin = f"{path}, row {number}"
        pairs = list(zip(header.cells, cells, strict=False))[numbered:]
        if stray := [cell for name, cell in pairs if cell and not name]:
            raise DataError(f"{origin}: the column of '{stray[0]}' has no name in the header.")
        records.append(Record(origin, [(name, cell) for name, cell in pairs if name]))
    return records
