"""Intervals and paired tests for any metric, from its statistics per input.

Whole inputs are resampled and their statistics pooled again. The same seed gives the same draws
for every metric and system.
"""

from collections.abc import Callable, Iterator

import numpy as np
from jaxtyping import Float

from verbalize.metrics.metric import Metric, Rows

CONFIDENCE = 0.95
_CELLS_AT_ONCE = 2**22

Samples = Float[np.ndarray, " R"]
Interval = tuple[float, float]


def bootstrap(metric: Metric, rows: Rows, resamples: int, seed: int) -> Samples:
    """The scores of corpora drawn with replacement (Koehn 2004)."""
    rng, size = np.random.default_rng(seed), len(rows)

    def counts() -> np.ndarray:
        return np.bincount(rng.integers(size, size=size), minlength=size)

    return np.array([metric.reduce(total) for total in _totals(counts, rows, resamples)])


def interval(samples: Samples) -> Interval:
    low, high = np.quantile(samples, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(low), float(high)


def p_value(metric: Metric, first: Rows, second: Rows, resamples: int, seed: int) -> float:
    """Two-sided approximate randomisation (Riezler and Maxwell 2005).

    If the systems are alike, swapping their outputs at random makes as large a difference as often.
    """
    rng, (one, other) = np.random.default_rng(seed), (first.sum(0), second.sum(0))

    def gap(moved: np.ndarray) -> float:
        # Rounding must not leave a count a little below zero.
        totals = np.round(one + moved, 9), np.round(other - moved, 9)
        return abs(metric.reduce(totals[0]) - metric.reduce(totals[1]))

    observed = gap(np.zeros_like(one))
    swaps = _totals(lambda: rng.integers(2, size=len(first)), second - first, resamples)
    return (1 + sum(gap(moved) >= observed - 1e-9 for moved in swaps)) / (1 + resamples)


def _totals(weights: Callable[[], np.ndarray], rows: Rows, count: int) -> Iterator[np.ndarray]:
    at_once = max(1, _CELLS_AT_ONCE // len(rows))
    for start in range(0, count, at_once):
        yield from np.array([weights() for _ in range(min(at_once, count - start))], float) @ rows
