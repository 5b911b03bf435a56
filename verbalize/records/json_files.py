"""JSON and JSON Lines. Numbers keep their spelling: `19.90` stays `19.90`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from verbalize.errors import DataError
from verbalize.records.dart import dart_example
from verbalize.records.examples import Example
from verbalize.records.files import read_text, stream_lines
from verbalize.records.rows import TRIPLES_COLUMN, Record, column_key, record_of
from verbalize.records.totto import highlighted_example

_SPACE = re.compile(r"\s*")


def read_json(path: Path) -> list[Record | Example]:
    return items_in_json(read_text(path), path)


def items_in_json(text: str, path: Path) -> list[Record | Example]:
    """Reads a list of records, an object whose only member is that list, or a record a line."""
    values = list(json_values(text, path))
    if len(values) == 1 and (listed := listed_records(values[0][1])) is not None:
        return [item_of(each, f"{path}, record {n}") for n, each in enumerate(listed, start=1)]
    if len(values) == 1 and is_by_column(values[0][1]):
        raise DataError(
            f"{path} seems to hold a whole table in one object. Save it as a list of records, as "
            "pandas' to_json(orient='records') does. If it is one record, put it in [ ]."
        )
    return [item_of(value, f"{path}, line {line}") for line, value in values]


def stream_json(path: Path) -> Iterator[Record | Example]:
    """A record a line, from a file of any size."""
    for number, text in enumerate(stream_lines(path), start=1):
        for _, value in json_values(text.rstrip(), path, number):
            yield item_of(value, f"{path}, line {number}")


def item_of(value: Any, origin: str) -> Record | Example:
    known = highlighted_example(value, origin) or dart_example(value, origin)
    return known or record_of(value, origin)


def json_values(text: str, path: Path, first_line: int = 1) -> Iterator[tuple[int, Any]]:
    """Every top-level value, with the line on which it starts."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = dict(pairs)
        if len(members) < len(pairs):
            raise DataError(f"{path}, line {line}: an object repeats a key. Use a list of values.")
        return members

    decoder = json.JSONDecoder(
        parse_int=str,
        parse_float=str,
        parse_constant=lambda name: None if name == "NaN" else name,
        object_pairs_hook=without_repeats,
    )
    line, start, end = first_line, 0, 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line += text.count("\n", start, space.end())
        start = space.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise DataError(
                f"{path}, line {first_line + error.lineno - 1}: not valid JSON. {error.msg}, in "
                f"the value that begins on line {line}."
            ) from None
        except RecursionError:
            raise DataError(f"{path}, line {line}: the JSON is nested too deeply.") from None
        yield line, value


def is_by_column(value: Any) -> bool:
    if not isinstance(value, dict) or {TRIPLES_COLUMN, "tripleset"} & {*map(column_key, value)}:
        return False
    members = list(value.values())
    if "table" in value or len(members) < 2:
        return False
    are_alike = all(isinstance(each, dict) and each.keys() == members[0].keys() for each in members)
    return are_alike or all(isinstance(each, list | dict) and len(each) > 1 for each in members)


def listed_records(value: Any) -> list[Any] | None:
    if isinstance(value, dict) and len(value) == 1:
        ((name, inner),) = value.items()
        wraps = isinstance(inner, list) and all(isinstance(each, dict) for each in inner)
        return inner if wraps and column_key(name) != TRIPLES_COLUMN else None
    return value if isinstance(value, list) else None
