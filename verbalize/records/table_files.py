"""A user's table, and records that name a table and hold sentences about it."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from verbalize.errors import DataError
from verbalize.records.examples import Example, table_example
from verbalize.records.files import format_of, read_text, standard_input
from verbalize.records.formats import GRIDS, JSON
from verbalize.records.grids import Grid
from verbalize.records.json_files import is_by_column, json_values, listed_records
from verbalize.records.rows import USUAL_TARGETS, Record, column_key, listed_in, record_of, texts_in
from verbalize.records.tables import Table, check_size
from verbalize.records.totto import highlighted_example, in_format
from verbalize.records.twt import is_twt_record, is_twt_table, twt_examples, twt_table

TableData = str | os.PathLike[str] | Table | Iterable[Iterable[Any] | Mapping[str, Any]]
"""A file, rows of which the first is the header, or records."""

_ENDINGS = *GRIDS, *JSON
_ROLES = "table", "id", "title", "prefix"


def read_table(data: TableData, title: str | None = None) -> Table:
    """`title` replaces the one that stands above a file's header.

    >>> read_table([{"name": "Aromi", "seats": 40}]).rows[1][1][:4]
    (1, 2, '40', 'seats')
    """
    if isinstance(data, str | os.PathLike):
        table = _in_file(standard_input(where := os.fspath(data)) or Path(data))
    else:
        table = _table_of(data, where := "The table")
    if not table.rows:
        raise DataError(f"{where} has no row below its header.")
    return table if title is None else replace(table, title=title.strip())


class TableFiles:
    """Turns the records that name a table into examples, and reads each table once."""

    def __init__(self) -> None:
        self.read: dict[Path, Table] = {}
        self._titled = cache(lambda table, title: replace(table, title=title))

    def examples(
        self, items: Iterable[Record | Example], folder: Path
    ) -> Iterator[Record | Example]:
        """Paths start from `folder`. Other items pass."""
        for item in items:
            cells = (
                {column_key(n): cell for n, cell in item.cells} if isinstance(item, Record) else {}
            )
            if is_twt_record(cells):
                yield from twt_examples(cells, lambda name: self._at(folder / name), item.origin)
            elif "table" in cells and (table := self._named_in(cells, folder, item.origin)):
                title = " ".join(texts_in(cells.get("title"), item.origin))
                yield _sentences(self._titled(table, title) if title else table, cells, item.origin)
            else:
                yield item

    def _named_in(self, cells: Mapping[str, Any], folder: Path, origin: str) -> Table | None:
        given, others = listed_in(cells["table"]), cells.keys() - {*_ROLES, *USUAL_TARGETS}
        if isinstance(given, list) and given and isinstance(given[0], list | dict):
            return _table_of(given, origin)
        if not (isinstance(given, str) and given.strip().lower().endswith(_ENDINGS)):
            return None
        path = folder / given.strip()
        if others and path.exists():
            raise DataError(
                f"{origin}: 'table' names a file, so the other columns may be id, title, prefix "
                f"and text, not '{min(others)}'. If the name is only a fact, rename its column."
            )
        return None if others else self._at(path)

    def _at(self, path: Path) -> Table:
        if (key := path.resolve()) not in self.read:
            self.read[key] = read_table(path)
        return self.read[key]


def _sentences(table: Table, cells: Mapping[str, Any], origin: str) -> Example:
    texts = [t for name in USUAL_TARGETS for t in texts_in(listed_in(cells.get(name)), origin)]
    prefix = "".join(texts_in(cells.get("prefix"), origin))
    if not all(text.startswith(prefix) and text != prefix for text in texts):
        raise DataError(f"{origin}: the sentence must begin with its prefix, and go on after it.")
    # Cells lose the space at their end, which tells a whole word from the beginning of one.
    is_whole = texts[0][len(prefix)] == " " if texts else str(cells.get("prefix")).endswith(" ")
    return table_example(table, texts, origin, prefix + " " * bool(prefix and is_whole))


def table_in(grid: Grid) -> Table:
    titles, rows = grid.table()
    return Table.of_rows(rows, " ".join(titles[:1]), " ".join(titles[1:]))


def _in_file(path: Path) -> Table:
    if format_of(path) in GRIDS:
        return table_in(GRIDS[format_of(path)](path))
    if format_of(path) not in JSON:
        raise DataError(f"{path}: save the table as one of {', '.join(_ENDINGS)}.")
    return table_in_json(read_text(path), path)


def table_in_json(text: str, path: Path) -> Table:
    values = [value for _, value in json_values(text, path)]
    if len(values) != 1:
        return _table_of(values, str(path))
    is_record = isinstance(only := values[0], dict) and not is_by_column(only)
    rows = listed_records(only) or ([only] if is_record else only)
    return _whole(only, str(path)) or _table_of(rows, str(path))


def _whole(value: Any, where: str) -> Table | None:
    if is_twt_table(value):
        return twt_table(value, where)
    example = highlighted_example(value, where)
    return example.table if example else None


def _table_of(data: Any, where: str) -> Table:
    if table := data if isinstance(data, Table) else _whole(data, where):
        return table
    if isinstance(data, Mapping) or hasattr(data, "columns"):
        raise DataError(
            f"{where}: give a list of rows or records, as pandas does with orient='records'."
        )
    with in_format("a table", where):
        rows = list(data)
        if rows and all(isinstance(row, Mapping) for row in rows):
            records = [dict(record_of(row, where).cells) for row in rows]
            names = list(dict.fromkeys(name for record in records for name in record))
            check_size(len(names) * len(records))
            rows = [names, *([record.get(name) for name in names] for record in records)]
        if any(isinstance(row, str | Mapping) for row in rows):
            raise DataError(
                f"{where}: give every row as a list of cells, or every row as a record."
            )
        return Table.of_rows([", ".join(texts_in(cell, where)) for cell in row] for row in rows)
