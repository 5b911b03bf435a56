"""The endless sequence of training steps, which can be entered at any point."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from verbalize.methods.batches import Row, pack
from verbalize.methods.features import Features, Featurizer
from verbalize.methods.gaps.masking import WordMasking
from verbalize.methods.pairs import Chance, Pair, Variation
from verbalize.training.recipe import Recipe
from verbalize.training.row_shape import RowShape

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
    shape: RowShape
    following: Cursor

    @property
    def examples(self) -> int:
        return sum(map(len, self.rows))


class Epoch(NamedTuple):
    number: int
    pairs: Sequence[Pair]
    plain: list[Features]
    shape: RowShape


class Stream:
    """What a step holds depends on the seed and the cursor, and not on the machine."""

    def __init__(
        self,
        pairs_in: Callable[[int], Sequence[Pair]],
        featurizer: Featurizer,
        variations: Sequence[Variation],
        recipe: Recipe,
    ) -> None:
        """`pairs_in` gives an epoch's pairs. Those of a file are the same in every epoch."""
        pairs = pairs_in(0)
        plain = list(map(featurizer, pairs))
        self.first = Epoch(0, pairs, plain, RowShape.fitting(plain))
        self.shape, self.epoch_size = self.first.shape, len(pairs)
        self._pairs_in, self._featurizer = pairs_in, featurizer
        self._unlimited = featurizer.unlimited()
        self.masked = WordMasking(featurizer.vocabulary, recipe.masked_words)
        self._variations, self._seed = variations, recipe.seed
        self._batch_size, self._batch_tokens = recipe.batch_size, recipe.batch_tokens

    @cached_property
    def step_rows(self) -> int:
        """About how many rows a step has."""
        sample = self.first.plain[:: math.ceil(self.epoch_size / _WINDOW_PAIRS)]
        rows_per_pair = len(pack(sample, self.shape)) / len(sample)
        rows = math.ceil(1.1 * rows_per_pair * min(self._batch_size or math.inf, self.epoch_size))
        tokens = self._batch_tokens
        most = tokens // max(self.shape) if tokens else STEP_TOKENS // sum(self.shape)
        return rows if self._batch_size else min(rows, max(1, most))

    def varied(self, epoch: Epoch, item: int) -> Features:
        """A pair as the model sees it. A variation that would outgrow the row is left out."""
        pair, features = epoch.pairs[item], epoch.plain[item]
        chance = Chance(self._seed, "train", item, epoch.number)
        for variation in self._variations:
            candidate = variation(pair, chance)
            if candidate != pair and epoch.shape.holds(encoded := self._unlimited(candidate)):
                pair, features = candidate, encoded
        return self.masked(features, chance)

    def steps(self, start: Cursor) -> Iterator[Step]:
        for number in itertools.count(start.epoch):
            yield from self._steps_of(self._epoch(number), max(start, Cursor(number)))

    def _epoch(self, number: int) -> Epoch:
        if number == 0 or (pairs := self._pairs_in(number)) is self.first.pairs:
            return self.first._replace(number=number)
        plain = list(map(self._featurizer, pairs))
        return Epoch(number, pairs, plain, self.shape.widened(plain))

    def _steps_of(self, epoch: Epoch, start: Cursor) -> Iterator[Step]:
        def shuffled(count: int, purpose: str, item: int) -> np.ndarray:
            chance = Chance(self._seed, "train", item, epoch.number)
            return chance.each_epoch(purpose).permutation(count)

        order, size = shuffled(len(epoch.pairs), "pairs", 0), self._batch_size or _WINDOW_PAIRS
        windows = math.ceil(len(order) / size)
        for window in range(start.window, windows):
            items = order[window * size : (window + 1) * size].tolist()
            rows = pack([self.varied(epoch, item) for item in items], epoch.shape)
            count = 1 if self._batch_size else math.ceil(len(rows) / self.step_rows)
            groups = np.array_split(shuffled(len(rows), "rows", window), count)
            cursors = [Cursor(epoch.number, window, step) for step in range(count)]
            is_last = window + 1 == windows
            cursors.append(
                Cursor(epoch.number + 1) if is_last else Cursor(epoch.number, window + 1)
            )
            for group, (own, following) in zip(groups, itertools.pairwise(cursors), strict=True):
                if own >= start:
                    yield Step([rows[place] for place in group], epoch.shape, following)
