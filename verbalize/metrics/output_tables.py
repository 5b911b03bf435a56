"""Outputs in a CSV, TSV or Excel file, whose other columns may tell which input each row is for."""

import csv
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path

from verbalize.errors import DataError
from verbalize.metrics.premises import premise_of
from verbalize.records.examples import Example, Fact
from verbalize.records.files import format_of, read_text
from verbalize.records.formats import GRIDS
from verbalize.records.rows import SLOT_COLUMNS, column_key, slots_in

_OUTPUT_NAMES = "output", "sys out", "system output", "prediction", "hypothesis"


def output_name(names: Iterable[str], where: str, also: tuple[str, ...] = ()) -> str:
    """Of two candidates one may hold the references, which would score perfectly."""
    found = [name for name in names if column_key(name) in (*also, *_OUTPUT_NAMES)]
    if len(found) > 1:
        raise DataError(
            f"{where}: '{found[0]}' and '{found[1]}' could each hold the outputs. Keep one."
        )
    if not found:
        raise DataError(
            f"{where} needs a column of outputs: {', '.join((*also, *_OUTPUT_NAMES))}. Give "
            "OUTPUTS first, and then DATA."
        )
    return found[0]


def outputs_in_table(path: Path, examples: Sequence[Example]) -> list[str]:
    is_text = format_of(path) != ".xlsx"
    header, _, body = (read_text(path) if is_text else "").lstrip().partition("\n")
    if column_key(header.strip().strip('"')) in _OUTPUT_NAMES:
        # The only column, so a separator is text, and `""` is an empty output.
        return [row[0] for row in csv.reader(body.splitlines(True), delimiter="\0") if row]
    records = GRIDS[format_of(path)](path).records()
    rows = [{column_key(name): cell for name, cell in record.cells} for record in records]
    column = output_name(rows[0] if rows else (), str(path))
    texts = [row[column] for row in rows]
    if len(rows) != len(examples) or not all(example.facts for example in examples):
        return texts
    if not any(fact.attribute for example in examples for fact in example.facts):
        return _by_source(rows, column, list(map(premise_of, examples)))
    columns = {fact.attribute for example in examples for fact in example.facts if not fact.subject}
    named = [
        _facts(row, columns - {column}, each.origin)
        for row, each in zip(rows, records, strict=True)
    ]
    shared = columns & {fact.attribute for facts in named for fact in facts}
    given, wanted = (
        [tuple(fact for fact in facts if fact.attribute in shared) for facts in side]
        for side in (named, (example.facts for example in examples))
    )
    if list(map(frozenset, given)) == list(map(frozenset, wanted)):
        return texts
    key: Callable[[tuple[Fact, ...]], Hashable] = tuple if set(given) == set(wanted) else frozenset
    by_input = dict(zip(map(key, given), texts, strict=True))
    for example, facts in zip(examples, wanted, strict=True):
        if key(facts) not in by_input:
            raise DataError(f"{path} has no output for the input at {example.origin}.")
    if len(set(map(key, wanted))) < len(wanted):
        raise DataError(
            f"The rows of {path} are in another order than the inputs, and its columns do not tell "
            "all inputs apart. Put them in the same order."
        )
    return [by_input[key(facts)] for facts in wanted]


def _by_source(rows: Sequence[Mapping[str, str]], column: str, sources: list[str]) -> list[str]:
    """In the order of the source texts, if a column has them."""
    for name in rows[0].keys() - {column}:
        if sorted(row.get(name, "") for row in rows) == sorted(sources):
            by_source = {source: deque[str]() for source in sources}
            for row in rows:
                by_source[row[name]].append(row[column])
            return [by_source[source].popleft() for source in sources]
    return [row[column] for row in rows]


def _facts(row: Mapping[str, str], columns: set[str], origin: str) -> list[Fact]:
    facts = [Fact("", name, cell) for name, cell in row.items() if name in columns and cell]
    for name in row.keys() & set(SLOT_COLUMNS) - columns:
        if not slots_in(row[name]):
            raise DataError(f"{origin}: '{row[name]:.60}' is not of the form name[value], ….")
    return facts + [f for name in (*SLOT_COLUMNS, "src") for f in slots_in(row.get(name))]
