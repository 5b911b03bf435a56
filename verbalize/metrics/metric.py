"""What a metric is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from jaxtyping import Float

from verbalize.errors import VerbalizeError
from verbalize.records.examples import Example

Rows = Float[np.ndarray, "N F"]
Totals = Float[np.ndarray, " F"]


class UnavailableError(VerbalizeError):
    """This metric cannot be computed here. The others still can."""


@dataclass(frozen=True)
class Metric(ABC):
    """A score is a function of the sum of one row of statistics per input.

    Subsets, intervals and paired tests then come from the same rows for every metric. The fields of
    a metric are its options.
    """

    label: ClassVar[str]
    lower_is_better: ClassVar[bool] = False
    decimals: ClassVar[int] = 2
    weighs_by_corpus: ClassVar[bool] = False
    """Whether a row depends on the other inputs' references, so that a subset needs its own."""
    reads_as_written: ClassVar[bool] = False
    """Whether it sees the texts as they are, whatever the protocol."""

    def check(self) -> None:  # noqa: B027
        """Raises `UnavailableError` if something that it needs is absent."""

    @abstractmethod
    def signature(self, examples: Sequence[Example]) -> str:
        """All that moves the number, apart from the protocol: variant, tokens, casing, model."""

    @abstractmethod
    def statistics(self, outputs: Sequence[str], examples: Sequence[Example]) -> Rows: ...

    def statistics_of_all(
        self, systems: Sequence[Sequence[str]], examples: Sequence[Example]
    ) -> list[Rows]:
        return [self.statistics(outputs, examples) for outputs in systems]

    @abstractmethod
    def reduce(self, totals: Totals) -> float: ...


@dataclass(frozen=True)
class MeanMetric(Metric):
    """The mean of one value per input."""

    @abstractmethod
    def values(
        self, outputs: Sequence[str], examples: Sequence[Example]
    ) -> Sequence[float] | Float[np.ndarray, " N"]: ...

    def statistics(self, outputs: Sequence[str], examples: Sequence[Example]) -> Rows:
        return np.column_stack([self.values(outputs, examples), np.ones(len(outputs))])

    def reduce(self, totals: Totals) -> float:
        return float(totals[0] / totals[1])


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Zero where the denominator is."""
    return np.divide(numerator, denominator, np.zeros(np.shape(numerator)), where=denominator != 0)
