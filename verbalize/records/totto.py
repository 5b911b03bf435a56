"""ToTTo's JSON lines (Parikh et al. 2020): a table, its highlighted cells, and sentences."""

from collections.abc import Mapping, Sequence
from typing import Any

from verbalize.errors import DataError
from verbalize.records.examples import Example, Fact

_MAX_SPAN = 1000  # HTML's own limit.


def is_totto(value: Any) -> bool:
    return isinstance(value, Mapping) and {"table", "highlighted_cells"} <= value.keys()


def totto_example(record: Mapping[str, Any], origin: str) -> Example:
    """The facts are the titles and the highlighted cells. The rest of the table is background."""
    try:
        cells = _cells(record["table"])
        chosen = [(int(row), int(column)) for row, column in record["highlighted_cells"]]
        page, section, text = (
            Fact("", name, record.get(f"table_{name.replace(' ', '_')}", "").strip())
            for name in ("page title", "section title", "section text")
        )
        facts = page, section, *(cells[place] for place in chosen)
        background = text, *(fact for place, fact in cells.items() if place not in chosen)
        sentences = [each["final_sentence"] for each in record.get("sentence_annotations", ())]
        references = tuple(filter(None, map(str.strip, sentences)))
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise DataError(f"{origin}: not a table in ToTTo's format ({error!r:.80}).") from None
    subset = {True: "overlap", False: "non-overlap"}.get(record.get("overlap_subset", ""))
    facts, background = (tuple(f for f in part if f.value) for part in (facts, background))
    return Example(facts, references, origin, {"subset": subset} if subset else {}, background)


def _cells(table: Sequence[Sequence[Mapping[str, Any]]]) -> dict[tuple[int, int], Fact]:
    """By row and place in the row. A cell's attribute is the topmost header of its column."""
    cells, headers = {}, dict[int, str]()
    hanging: list[tuple[range, int]] = []  # The columns of a tall cell, and the row after it.
    for row, stored in enumerate(table):
        hanging, column = [(span, end) for span, end in hanging if end > row], 0
        is_header_row = all(cell["is_header"] for cell in stored)
        for place, cell in enumerate(stored):
            while taken := next((span for span, _ in hanging if column in span), None):
                column = taken.stop
            span = range(column, column + min(max(int(cell["column_span"]), 1), _MAX_SPAN))
            value, is_header = cell["value"].strip(), cell["is_header"]
            attribute = "header" if is_header else headers.get(column) or "cell"
            cells[row, place] = Fact("", attribute, value)
            for each in span if is_header_row else ():
                headers.setdefault(each, value)
            if int(cell["row_span"]) > 1:
                hanging.append((span, row + int(cell["row_span"])))
            column = span.stop
    return cells
