"""TWT's own format (Li et al. 2021): sentences with their prefixes, and a folder of tables."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

from verbalize.errors import DataError
from verbalize.records.examples import Example, table_example
from verbalize.records.tables import HEADER_ROW, Cell, Table, on_grid
from verbalize.records.totto import in_format, stored_rows

TABLES_FOLDER = "tables"


def is_twt_record(cells: Mapping[str, Any]) -> bool:
    return {"table id", "output sentence", "prefixes"} <= cells.keys()


def is_twt_table(value: Any) -> bool:
    return isinstance(value, Mapping) and {"meta", "data"} <= value.keys()


def twt_files(files: Iterable[Path]) -> list[Path]:
    """Without the tables, and with one kind of cut in a split: random to train, else by rule."""
    files = list(files)
    stores = {file.parent / TABLES_FOLDER for file in files if file.suffix == ".jsonl"}
    kept = {file for file in files if not (file.parent in stores and file.stem.isdigit())}
    for file in files:
        by_rule = file.with_name(file.name.replace("_random_", "_"))
        if by_rule != file and by_rule in kept and (file.parent / TABLES_FOLDER).is_dir():
            kept.discard(by_rule if file.stem.endswith("train") else file)
    return sorted(kept)


def twt_table(value: Mapping[str, Any], origin: str) -> Table:
    with in_format("TWT", origin):
        meta, cells = value["meta"], (cell for _, cell in on_grid(stored_rows(value["data"])))
        title = meta.get("page_title") or meta.get("caption") or ""
        return Table.of_cells(cells, title, meta.get("section_title") or "")


def twt_examples(
    cells: Mapping[str, Any], table_of: Callable[[str], Table], origin: str
) -> Iterator[Example]:
    """One for each prefix. Its `matched_facts` are not read, since we align anew."""
    with in_format("TWT", origin):
        table, sentence = (
            table_of(f"{TABLES_FOLDER}/{int(cells['table id'])}.json"),
            cells["output sentence"],
        )
        tags = {"source": str(cells["source"])} if cells.get("source") else {}
        for prefix in map(str.rstrip, cells["prefixes"]):
            if not sentence.startswith(prefix):
                raise DataError(f"{origin}: the sentence does not begin with '{prefix}'.")
            if rest := sentence.removeprefix(prefix):
                typed = sentence.removesuffix(rest.lstrip())
                yield table_example(table, [sentence], origin, typed, tags)


def stored_table(table: Table) -> dict[str, Any]:
    """Undoes `twt_table`. Every place of the grid has its own cell."""
    rows = {row: list(cells) for row, cells in groupby(table.cells, key=lambda cell: cell.row)}

    def stored(row: int) -> list[dict[str, Any]]:
        filled = {cell.column: cell for cell in rows.get(row, ())}
        blank = Cell(row, 0, "", is_header=row == HEADER_ROW)
        # A lone row header keeps a blank after it, or it would pass for a column's.
        last = max(filled, default=0) + (list(filled) == [1] and filled[1].is_header)
        line = (filled.get(column, blank) for column in range(1, last + 1))
        spans = {"column_span": 1, "row_span": 1}
        return [{"value": cell.value, "is_header": cell.is_header} | spans for cell in line]

    return {
        "meta": {"caption": "", "page_title": table.title, "section_title": table.section},
        "data": [stored(row) for row in range(first_row(table), max(rows) + 1)],
    }


def first_row(table: Table) -> int:
    return min(table.cells[0].row, HEADER_ROW + 1)
