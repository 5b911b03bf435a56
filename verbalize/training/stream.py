"""The endless sequence of training steps, which can be entered at any point."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from verbalize.methods.features import Features, Featurizer
from verbalize.methods.pairs import Chance, Pair, Variation
from verbalize.training.packing import Row, RowShape, pack

STEP_TOKENS = 2800
"""Without a batch size, a step takes this many tokens: about 32 short examples."""
_WINDOW_PAIRS = 2048


class Cursor(NamedTuple):
    """A window is a run of shuffled pairs that are packed together."""

    epoch: int = 0
    window: int = 0
    step: int = 0


class Step(NamedTuple):
    rows: list[Row]
    following: Cursor

    @property
    def examples(self) -> int:
        return sum(map(len, self.rows))


class Stream:
    """What a step holds depends on the seed and the cursor, and not on the machine."""

    def __init__(
        self,
        pairs: Sequence[Pair],
        featurizer: Featurizer,
        variations: Sequence[Variation],
        batch_size: int | None,
        seed: int,
    ) -> None:
        self.pairs = pairs
        self.plain = [featurizer(pair) for pair in pairs]
        self.shape = RowShape.fitting(self.plain)
        self._unlimited = featurizer.unlimited()
        self._variations, self._batch_size, self._seed = variations, batch_size, seed

    @cached_property
    def step_rows(self) -> int:
        """About how many rows a step has."""
        sample = self.plain[:: math.ceil(len(self.plain) / _WINDOW_PAIRS)]
        rows_per_pair = len(pack(sample, self.shape)) / len(sample)
        rows = math.ceil(1.1 * rows_per_pair * min(self._batch_size or math.inf, len(self.pairs)))
        return rows if self._batch_size else min(rows, max(1, STEP_TOKENS // sum(self.shape)))

    def varied(self, item: int, epoch: int) -> Features:
        """A pair as the model sees it. A variation that would outgrow the row is left out."""
        pair, features = self.pairs[item], self.plain[item]
        for variation in self._variations:
            candidate = variation(pair, Chance(self._seed, "train", item, epoch))
            if candidate != pair and self.shape.holds(encoded := self._unlimited(candidate)):
                pair, features = candidate, encoded
        return features

    def steps(self, start: Cursor) -> Iterator[Step]:
        epoch, first_window, first_step = start
        size, step_rows = self._batch_size or _WINDOW_PAIRS, self.step_rows
        while True:
            order = (
                Chance(self._seed, "train", 0, epoch)
                .each_epoch("pairs")
                .permutation(len(self.pairs))
            )
            windows = math.ceil(len(order) / size)
            for window in range(first_window, windows):
                items = order[window * size : (window + 1) * size].tolist()
                rows = pack([self.varied(item, epoch) for item in items], self.shape)
                places = (
                    Chance(self._seed, "train", window, epoch)
                    .each_epoch("rows")
                    .permutation(len(rows))
                )
                groups = np.array_split(
                    places, 1 if self._batch_size else math.ceil(len(rows) / step_rows)
                )
                cursors = [Cursor(epoch, window, step) for step in range(1, len(groups))]
                cursors.append(
                    Cursor(epoch, window + 1) if window + 1 < windows else Cursor(epoch + 1)
                )
                for group, following in list(zip(groups, cursors, strict=True))[first_step:]:
                    yield Step([rows[place] for place in group], following)
                first_step = 0
            epoch, first_window = epoch + 1, 0
