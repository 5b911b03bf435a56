"""The unit of training, and the randomness with which a method may vary it."""

import zlib
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from verbalize.records.examples import Example, Fact
from verbalize.records.tables import Table


class Pair(NamedTuple):
    """An input with one of its references."""

    facts: tuple[Fact, ...]
    text: str
    origin: str
    table: Table | None = None
    prefix: str = ""


class Chance(NamedTuple):
    """Names one pair in one epoch, so that a resumed run draws what an unbroken one does."""

    seed: int
    split: str
    item: int
    epoch: int = 0

    def once(self, purpose: str) -> np.random.Generator:
        """The same numbers in every epoch."""
        return self._replace(epoch=0).each_epoch(purpose)

    def each_epoch(self, purpose: str) -> np.random.Generator:
        label = zlib.crc32(f"{self.split}/{purpose}".encode())
        return np.random.default_rng([self.seed, label, self.item, self.epoch])


Variation = Callable[[Pair, Chance], Pair]


def pair_of(example: Example, text: str = "") -> Pair:
    return Pair(example.facts, text, example.origin, example.table, example.prefix)


def pairs_of(examples: Iterable[Example]) -> list[Pair]:
    return [pair_of(each, text) for each in examples for text in each.references]
