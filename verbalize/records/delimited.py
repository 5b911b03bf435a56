"""CSV and TSV files as people save them, with any usual separator."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice, product
from pathlib import Path
from typing import Any

from verbalize.errors import DataError
from verbalize.records.files import read_text, stream_lines
from verbalize.records.grids import SAMPLE_ROWS, Grid, Row, usual_width
from verbalize.records.rows import SLOT_COLUMNS, TRIPLES_COLUMN, Record, column_key

_SEPARATORS = "\t;,|"
_MOST_TITLES = 5
_DECLARATION = re.compile(r'"?sep=([\t;,|])"?\r?\n')


def read_delimited(path: Path) -> Grid:
    return grid_in(read_text(path), path)


def stream_delimited(path: Path, names: Collection[str] = ()) -> Iterator[Record]:
    """From a file of any size. Its first lines decide the separator and the header.

    Prose is full of separators, so one that shows a column of these `names` goes first.
    """
    sample = "".join(islice(_streamed(path), 10 * SAMPLE_ROWS))
    heads = product(islice(_lines(sample), _MOST_TITLES), _SEPARATORS)
    naming = (
        s for line, s in heads if any(column_key(c.strip(' "\n')) in names for c in line.split(s))
    )
    separator = next(naming, None) or _separator_of(sample)
    first = list(islice(rows := _rows(partial(_streamed, path), separator, path), SAMPLE_ROWS))
    grid = Grid.of(path, first[bool(_DECLARATION.match(sample)) :], separator == ";")
    for row in chain(grid.rows[1:], rows):
        yield from grid._replace(rows=[grid.rows[0], row]).records()


def read_plain_text(path: Path) -> list[Record]:
    """A table if it has tabs, and otherwise a source text on each line."""
    if has_tabs(text := read_text(path)):
        return grid_in(text, path).records()
    return list(_source_texts(_lines(text), path))


def stream_plain_text(path: Path) -> Iterator[Record]:
    if has_tabs("".join(islice(_streamed(path), 10 * SAMPLE_ROWS))):
        return stream_delimited(path)
    return _source_texts(_streamed(path), path)


def _source_texts(lines: Iterable[str], path: Path) -> Iterator[Record]:
    numbered = enumerate(lines, start=1)
    return (Record(f"{path}, line {n}", [("", line)]) for n, line in numbered if line.strip())


def _streamed(path: Path) -> Iterator[str]:
    return chain.from_iterable(map(_lines, stream_lines(path)))


def has_tabs(text: str) -> bool:
    """In most of its first lines, of which some may be titles."""
    lines = list(islice(filter(str.strip, _lines(text)), SAMPLE_ROWS))
    return 2 * sum("\t" in line.strip() for line in lines) > len(lines)


def grid_in(text: str, path: Path) -> Grid:
    separator = _separator_of(text)
    rows = list(_rows(partial(_lines, text), separator, path))
    return Grid.of(path, rows[bool(_DECLARATION.match(text)) :], separator == ";")


def _separator_of(text: str) -> str:
    if declared := _DECLARATION.match(text):  # A first line that tells Excel.
        return declared[1]
    if column_key(text.lstrip().partition("\n")[0].strip('"\r')) in (TRIPLES_COLUMN, *SLOT_COLUMNS):
        return "\t"  # The only column, so bars and commas are text.
    return max(_SEPARATORS, key=lambda separator: _regularity(text, separator))


def _rows(lines: Callable[[], Iterable[str]], separator: str, path: Path) -> Iterator[Row]:
    """Spreadsheets quote the cells of a TSV file and other programs do not, so it is tried."""
    if separator == "\t":
        try:
            rows = _strictly_split(lines(), separator, path)
            joined = min((row.number for row in rows if "\n" in "".join(row.cells)), default=0)
        except DataError:
            return _unquoted_tsv(lines())
        # Every line is a whole row, yet a pair of quotation marks would join some of them.
        widths = {len(row.cells) for row in _unquoted_tsv(lines())} if joined else set()
        if len(widths) == 1 and widths != {1}:
            raise DataError(
                f"{path}, row {joined}: a quotation mark may open a cell of several lines, or be "
                "plain text. Save the file as CSV, which tells them apart."
            )
    return _strictly_split(lines(), separator, path)


def _strictly_split(lines: Iterable[str], separator: str, path: Path) -> Iterator[Row]:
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


def _unquoted_tsv(lines: Iterable[str]) -> Iterator[Row]:
    return (Row.of(n, line.split("\t")) for n, line in enumerate(lines, start=1) if line.strip())


def _split(lines: Iterable[str], separator: str, **dialect: Any) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, **dialect)
    rows = (Row.of(number, cells) for number, cells in enumerate(reader, start=1))
    return (row for row in rows if row.filled)


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many rows `separator` cuts into the same number of cells, and that number."""
    rows: list[Row] = []
    with suppress(csv.Error):
        rows.extend(islice(_split(_lines(text), separator), SAMPLE_ROWS))
    width = usual_width(rows)
    return (sum(len(row.cells) == width for row in rows) if width > 1 else 0), width
