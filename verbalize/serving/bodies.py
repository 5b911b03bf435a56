"""From a request's bytes to examples. Unlike DATA, nothing in them can name a file."""

from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from verbalize.errors import DataError
from verbalize.records.columns import ANY_COLUMNS, Columns, Roles
from verbalize.records.delimited import grid_in
from verbalize.records.examples import Example
from verbalize.records.grids import Grid
from verbalize.records.json_files import item_of, items_in_json, json_values
from verbalize.records.reading import Dataset, implied_columns
from verbalize.records.rows import Record
from verbalize.records.table_files import read_table, table_in, table_in_json
from verbalize.records.tables import Table
from verbalize.records.workbooks import workbook_in

MAX_BYTES, MAX_RECORDS, MAX_CELLS = 2**20, 256, 20_000
_UNPACKED_BYTES, _STORED_CELLS = 2**24, 10 * MAX_CELLS
_REQUEST, _PASTED = Path("The request"), Path("The data")

Width = Annotated[int, Meta(ge=1, le=8)]
Line = Annotated[str, Meta(max_length=2000)]
Body = TypeVar("Body", bound=Struct)


class Generation(Struct, forbid_unknown_fields=True):
    records: list[Any] | str
    """Or the text of a CSV, TSV or JSON file."""
    beams: Width = 4
    n_best: Width = 1

    def read(self, trained: Columns) -> Dataset:
        items = self._items(trained)
        if not 0 < len(items) <= MAX_RECORDS:
            raise DataError(f"Give 1 to {MAX_RECORDS} records, not {len(items)}.")
        records = [item for item in items if isinstance(item, Record)]
        if not records:
            return Dataset([item for item in items if isinstance(item, Example)], ANY_COLUMNS)
        asked = implied_columns(records[0], ANY_COLUMNS, trained)
        roles = Roles(lambda: records, asked, trained, str(_PASTED))
        each = (roles.example(item) if isinstance(item, Record) else item for item in items)
        return Dataset(roles.joined(records) if roles.parts else list(each), roles.columns)

    def _items(self, trained: Columns) -> list[Record | Example]:
        if isinstance(self.records, list):
            return [item_of(each, f"Record {n}") for n, each in enumerate(self.records, start=1)]
        if _is_json(self.records):
            return items_in_json(self.records, _PASTED)
        if trained.input:
            lines = enumerate(self.records.split("\n"), start=1)
            return [item_of(line, f"Line {n}") for n, line in lines if line.strip()]
        return [*grid_in(self.records, _PASTED).records()]


class Completion(Struct, forbid_unknown_fields=True):
    table: list[Any]
    """Rows of which the first is the header, or records."""
    title: Line = ""
    prefix: Line = ""
    beams: Width = 1
    n_best: Width = 1

    def read(self) -> Table:
        names = {name for row in self.table if isinstance(row, dict) for name in row}
        _check_size(len(self.table), len(names))
        return _checked(read_table(self.table, self.title))


def parsed(content: bytes, kind: type[Body]) -> Body:
    """Numbers keep their spelling, as they do in files."""
    values = [value for _, value in json_values(_text(content), _REQUEST)]
    try:
        body = msgspec.convert(values[0] if len(values) == 1 else None, kind, strict=False)
        msgspec.json.encode(body)
    except (msgspec.ValidationError, UnicodeError, RecursionError) as error:
        raise DataError(f"{_REQUEST} is not as expected. {error}.") from None
    return body


def table_of(content: bytes) -> Table:
    """Of a CSV, TSV, JSON or Excel file."""
    if content.startswith(b"PK\3\4"):
        return _of_grid(workbook_in(BytesIO(content), _PASTED, _UNPACKED_BYTES, _STORED_CELLS))
    if _is_json(text := _text(content)):
        return _checked(read_table(table_in_json(text, _PASTED)))
    return _of_grid(grid_in(text, _PASTED))


def _of_grid(grid: Grid) -> Table:
    _check_size(len(grid.rows), max((len(row.cells) for row in grid.rows), default=0))
    return _checked(read_table(table_in(grid)))


def _checked(table: Table) -> Table:
    _check_size(1 + max(table.rows), max(cell.column for cell in table.cells))
    return table


def _check_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise DataError(f"The table has {rows * columns:,} cells. Give at most {MAX_CELLS:,}.")


def _is_json(text: str) -> bool:
    return text.lstrip().startswith(("[", "{"))


def _text(content: bytes) -> str:
    with suppress(UnicodeDecodeError):
        if b"\0" not in content:
            return content.decode("utf-8-sig")
    raise DataError("The text is not UTF-8. In Excel, save it as 'CSV UTF-8'.")
