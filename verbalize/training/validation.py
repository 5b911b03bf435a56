"""How a run scores its weights on the dev data."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from verbalize import hosts
from verbalize.errors import SettingError, TrainingError
from verbalize.methods.features import Features
from verbalize.metrics.scorer import Scorer, options_in
from verbalize.records.examples import Example
from verbalize.training.recipe import PERPLEXITY, Recipe

SHOWN_OUTPUTS = 5
_MOST_LOSS = 700  # Its exponential is still finite.

Loss = Callable[[Sequence[Features]], float]
"""The mean cross-entropy of the targets' tokens."""


class Validation(Protocol):
    @property
    def written(self) -> Sequence[Example]:
        """The inputs for which it needs texts."""

    def scores(self, texts: Sequence[str], loss: Loss) -> dict[str, float]: ...


@dataclass(frozen=True)
class ByTexts:
    written: Sequence[Example]
    scorer: Scorer
    metric: str

    @classmethod
    def of(cls, dev: Sequence[Example], recipe: Recipe) -> "ByTexts":
        options = options_in(filter(None, recipe.dev_options.split(",")))
        scorer = Scorer([recipe.dev_metric, "bleu", "chrf"], recipe.dev_protocol, options)
        scorer.metrics[recipe.dev_metric].check()
        if recipe.dev_metric == "cider" and len(dev) < 2:
            raise SettingError("CIDEr is 0 for one dev input. Give more, or another DEV_METRIC.")
        return cls(dev, scorer, recipe.dev_metric)

    def scores(self, texts: Sequence[str], loss: Loss) -> dict[str, float]:
        with hosts.together():
            measured = self.scorer.measure(texts, self.written)
            if reason := measured.unavailable.get(self.metric):
                raise TrainingError(f"{reason} The same command resumes from the last checkpoint.")
        return measured.scores


@dataclass(frozen=True)
class ByPerplexity:
    written: Sequence[Example]
    """A few, to show."""
    features: Sequence[Features]

    def scores(self, texts: Sequence[str], loss: Loss) -> dict[str, float]:
        return {PERPLEXITY: math.exp(min(loss(self.features), _MOST_LOSS))}
