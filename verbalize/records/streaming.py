"""The inputs of DATA in chunks, so that a large file is never held whole."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from verbalize.errors import DataError
from verbalize.records.columns import Columns, Roles
from verbalize.records.entailment import HYPOTHESIS, role_of
from verbalize.records.examples import Example
from verbalize.records.files import format_of, on_disk, standard_input
from verbalize.records.formats import STREAMS
from verbalize.records.reading import Data, implied_columns, read
from verbalize.records.rows import Record
from verbalize.records.table_files import TableFiles

CHUNK_INPUTS = 2048
_SMALL_FILE_BYTES = 2**20


class Inputs(NamedTuple):
    total: int
    examples: Iterator[Example]

    def chunks(self) -> Iterator[list[Example]]:
        while chunk := list(islice(self.examples, CHUNK_INPUTS)):
            yield chunk


def stream(data: Data, columns: Columns, trained: Columns) -> Inputs:
    """The same as `read` gives. Rows that may belong together are held whole all the same."""
    if (path := _large_file(data)) and (inputs := _row_by_row(path, columns, trained)):
        return inputs
    examples = read(data, columns, trained=trained).examples
    return Inputs(len(examples), iter(examples))


def _large_file(data: Data) -> Path | None:
    if not isinstance(data, str | os.PathLike):
        return None
    path = (piped := standard_input(os.fspath(data))) or Path(data)
    if format_of(path) not in STREAMS or not (piped or path.is_file()):
        return None
    return path if on_disk(path).stat().st_size > _SMALL_FILE_BYTES else None


def _row_by_row(path: Path, asked: Columns, trained: Columns) -> Inputs | None:
    def items() -> Iterator[Record | Example]:
        return TableFiles().examples(STREAMS[format_of(path)](path), path.parent)

    def records() -> Iterator[Record]:
        return _only_records(items())

    try:
        first, _ = islice(items(), 2)
    except (DataError, ValueError):  # Such as JSON that has no record a line, which `read` takes.
        return None
    if not isinstance(first, Record) or HYPOTHESIS in (role_of(name) for name, _ in first.cells):
        return None
    roles = Roles(records, implied_columns(first, asked, trained), trained, str(path))
    if roles.columns.target or roles.parts:
        return None
    return Inputs(roles.count, map(roles.example, records()))


def _only_records(items: Iterable[Record | Example]) -> Iterator[Record]:
    for item in items:
        if isinstance(item, Example):
            raise DataError(f"{item.origin} is of another kind than the first record. Give one.")
        yield item
