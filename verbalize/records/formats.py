"""The readers of single files, by their endings."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from verbalize.records.delimited import (
    read_delimited,
    read_plain_text,
    stream_delimited,
    stream_plain_text,
)
from verbalize.records.examples import Example
from verbalize.records.grids import Grid
from verbalize.records.json_files import read_json, stream_json
from verbalize.records.rdf import FORMATS, read_rdf
from verbalize.records.rows import Record
from verbalize.records.webnlg import read_webnlg
from verbalize.records.workbooks import read_workbook

Reader = Callable[[Path], Sequence[Record | Example]]

GRIDS: dict[str, Callable[[Path], Grid]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".xlsx": read_workbook,
}
JSON = ".json", ".jsonl", ".ndjson"


def _records_of(grid: Callable[[Path], Grid]) -> Reader:
    return lambda path: grid(path).records()


READERS: dict[str, Reader] = {
    **{ending: _records_of(grid) for ending, grid in GRIDS.items()},
    ".txt": read_plain_text,
    **dict.fromkeys(JSON, read_json),
    ".xml": read_webnlg,
    **dict.fromkeys(FORMATS, read_rdf),
}
STREAMS: dict[str, Callable[[Path], Iterator[Record | Example]]] = {
    ".csv": stream_delimited,
    ".tsv": stream_delimited,
    ".txt": stream_plain_text,
    ".jsonl": stream_json,
    ".ndjson": stream_json,
}
"""Those that need not hold a file."""
