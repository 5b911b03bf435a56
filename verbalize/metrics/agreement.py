"""How far two ways of scoring the same pairs agree. What is undefined is NaN."""

import math
from collections.abc import Callable, Hashable, Sequence

import numpy as np
from jaxtyping import Float
from scipy import stats

from verbalize.metrics.resampling import Interval, interval

Values = Float[np.ndarray, " N"]
Statistic = Callable[[Values, Values], float]


def min_max(values: Values) -> Values:
    """
    >>> min_max(np.array([5, 4, 2, 1])).tolist(), min_max(np.array([3, 3])).tolist()
    ([1.0, 0.75, 0.25, 0.0], [0.0, 0.0])
    """
    normalized: Values = (values - values.min()) / (np.ptp(values) or 1)
    return normalized


def pearson(x: Values, y: Values) -> float:
    return float(np.corrcoef(x, y)[0, 1]) if _vary(x, y) else math.nan


def spearman(x: Values, y: Values) -> float:
    return pearson(stats.rankdata(x), stats.rankdata(y))


def kendall(x: Values, y: Values) -> float:
    """Tau-b, which allows for ties."""
    return float(stats.kendalltau(x, y).statistic) if _vary(x, y) else math.nan


def weighted_kappa(x: Values, y: Values) -> float:
    """Cohen's, with quadratic weights."""
    by_chance = x.var() + y.var() + (x.mean() - y.mean()) ** 2
    return float(1 - np.mean((x - y) ** 2) / by_chance) if by_chance else math.nan


def auc(scores: Values, is_positive: Values) -> float:
    """How often a positive scores above a negative, a tie counting half."""
    positives = int(is_positive.sum())
    if not (pairs := positives * (len(scores) - positives)):
        return math.nan
    return float((stats.rankdata(scores) @ is_positive - positives * (positives + 1) / 2) / pairs)


def estimated(
    statistic: Statistic, x: Values, y: Values, groups: Sequence[Hashable], resamples: int = 1000
) -> tuple[float, Interval]:
    """With a 95% interval. The pairs of a group, such as a premise, are resampled together."""
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    if not numbers or math.isnan(value := statistic(x, y)):
        return math.nan, (math.nan, math.nan)
    group_of, count = np.array([numbers[group] for group in groups]), len(numbers)
    rng, samples = np.random.default_rng(0), np.empty(resamples)
    for sample in range(resamples):
        times = np.bincount(rng.integers(count, size=count), minlength=count)[group_of]
        samples[sample] = statistic(x.repeat(times), y.repeat(times))
    return value, interval(samples[~np.isnan(samples)])


def _vary(*columns: Values) -> bool:
    return all(np.ptp(column) > 0 for column in columns)
