"""The one view of the data: graphs, rows and texts are all lists of facts."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from verbalize.records.tables import Cell, Table


class Fact(NamedTuple):
    """A triple. A row's cell has no subject, and a source text has only a value."""

    subject: str
    attribute: str
    value: str


@dataclass(frozen=True)
class Example:
    """One input with all its reference texts."""

    facts: tuple[Fact, ...]
    references: tuple[str, ...] = ()
    origin: str = "an example"
    """Where the user finds it, for messages: `cafes.csv, row 7`."""
    tags: Mapping[str, str] = field(default_factory=dict)
    """What scores can be broken down by. A model never sees tags."""
    background: tuple[Fact, ...] = ()
    """What a text may draw on but need not tell, such as the rest of a table."""
    table: Table | None = None
    prefix: str = ""
    """What is written already. Every reference begins with it."""

    @property
    def identity(self) -> object:
        """Examples that have the same one belong in the same split."""
        return self.table.cells if self.table else frozenset(self.facts)

    @property
    def has_input(self) -> bool:
        return bool(self.facts or self.table)


def table_example(
    table: Table,
    references: Iterable[str] = (),
    origin: str = "the table",
    prefix: str = "",
    tags: Mapping[str, str] | None = None,
) -> Example:
    """A sentence may tell any part of a whole table, so all of it is background."""
    return Example((), tuple(references), origin, tags or {}, _facts_of(table), table, prefix)


@lru_cache(maxsize=2**14)
def fact_of(cell: Cell) -> Fact:
    return Fact("", "header" if cell.is_header else cell.header or "cell", cell.value)


@lru_cache(maxsize=2**10)
def _facts_of(table: Table) -> tuple[Fact, ...]:
    return tuple(map(fact_of, table.titles + table.cells))


def fingerprint(examples: Iterable[Example]) -> str:
    """A digest of the inputs and references, whatever file they came from."""
    digest = hashlib.sha256()
    for example in examples:
        digest.update(json.dumps([example.facts, example.references]).encode())
        digest.update(f"{example.table.digest if example.table else ''}{example.prefix}".encode())
    return digest.hexdigest()[:16]


@lru_cache(maxsize=4096)
def in_words(name: str) -> str:
    """Spells an identifier as the words that a pre-trained model knows.

    >>> in_words("cityServed"), in_words("ICAO_code")
    ('city served', 'ICAO code')
    """
    spaced = re.sub(r"(?<=[a-z0-9])[A-Z](?=[a-z])", lambda hump: f" {hump[0].lower()}", name)
    return " ".join(spaced.replace("_", " ").split()) or name
