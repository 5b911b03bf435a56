"""BLEU (Papineni et al. 2002) and chrF (Popović 2015), computed by sacreBLEU."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from jaxtyping import Float
from sacrebleu.metrics.base import Metric as Scorer
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from verbalize.records.examples import Example


@dataclass(frozen=True)
class SacreMetric:
    """sacreBLEU exposes its statistics only through the methods that its own paired tests use."""

    scorer: Scorer

    @property
    def signature(self) -> str:
        return str(self.scorer.get_signature())

    def statistics(
        self, outputs: Sequence[str], examples: Sequence[Example]
    ) -> Float[np.ndarray, "N F"]:
        # None marks an absent reference. An empty string would count as the shortest one.
        streams = list(zip_longest(*(example.references for example in examples)))
        return np.array(self.scorer._extract_corpus_statistics(outputs, streams), float)

    def reduce(self, rows: Float[np.ndarray, "N F"]) -> float:
        return float(self.scorer._compute_score_from_stats(rows.sum(axis=0).tolist()).score)


def bleu(tokenize: str = "13a") -> SacreMetric:
    return SacreMetric(BLEU(tokenize=tokenize, force=True))


def chrf() -> SacreMetric:
    return SacreMetric(CHRF())
