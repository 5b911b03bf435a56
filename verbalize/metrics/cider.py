"""CIDEr-D (Vedantam et al. 2015), which COCO's scorer and e2e-metrics report as CIDEr."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verbalize.metrics.metric import MeanMetric, ratio
from verbalize.metrics.ngrams import Ngrams
from verbalize.metrics.treebank import as_coco
from verbalize.records.examples import Example

_ORDERS, _SIGMA = 4, 6


@dataclass(frozen=True)
class Cider(MeanMetric):
    """An n-gram that all inputs' references hold has no weight, so one input alone scores 0."""

    label, decimals, weighs_by_corpus = "CIDEr", 4, True

    def signature(self, examples: Sequence[Example]) -> str:
        return "variant:cider-d|case:lower|tok:coco|n:4|sigma:6"

    def values(self, outputs: Sequence[str], examples: Sequence[Example]) -> np.ndarray:
        ngrams = Ngrams.of(*as_coco(outputs, examples), str.split)
        owners, cosines = ngrams.owners, np.zeros(len(ngrams.owners))
        for own, references, shared, partner, prefix in ngrams.orders(_ORDERS):
            size = max(len(prefix), 1)
            holders = np.unique_counts(owners[references.text] * size + references.gram).values
            inputs_with = np.bincount(holders % size, minlength=size)
            weights = np.log(len(outputs)) - np.log(np.maximum(inputs_with, 1))
            ours, theirs = (side.times * weights[side.gram] for side in (own, references))
            clipped = np.minimum(ours[partner], theirs[shared]) * theirs[shared]
            squares = ngrams.per_output(own.text, ours**2)[owners]
            squares = squares * ngrams.per_reference(references.text, theirs**2)
            cosines += ratio(ngrams.per_reference(references.text[shared], clipped), squares**0.5)
        # The official scorer takes the number of bigrams for the length.
        gaps = np.maximum(ngrams.output_lengths[owners], 1) - np.maximum(
            ngrams.reference_lengths, 1
        )
        similarities = cosines / _ORDERS * np.exp(-(gaps**2) / (2 * _SIGMA**2))
        return 10 * ngrams.per_output(owners, similarities) / ngrams.reference_counts
