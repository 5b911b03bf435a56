"""PARENT (Dhingra et al. 2019) with word overlap, as ToTTo's scorer computes it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Annotated, ClassVar, NamedTuple

from msgspec import Meta
from rapidfuzz.distance.LCSseq import similarity as lcs_length

from verbalize.methods.techniques import visible_in
from verbalize.metrics.metric import MeanMetric, UnavailableError
from verbalize.metrics.tokens import as_characters, lower_13a_tokens
from verbalize.records.examples import Example, Fact, fact_of
from verbalize.records.tables import HEADER_ROW

_ORDERS, _SMOOTHING = range(1, 5), 1e-5


class _Result(NamedTuple):
    precision: float
    recall: float
    f: float


@dataclass(frozen=True)
class Parent(MeanMetric):
    """An n-gram is right if a reference has it, or as far as its words are the facts'."""

    label = "PARENT"
    measure: ClassVar[str] = "f"
    table_weight: Annotated[float, Meta(ge=0, le=1)] | None = 0.5
    """Lambda. With None, it is the share of the facts that the reference leaves out."""

    def signature(self, examples: Sequence[Example]) -> str:
        weight = "adaptive" if self.table_weight is None else self.table_weight
        return f"variant:totto|measure:{self.measure}|case:lower|tok:13a|lambda:{weight}"

    def values(self, outputs: Sequence[str], examples: Sequence[Example]) -> list[float]:
        if not all(example.has_input for example in examples):
            raise UnavailableError("It needs the inputs. Give DATA that holds them.")
        results = (self._best(*pair) for pair in zip(outputs, examples, strict=True))
        return [100 * getattr(result, self.measure) for result in results]

    def _best(self, output: str, example: Example) -> _Result:
        told = example.facts or _around_the_facts(example)
        facts = [f"{fact.subject} {fact.value}" for fact in told + example.background]
        texts = output, *example.references
        own, *spelled = as_characters(map(lower_13a_tokens, (*texts, *facts)))
        references, records = spelled[: len(texts) - 1], spelled[len(texts) - 1 :]
        known, due = set("".join(records)), list(filter(None, records[: len(told)]))

        def coverage(text: str) -> float:
            return fmean([lcs_length(record, text) / len(record) for record in due] or [0])

        def support(counts: Counter[str]) -> float:
            return sum(
                n * sum(map(known.__contains__, gram)) / len(gram) for gram, n in counts.items()
            )

        def against(reference: str) -> _Result:
            precisions, recalls = [], []
            for order, (ours, our_support) in zip(_ORDERS, own_counts, strict=True):
                shared = ours & (theirs := _ngrams(reference, order))
                both, expected = support(shared), support(theirs)
                precisions.append((shared.total() + our_support - both) / (ours.total() or 1))
                recalls.append(both / expected if expected else 1)
            weight = 1 - coverage(reference) if self.table_weight is None else self.table_weight
            precision = _smoothed_mean(precisions)
            recall = (_smoothed_mean(recalls) or _SMOOTHING) ** (1 - weight) * table_recall**weight
            return _Result(precision, recall, 2 * precision * recall / (precision + recall + 1e-8))

        own_counts = [(counts := _ngrams(own, order), support(counts)) for order in _ORDERS]
        table_recall = coverage(own) or _SMOOTHING
        return max(map(against, references), key=lambda result: result.f)


@dataclass(frozen=True)
class ParentPrecision(Parent):
    label, measure = "PARENT precision", "precision"


@dataclass(frozen=True)
class ParentRecall(Parent):
    label, measure = "PARENT recall", "recall"


def _around_the_facts(example: Example) -> tuple[Fact, ...]:
    """As in TWT: the titles, and the rows and columns that the sentence names."""
    assert example.table
    cells = [cell for cell in example.table.titles + example.table.cells if cell.row != HEADER_ROW]
    sentence = example.prefix + example.references[0]
    return tuple(map(fact_of, filter(visible_in(example.table, sentence, cells), cells)))


def _ngrams(words: str, order: int) -> Counter[str]:
    return Counter(words[start : start + order] for start in range(len(words) - order + 1))


def _smoothed_mean(values: list[float]) -> float:
    """The geometric mean, in which only the unigrams' value can be zero."""
    return math.prod([values[0], *(value or _SMOOTHING for value in values[1:])]) ** (
        1 / len(values)
    )
