"""The lengths of the rows into which a run packs its examples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from verbalize.methods.features import Features

_LEAST_ROW_TOKENS = 208
_ALIGNMENT, _WIDENING = 8, 64


class RowShape(NamedTuple):
    source_length: int
    target_length: int

    @classmethod
    def fitting(cls, features: Sequence[Features]) -> "RowShape":
        """A row that takes the longest example, with sides in the data's own proportion."""
        lengths = np.array([each.lengths for each in features])
        shares = lengths.sum(axis=0) / lengths.sum()
        longest = lengths.max(axis=0)
        # One long outlier on the short side must not stretch the long side without bound.
        tokens = max(_LEAST_ROW_TOKENS, min((longest / shares).max(), 1.5 * longest.sum()))
        sides = np.ceil(np.maximum(tokens * shares, longest) / _ALIGNMENT - 1e-9) * _ALIGNMENT
        return cls(*map(int, sides))

    def widened(self, features: Sequence[Features]) -> "RowShape":
        """In few and large steps, since each shape is compiled anew."""
        lacking = np.max([self, *(each.lengths for each in features)], axis=0) - self
        return RowShape(*map(int, self + _WIDENING * np.ceil(lacking / _WIDENING)))

    def holds(self, features: Features) -> bool:
        return all(length <= room for length, room in zip(features.lengths, self, strict=True))
