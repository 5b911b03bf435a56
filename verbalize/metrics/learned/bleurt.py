"""BLEURT (Sellam, Das and Parikh 2020), from a BERT-based checkpoint that the user has."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from verbalize.metrics.learned.encoding import LearnedMetric
from verbalize.metrics.metric import UnavailableError
from verbalize.records.examples import Example

if TYPE_CHECKING:
    from verbalize.models.text_encoder import TextEncoder


@dataclass(frozen=True)
class Bleurt(LearnedMetric):
    """The mean over the references, as ToTTo's scorer takes it."""

    label = "BLEURT"
    checkpoint: str | None = None

    def signature(self, examples: Sequence[Example]) -> str:
        name = Path(self.checkpoint or "").resolve().name
        return f"model:{name}|{self._identity}|refs:mean"

    def _load(self) -> "TextEncoder":
        if self.checkpoint is None:
            raise UnavailableError(
                "It needs a checkpoint, such as bleurt-base-128 from github.com/google-research/"
                "bleurt. Give its folder with --option bleurt.checkpoint=DIR."
            )
        from verbalize.models.bleurt_import import load_bleurt

        return load_bleurt(Path(self.checkpoint))

    def _part(self, outputs: Sequence[str], examples: Sequence[Example]) -> list[float]:
        pairs = zip(outputs, examples, strict=True)
        texts = [(reference, output) for output, each in pairs for reference in each.references]
        ratings = iter(self._encoder.ratings(texts))
        return [fmean(islice(ratings, len(example.references))) for example in examples]
