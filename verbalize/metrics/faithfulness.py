"""The rates of the faults that the checks find."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verbalize.checks.checker import Checker, Findings
from verbalize.metrics.metric import Metric, Rows, Totals, UnavailableError
from verbalize.records.examples import Example


@dataclass(frozen=True)
class _FaultRate(Metric):
    """The checker is fitted to the references, so a custom of theirs is no fault."""

    lower_is_better, reads_as_written = True, True

    @abstractmethod
    def _count(self, found: Findings) -> tuple[int, int]:
        """The faults, and out of how many."""

    def signature(self, examples: Sequence[Example]) -> str:
        return "checker:rules|fitted:references"

    def statistics(self, outputs: Sequence[str], examples: Sequence[Example]) -> Rows:
        if not all(example.has_input for example in examples):
            raise UnavailableError("It needs the inputs. Give DATA that holds them.")
        findings = map(Checker.fit(examples).check, examples, outputs)
        return np.array(list(map(self._count, findings)), float)

    def reduce(self, totals: Totals) -> float:
        return float(100 * totals[0] / totals[1]) if totals[1] else 0.0


@dataclass(frozen=True)
class Unsupported(_FaultRate):
    """The texts with a name or number that their input lacks."""

    label = "unsupported %"

    def _count(self, found: Findings) -> tuple[int, int]:
        return bool(found.unsupported), 1


@dataclass(frozen=True)
class UnsupportedNumbers(_FaultRate):
    label = "wrong number %"

    def _count(self, found: Findings) -> tuple[int, int]:
        return any(claim.is_number for claim in found.unsupported), 1


@dataclass(frozen=True)
class Missing(_FaultRate):
    """The subjects and values that their text does not mention."""

    label = "missing %"

    def _count(self, found: Findings) -> tuple[int, int]:
        return len(found.missing), found.due
