"""The one view of the data: graphs, rows and texts are all lists of facts."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple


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


def fingerprint(examples: Iterable[Example]) -> str:
    """A digest of the facts and references, whatever file they came from."""
    digest = hashlib.sha256()
    for example in examples:
        digest.update(json.dumps([example.facts, example.references]).encode())
    return digest.hexdigest()[:16]


@lru_cache(maxsize=4096)
def in_words(name: str) -> str:
    """Spells an identifier as the words that a pre-trained model knows.

    >>> in_words("cityServed"), in_words("ICAO_code")
    ('city served', 'ICAO code')
    """
    spaced = re.sub(r"(?<=[a-z0-9])[A-Z](?=[a-z])", lambda hump: f" {hump[0].lower()}", name)
    return " ".join(spaced.replace("_", " ").split()) or name
