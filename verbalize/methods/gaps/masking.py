"""Masked language modelling, as in BERT: the encoder is to tell the words that it is not shown."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from verbalize.methods.features import Features
from verbalize.methods.pairs import Chance
from verbalize.text.vocabulary import WORD_MASK, Vocabulary

MASKED = "encoder_masked"
"""At each token of a chosen word, the token that is shown in its place. Elsewhere 0."""
_HIDDEN, _REPLACED = 0.8, 0.1


@dataclass(frozen=True)
class WordMasking:
    vocabulary: Vocabulary
    share: float

    def __call__(self, features: Features, chance: Chance) -> Features:
        if not self.share:
            return features
        rng, source = chance.each_epoch("masking"), np.array(features.source)
        is_text, begins_word = self._kinds[:, source]
        begins_word[1:] |= is_text[1:] & ~is_text[:-1]
        word = np.where(is_text, np.cumsum(begins_word), -1)
        words, shown = np.unique(word[is_text]), np.zeros_like(source)
        for chosen in rng.permutation(words)[: max(1, int(len(words) * self.share + 1e-9))]:
            own, draw = word == chosen, rng.random()
            if draw < _HIDDEN:
                shown[own] = self._mask
            else:
                is_replaced = draw < _HIDDEN + _REPLACED
                shown[own] = rng.choice(self._pieces, own.sum()) if is_replaced else source[own]
        marks = {**features.marks, MASKED: shown}
        if len(features.target) == 1:  # With no gaps, the decoder must not learn to stop at once.
            marks["decoder_known"] = [1]
        return features._replace(marks=marks)

    @cached_property
    def _kinds(self) -> np.ndarray:
        spellings = self.vocabulary.spellings
        return np.array([[bool(each), each.startswith(b" ")] for each in spellings]).T

    @cached_property
    def _pieces(self) -> np.ndarray:
        return np.flatnonzero(self._kinds[0])

    @cached_property
    def _mask(self) -> int:
        return self.vocabulary.id_of(WORD_MASK)
