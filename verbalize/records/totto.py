"""Tables with highlighted cells: ToTTo (Parikh et al. 2020) and FeTaQA (Nan et al. 2022)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from verbalize.errors import DataError
from verbalize.records.examples import Example, Fact, fact_of
from verbalize.records.tables import Cell, StoredCell, Table, on_grid

Stored = list[list[StoredCell]]


def highlighted_example(value: Any, origin: str) -> Example | None:
    """If it is a record of either data set. The table's other cells are background."""
    keys = value.keys() if isinstance(value, Mapping) else set()
    if {"table", "highlighted_cells"} <= keys:
        with in_format("ToTTo", origin):
            sentences = [each["final_sentence"] for each in value.get("sentence_annotations", ())]
            stored, chosen = stored_rows(value["table"]), value["highlighted_cells"]
            return _example(value, stored, chosen, sentences, origin)
    if {"table_array", "highlighted_cell_ids"} <= keys:
        with in_format("FeTaQA", origin):
            rows = enumerate(value["table_array"])
            stored = [[StoredCell(cell, not n) for cell in row] for n, row in rows]
            chosen, answer = value["highlighted_cell_ids"], value.get("answer", "")
            return _example(value, stored, chosen, [answer], origin)
    return None


def stored_rows(rows: Iterable[Iterable[Mapping[str, Any]]]) -> Stored:
    def stored(cell: Mapping[str, Any]) -> StoredCell:
        spans = (int(cell.get(name, 1)) for name in ("column_span", "row_span"))
        return StoredCell(cell["value"], bool(cell["is_header"]), *spans)

    return [list(map(stored, row)) for row in rows]


@contextmanager
def in_format(name: str, origin: str) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise DataError(f"{origin}: not in the format of {name} ({error!r:.80}).") from None


def _example(
    record: Mapping[str, Any],
    stored: Stored,
    highlighted: Iterable[Sequence[Any]],
    sentences: Iterable[str],
    origin: str,
) -> Example:
    page, section, text = (
        Fact("", name, record.get(f"table_{name.replace(' ', '_')}", "").strip())
        for name in ("page title", "section title", "section text")
    )
    grid, cells = list(on_grid(stored)), dict[tuple[int, int], Cell]()
    for place, cell in grid:
        cells.setdefault(place, cell)
    chosen = [(int(row), int(index)) for row, index in highlighted]
    facts = page, section, *(fact_of(cells[place]) for place in chosen)
    rest = text, *(fact_of(cell) for place, cell in cells.items() if place not in chosen)
    subset = {True: "overlap", False: "non-overlap"}.get(record.get("overlap_subset", ""))
    return Example(
        tuple(fact for fact in facts if fact.value),
        tuple(filter(None, map(str.strip, sentences))),
        origin,
        {"subset": subset} if subset else {},
        tuple(fact for fact in rest if fact.value),
        Table.of_cells((cell for _, cell in grid), page.value, section.value),
    )
