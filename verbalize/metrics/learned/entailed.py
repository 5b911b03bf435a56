"""Whether a text follows from its premise, in the eyes of a judge."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import numpy as np
from jaxtyping import Float

from verbalize.errors import DataError, ModelError
from verbalize.metrics.metric import MeanMetric, UnavailableError
from verbalize.metrics.premises import premise_of
from verbalize.records.examples import Example

if TYPE_CHECKING:
    from verbalize.models.judge import Judge

_IN_USE: "WeakValueDictionary[str, Judge]" = WeakValueDictionary()
"""The two metrics share a judge, which remembers its verdicts."""


@dataclass(frozen=True)
class Entailed(MeanMetric):
    """The texts whose likeliest label is entailment. An empty one is not."""

    label = "entailed %"
    model: str = "google/flan-t5-base"

    def check(self) -> None:
        _ = self._judge

    def signature(self, examples: Sequence[Example]) -> str:
        return f"judge:{self.model}|digest:{self._judge.fingerprint}|products:{self._judge.dtype}"

    def is_among(self, judges: Iterable[str | None]) -> bool:
        """By the last part of the name, since a path may be spelled in several ways."""
        return Path(self.model).name in {Path(judge).name for judge in judges if judge}

    def shares(
        self, outputs: Sequence[str], examples: Sequence[Example]
    ) -> Float[np.ndarray, "N 3"]:
        try:
            shares = self._judge(list(zip(map(premise_of, examples), outputs, strict=True)))
        except DataError as error:
            raise UnavailableError(str(error)) from None
        shares[[not any(map(str.isalnum, output)) for output in outputs]] = 0, 1, 0
        return shares

    def values(self, outputs: Sequence[str], examples: Sequence[Example]) -> np.ndarray:
        entailed: np.ndarray = self.shares(outputs, examples).argmax(axis=1) == 0
        return 100.0 * entailed

    @cached_property
    def _judge(self) -> "Judge":
        from verbalize.models.judge import Judge

        try:
            return _IN_USE.get(self.model) or _IN_USE.setdefault(self.model, Judge(self.model))
        except ModelError as error:
            raise UnavailableError(str(error)) from None


@dataclass(frozen=True)
class EntailmentProbability(Entailed):
    label, decimals = "entailment probability", 4

    def values(self, outputs: Sequence[str], examples: Sequence[Example]) -> np.ndarray:
        return self.shares(outputs, examples)[:, 0]
