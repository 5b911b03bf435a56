"""BLEU (Papineni et al. 2002) and chrF (Popović 2015), computed by sacreBLEU.

It exposes its statistics only through the methods that its own paired tests use.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Annotated, Literal

import numpy as np
import sacrebleu
from msgspec import Meta
from sacrebleu.metrics.base import Metric as Scorer
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from verbalize.metrics.metric import MeanMetric, Metric, Rows, Totals
from verbalize.metrics.tokens import lower_ascii
from verbalize.records.examples import Example

_CHUNK = 64  # It holds the n-grams of all references at once, at 50 kB each.
_CASES: dict[str, Callable[[str], str]] = {
    "mixed": str,
    "lower": str.lower,
    "lower-ascii": lower_ascii,
}


@dataclass(frozen=True)
class _SacreMetric(Metric):
    @abstractmethod
    def _new_scorer(self) -> Scorer: ...

    @cached_property
    def _scorer(self) -> Scorer:
        return self._new_scorer()

    def statistics(self, outputs: Sequence[str], examples: Sequence[Example]) -> Rows:
        return self._rows(outputs, [example.references for example in examples])

    def _rows(self, outputs: Sequence[str], references: Sequence[Sequence[str]]) -> Rows:
        rows = []
        for start in range(0, len(outputs), _CHUNK):
            # None marks an absent reference. An empty string would count as the shortest one.
            streams = list(zip_longest(*references[start : start + _CHUNK]))
            rows += self._scorer._extract_corpus_statistics(
                outputs[start : start + _CHUNK], streams
            )
        return np.array(rows, float)

    def reduce(self, totals: Totals) -> float:
        return float(self._scorer._compute_score_from_stats(totals.tolist()).score)


@dataclass(frozen=True)
class Bleu(_SacreMetric):
    label = "BLEU"
    tokenize: Literal["13a", "none", "intl", "char", "zh"] = "13a"
    case: Literal["mixed", "lower", "lower-ascii"] = "mixed"
    smooth: Literal["exp", "none", "floor", "add-k"] = "exp"
    pad: Annotated[int, Meta(ge=0, le=100)] = 0
    """Up to so many, a missing reference counts as one of length zero, as in multi-bleu.perl."""

    def _new_scorer(self) -> Scorer:
        return BLEU(force=True, tokenize=self.tokenize, smooth_method=self.smooth)

    def signature(self, examples: Sequence[Example]) -> str:
        options = f"case:{self.case}|tok:{self.tokenize}|smooth:{self.smooth}|pad:{self.pad}"
        return f"{options}|sacrebleu:{sacrebleu.__version__}"

    def statistics(self, outputs: Sequence[str], examples: Sequence[Example]) -> Rows:
        cased = _CASES[self.case]
        references = [
            [*map(cased, example.references), *[""] * (self.pad - len(example.references))]
            for example in examples
        ]
        return self._rows(list(map(cased, outputs)), references)


@dataclass(frozen=True)
class SentenceBleu(MeanMetric):
    """The mean of each text's own, as TWT has it."""

    label = "sentence BLEU"

    def signature(self, examples: Sequence[Example]) -> str:
        return f"case:lower|tok:13a|smooth:add-1|sacrebleu:{sacrebleu.__version__}"

    def values(self, outputs: Sequence[str], examples: Sequence[Example]) -> list[float]:
        bleu = Bleu(case="lower", smooth="add-k")
        return list(map(bleu.reduce, bleu.statistics(outputs, examples)))


@dataclass(frozen=True)
class Chrf(_SacreMetric):
    label = "chrF"
    word_order: Annotated[int, Meta(ge=0, le=6)] = 0
    """2 gives chrF++."""

    def _new_scorer(self) -> Scorer:
        return CHRF(word_order=self.word_order)

    def signature(self, examples: Sequence[Example]) -> str:
        return f"case:mixed|nc:6|nw:{self.word_order}|space:no|sacrebleu:{sacrebleu.__version__}"
