"""Records: named values from a file or from Python, before their columns have roles."""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple

from verbalize.errors import DataError
from verbalize.records.examples import Fact, in_words

TRIPLES_COLUMN = "triples"
TRIPLE_PARTS = (("subject", "predicate", "object"), ("subject", "property", "object"))
USUAL_TARGETS = (
    *("text", "texts", "target", "targets", "reference", "references", "ref", "refs"),
    *("sentence", "sentences", "output"),
)
SLOT_COLUMNS = "mr", "meaning representation"
MAX_NESTING, MAX_CELL_CHARACTERS = 8, 2**24

_SLOT = re.compile(r"\s*+([^\[\],]++)\[([^\[\]]*)\]\s*(?:,|$)")


class Record(NamedTuple):
    origin: str
    cells: list[tuple[str, Any]]
    has_semicolons: bool = False
    """Between its cells, as spreadsheets write where the comma is the decimal mark."""


def column_key(name: str) -> str:
    """`eatType`, `Eat Type` and `EAT_TYPE` are one column."""
    return in_words(name).lower()


def record_of(value: Any, origin: str) -> Record:
    """A nested object's members become columns: `address city`."""
    if isinstance(value, str):
        return Record(origin, [("", value)])
    if not isinstance(value, Mapping):
        raise DataError(f"{origin}: a record is an object with named values, not {value!r:.60}.")
    return Record(origin, list(_flatten(value, origin, ())))


def _flatten(
    members: Mapping[Any, Any], origin: str, parents: tuple[str, ...]
) -> Iterator[tuple[str, Any]]:
    if len(parents) > MAX_NESTING:
        raise DataError(f"{origin}: objects are nested more than {MAX_NESTING} deep.")
    for name, value in members.items():
        path = (*parents, _text(str(name), origin))
        if isinstance(value, Mapping):
            yield from _flatten(value, origin, path)
        else:
            yield " ".join(path), list(value) if getattr(value, "ndim", 0) else value


def listed_in(cell: Any) -> Any:
    """The list that a cell spells, as pandas writes lists into a CSV file; or else the cell."""
    if isinstance(cell, str) and cell.startswith(("['", '["', "[[", "[(")):
        for parse in json.loads, ast.literal_eval:
            with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                return parse(cell)
    return cell


def texts_in(cell: Any, origin: str) -> list[str]:
    """The cell's value, or each of its values, without the blank ones."""
    values = cell if isinstance(cell, list | tuple) else [cell]
    return [text for value in values if (text := _text(value, origin))]


def slots_in(cell: Any) -> list[Fact]:
    """The facts of a meaning representation in E2E's notation, or none if it is something else.

    >>> [tuple(fact) for fact in slots_in("name[Aromi], eatType[pub]")]
    [('', 'name', 'Aromi'), ('', 'eat type', 'pub')]
    """
    facts, place = [], 0
    while isinstance(cell, str) and place < len(cell):
        if not (slot := _SLOT.match(cell, place)):
            return []
        facts.append(Fact("", column_key(slot[1]), slot[2].strip()))
        place = slot.end()
    return [fact for fact in facts if fact.value]


def triples_in(cell: Any, origin: str) -> list[Fact]:
    """Triples given as lists, as objects, or as `subject | predicate | object` lines."""
    cell = listed_in(cell)
    listed = cell if isinstance(cell, list | tuple) else _text(cell, origin).split("\n")
    return [triple_of(each, origin) for each in listed if each]


def triple_of(triple: Any, origin: str) -> Fact:
    parts = triple
    if isinstance(triple, str):
        parts = triple.split(" | " if triple.count(" | ") >= 2 else "|")
    elif isinstance(triple, Mapping):
        named = {column_key(str(name)): part for name, part in triple.items()}
        parts = next(([named[n] for n in ns] for ns in TRIPLE_PARTS if set(ns) == set(named)), [])
    texts = [_text(part, origin) for part in parts] if isinstance(parts, list | tuple) else []
    if len(texts) != 3 or not all(texts):
        raise DataError(
            f"{origin}: {triple!r:.80} is not a triple. Write [subject, predicate, object] or "
            "'subject | predicate | object', with no part blank."
        )
    return Fact(texts[0], in_words(texts[1]), texts[2])


def _text(value: Any, origin: str) -> str:
    if value is None or (isinstance(value, Real) and value != value):
        return ""
    if isinstance(value, list | tuple | Mapping):
        raise DataError(
            f"{origin}: a list holds lists or objects. Give each value its own key, or, if they "
            f"are triples, name the list '{TRIPLES_COLUMN}'. If they are records, save it alone."
        )
    text = str(value).lower() if isinstance(value, bool) else str(value).strip()
    if len(text) > MAX_CELL_CHARACTERS:
        raise DataError(f"{origin}: a value has over {MAX_CELL_CHARACTERS:,} characters. Split it.")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise DataError(f"{origin}: {text!a:.60} holds half of a surrogate pair.") from None
    return text
