"""How well a continuation serves a writer, and whether it has the facts (Li et al. 2021)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import ClassVar

import numpy as np

from verbalize.methods.alignment import Aligned, aligned
from verbalize.metrics.metric import MeanMetric, Metric, Rows, Totals, UnavailableError
from verbalize.metrics.tokens import lower_13a_tokens
from verbalize.records.examples import Example


@dataclass(frozen=True)
class FactCoverage(Metric):
    """The share of the reference's facts whose cell the output names too. Without facts it is 0.

    The paper counts the output's facts, and so can exceed 100.
    """

    label = "fact coverage"
    reads_as_written = True
    counts_factless: ClassVar[bool] = True

    def signature(self, examples: Sequence[Example]) -> str:
        return f"aligner:words|factless:{'zero' if self.counts_factless else 'left-out'}"

    def statistics(self, outputs: Sequence[str], examples: Sequence[Example]) -> Rows:
        return np.array(list(map(self._row, outputs, examples)), float)

    def reduce(self, totals: Totals) -> float:
        return float(100 * totals[0] / totals[1]) if totals[1] else 0.0

    def _row(self, output: str, example: Example) -> tuple[float, bool]:
        if not (table := example.table):
            raise UnavailableError("It needs tables. Give DATA that holds them.")
        named = aligned(table, output)
        due = [{f.keys: f for f in aligned(table, text)} for text in example.references]
        shares = [
            sum(any(_covers(each, fact) for each in named) for fact in own.values()) / len(own)
            for own in filter(None, due)
        ]
        return max(shares, default=0), bool(shares) or self.counts_factless


def _covers(named: Aligned, due: Aligned) -> bool:
    """`June 30` shares a cell with `June 5`, so the numbers must be there too."""
    numbers = {key for key in due.keys if key[0].isdigit()}
    return numbers <= set(named.keys) and not set(named.cells).isdisjoint(due.cells)


@dataclass(frozen=True)
class FactCoverageWithFacts(FactCoverage):
    label, counts_factless = "fact coverage with facts", False


@dataclass(frozen=True)
class _ByWords(MeanMetric):
    """Of several references, the best counts."""

    def signature(self, examples: Sequence[Example]) -> str:
        return "case:lower|tok:13a"

    def values(self, outputs: Sequence[str], examples: Sequence[Example]) -> list[float]:
        return [
            max(self._value(lower_13a_tokens(output), lower_13a_tokens(r)) for r in each.references)
            for output, each in zip(outputs, examples, strict=True)
        ]

    def _value(self, words: Sequence[str], reference: Sequence[str]) -> float:
        raise NotImplementedError


@dataclass(frozen=True)
class ExactMatch(_ByWords):
    label = "EM"
    words: ClassVar[int | None] = None
    """How many at the beginning must be the same. None is all."""

    def _value(self, words: Sequence[str], reference: Sequence[str]) -> float:
        return 100 * (words[: self.words] == reference[: self.words])


@dataclass(frozen=True)
class SameOutput(MeanMetric):
    """To the letter. Its reference is what the same system wrote for another wording."""

    label = "same output"
    reads_as_written = True

    def signature(self, examples: Sequence[Example]) -> str:
        return "case:mixed"

    def values(self, outputs: Sequence[str], examples: Sequence[Example]) -> list[float]:
        return [100 * (o in each.references) for o, each in zip(outputs, examples, strict=True)]


@dataclass(frozen=True)
class ExactMatch1(ExactMatch):
    label, words = "EM@1", 1


@dataclass(frozen=True)
class ExactMatch2(ExactMatch):
    label, words = "EM@2", 2


@dataclass(frozen=True)
class ExactMatch3(ExactMatch):
    label, words = "EM@3", 3


@dataclass(frozen=True)
class CharactersSaved(_ByWords):
    """The letters of the words that the reference has anywhere, repeats included."""

    label = "characters saved"

    def _value(self, words: Sequence[str], reference: Sequence[str]) -> float:
        return sum(len(word) for word in words if word in reference)


@dataclass(frozen=True)
class LeadingCharactersSaved(_ByWords):
    """Those up to the first wrong word, which is all that a writer could accept."""

    label = "leading characters saved"

    def _value(self, words: Sequence[str], reference: Sequence[str]) -> float:
        pairs = takewhile(lambda pair: pair[0] == pair[1], zip(words, reference, strict=False))
        return sum(len(word) for word, _ in pairs)
