"""BERTScore (Zhang et al. 2020)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from msgspec import Meta

from verbalize.errors import SettingError
from verbalize.metrics.learned.encoding import LearnedMetric, distinct_texts
from verbalize.records.examples import Example

if TYPE_CHECKING:
    from verbalize.models.text_encoder import Encoded, TextEncoder

# The layer that the authors chose for each model, and their English baseline of F at that layer.
_PUBLISHED = {
    "FacebookAI/roberta-large": (17, 0.83122575),
    "FacebookAI/roberta-base": (10, 0.814463),
    "google-bert/bert-base-uncased": (9, 0.35219112),
    "google-bert/bert-large-uncased": (18, None),
    "google-bert/bert-base-multilingual-cased": (9, None),
    "FacebookAI/xlm-roberta-base": (9, None),
}


@dataclass(frozen=True)
class BertScore(LearnedMetric):
    """Without idf weights. Of several references, the best counts."""

    label = "BERTScore"
    model: str = "FacebookAI/roberta-large"
    layer: Annotated[int, Meta(ge=0)] | None = None
    measure: Literal["f", "precision", "recall"] = "f"
    rescale: bool = False

    def __post_init__(self) -> None:
        name = next((n for n in _PUBLISHED if self.model == n.partition("/")[2]), self.model)
        layer, baseline = _PUBLISHED.get(name, (None, None))
        if self.layer is None and layer is None:
            raise SettingError(f"Choose a layer of {name} with --option bertscore.layer=N.")
        if self.rescale and not (baseline and self.measure == "f" and self.layer in (None, layer)):
            known = ", ".join(name for name, (_, baseline) in _PUBLISHED.items() if baseline)
            raise SettingError(f"BERTScore rescales only F, at the usual layer of: {known}.")
        object.__setattr__(self, "model", name)
        object.__setattr__(self, "layer", layer if self.layer is None else self.layer)

    def signature(self, examples: Sequence[Example]) -> str:
        model = f"model:{self.model}|{self._identity}|layer:{self.layer}"
        return f"{model}|measure:{self.measure}|idf:no|rescale:{'yes' if self.rescale else 'no'}"

    def _load(self) -> "TextEncoder":
        from verbalize.models.bert_import import load_encoder

        return load_encoder(self.model, self.layer)

    def _part(self, outputs: Sequence[str], examples: Sequence[Example]) -> list[float]:
        texts = distinct_texts(outputs, examples)
        encoded = self._encoder.encode([text.strip() for text in texts], leading_space=True)
        by_text = dict(zip(texts, encoded, strict=True))
        baseline = self.rescale and _PUBLISHED[self.model][1]
        best = (
            max(match(by_text[output], by_text[text])[self.measure] for text in example.references)
            for output, example in zip(outputs, examples, strict=True)
        )
        return [(value - baseline) / (1 - baseline) if baseline else value for value in best]


def match(own: "Encoded", theirs: "Encoded") -> dict[str, float]:
    """The marks that begin and end a text do not count, wherever they stand, but can be matched."""
    rows, columns = (~np.isin(e.tokens, [e.tokens[0], e.tokens[-1]]) for e in (own, theirs))
    if not (rows.any() and columns.any()):
        return {"precision": 0.0, "recall": 0.0, "f": 0.0}
    lengths = np.outer(*(np.linalg.norm(each.states, axis=1) for each in (own, theirs)))
    cosines = own.states @ theirs.states.T / lengths
    precision, recall = float(cosines[rows].max(1).mean()), float(cosines[:, columns].max(0).mean())
    f = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
    return {"precision": precision, "recall": recall, "f": f}
