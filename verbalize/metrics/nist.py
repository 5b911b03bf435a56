"""NIST (Doddington 2002), as mteval-v13a.pl computes it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verbalize.metrics.metric import Metric, Rows, Totals
from verbalize.metrics.ngrams import Ngrams
from verbalize.metrics.tokens import mteval_tokens
from verbalize.records.examples import Example

_ORDERS = 5
_BETA = math.log(2) / math.log(1.5) ** 2  # Two thirds of the length halves the score.


@dataclass(frozen=True)
class Nist(Metric):
    label, decimals, weighs_by_corpus = "NIST", 4, True

    def signature(self, examples: Sequence[Example]) -> str:
        return "variant:mteval-v13a|case:lower-ascii|tok:13a|n:5"

    def statistics(self, outputs: Sequence[str], examples: Sequence[Example]) -> Rows:
        ngrams = Ngrams.of(outputs, examples, mteval_tokens)
        informations, shorter = [], np.array([ngrams.reference_lengths.sum()])
        for order, (own, references, shared, partner, prefix) in enumerate(ngrams.orders(_ORDERS)):
            frequency = np.bincount(references.gram, references.times, len(prefix))
            most = np.zeros_like(own.times)
            np.maximum.at(most, partner, references.times[shared])
            information = np.log2(np.maximum(shorter[prefix], 1) / np.maximum(frequency, 1))
            matched = information[own.gram] * np.minimum(own.times, most)
            informations.append(ngrams.per_output(own.text, matched))
            if order == 0 and "0" in ngrams.numbers:
                # Perl takes "0" for false, so the official scorer takes it for no word at all.
                frequency[ngrams.numbers["0"]] = shorter[0]
            shorter = frequency
        sizes = [np.maximum(ngrams.output_lengths - order, 0) for order in range(_ORDERS)]
        words = ngrams.per_output(ngrams.owners, ngrams.reference_lengths)
        extras = words, ngrams.reference_counts, np.ones(len(outputs))
        return np.column_stack([*informations, *sizes, *extras])

    def reduce(self, totals: Totals) -> float:
        informations, sizes, (words, references, inputs) = np.split(totals, [_ORDERS, 2 * _ORDERS])
        if not (sizes[0] and words):
            return 0.0
        brevity = min(1, sizes[0] / (words / (references / inputs)))
        penalty = math.exp(-_BETA * math.log(brevity) ** 2)
        return float(penalty * (informations / np.maximum(sizes, 1)).sum())
