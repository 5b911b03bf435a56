"""How trivial a text is beside its source. A copy is entailed, and says nothing new."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from verbalize.metrics.metric import MeanMetric, Metric, Rows, Totals, UnavailableError
from verbalize.metrics.tokens import any_words
from verbalize.records.examples import Example

_LEAST_CUT_WORDS = 10


def premise_of(example: Example) -> str:
    if not example.facts or any(fact.attribute for fact in example.facts):
        raise UnavailableError("It needs source texts. Give labelled pairs, or --input.")
    return " ".join(fact.value for fact in example.facts)


def with_premise_as_reference(example: Example) -> Example:
    return replace(example, references=(premise_of(example),))


@dataclass(frozen=True)
class _OfWords(Metric):
    def signature(self, examples: Sequence[Example]) -> str:
        return "case:lower|tok:words"


@dataclass(frozen=True)
class Copies(_OfWords, MeanMetric):
    """The texts that are their premise, but for case and punctuation, or were cut on the way."""

    label, lower_is_better = "copies %", True

    def values(self, outputs: Sequence[str], examples: Sequence[Example]) -> list[float]:
        return [100.0 * is_copy for is_copy in map(_is_copy, outputs, map(premise_of, examples))]


def _is_copy(text: str, premise: str) -> bool:
    words = any_words(text)
    own, given = "".join(words), "".join(any_words(premise))
    seems_cut = len(words) >= _LEAST_CUT_WORDS and not text.rstrip().endswith((".", "!", "?"))
    return given.startswith(own) if seems_cut else own == given


@dataclass(frozen=True)
class NovelWords(_OfWords):
    """The share of all words that their premise lacks."""

    label = "novel words %"

    def statistics(self, outputs: Sequence[str], examples: Sequence[Example]) -> Rows:
        given = (set(any_words(premise_of(example))) for example in examples)
        pairs = zip(map(any_words, outputs), given, strict=True)
        return np.array([(sum(w not in own for w in words), len(words)) for words, own in pairs])

    def reduce(self, totals: Totals) -> float:
        return float(100 * totals[0] / totals[1]) if totals[1] else 0.0


@dataclass(frozen=True)
class Words(_OfWords, MeanMetric):
    label = "words"

    def values(self, outputs: Sequence[str], examples: Sequence[Example]) -> list[float]:
        return [len(any_words(output)) for output in outputs]


@dataclass(frozen=True)
class Distinct(_OfWords, MeanMetric):
    """The number of different texts, as a share of all."""

    label, weighs_by_corpus = "distinct %", True

    def values(self, outputs: Sequence[str], examples: Sequence[Example]) -> list[float]:
        counts = Counter(texts := [tuple(any_words(output)) for output in outputs])
        return [100 / counts[text] for text in texts]
