"""The cosine of Sentence-BERT's vectors (Reimers and Gurevych 2019)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from verbalize.metrics.learned.encoding import LearnedMetric, distinct_texts
from verbalize.records.examples import Example

if TYPE_CHECKING:
    from verbalize.models.text_encoder import TextEncoder


@dataclass(frozen=True)
class SentenceBert(LearnedMetric):
    """Between the output and its nearest reference."""

    label = "Sentence-BERT"
    model: str = "sentence-transformers/bert-base-nli-mean-tokens"

    def signature(self, examples: Sequence[Example]) -> str:
        return f"model:{self.model}|{self._identity}|pool:mean|refs:max"

    def _load(self) -> "TextEncoder":
        from verbalize.models.bert_import import load_sentence_encoder

        return load_sentence_encoder(self.model)

    def _part(self, outputs: Sequence[str], examples: Sequence[Example]) -> list[float]:
        texts = distinct_texts(outputs, examples)
        means = [each.states.mean(0) for each in self._encoder.encode([t.strip() for t in texts])]
        vectors = {t: mean / np.linalg.norm(mean) for t, mean in zip(texts, means, strict=True)}
        return [
            max(float(vectors[output] @ vectors[text]) for text in example.references)
            for output, example in zip(outputs, examples, strict=True)
        ]
