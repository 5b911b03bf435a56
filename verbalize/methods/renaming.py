"""Renames attributes in both the triples and the text, so that a model can tell new ones.

Otherwise it tells a new attribute as the nearest one that it knows: `author` becomes `creator`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verbalize.checks.words import FUNCTION_WORDS
from verbalize.methods.pairs import Chance, Pair
from verbalize.methods.substitution import STEM_LETTERS, swapped, tokens_in
from verbalize.text.vocabulary import Vocabulary

_WORD_SHARE, _LONGER_SHARE = 0.7, 0.25


@dataclass(frozen=True)
class Renaming:
    """Varies `share` of the pairs, anew in each epoch. Rows stay, since their columns are fixed."""

    share: float
    words: Sequence[str]
    endings: Sequence[str]

    @classmethod
    def from_vocabulary(cls, vocabulary: Vocabulary, share: float) -> "Renaming":
        words = [piece[1:] for piece in vocabulary.pieces_like(r" [a-z]{5,12}")]
        return cls(share, words, vocabulary.pieces_like(r"[a-z]{1,4}"))

    def __call__(self, pair: Pair, chance: Chance) -> Pair:
        rng = chance.each_epoch("renaming")
        if rng.random() >= self.share or not (self.words and self.endings):
            return pair
        new = {old: self._like(old, rng) for old in _copied(pair) if rng.random() < _WORD_SHARE}
        facts = tuple(f._replace(attribute=swapped(f.attribute, new)) for f in pair.facts)
        return pair._replace(facts=facts, text=swapped(pair.text, new))

    def _like(self, old: str, rng: np.random.Generator) -> str:
        """`a` or `an` must stay right, and a participle must still look like one."""
        for _ in range(256):
            word = self.words[int(rng.integers(len(self.words)))]
            if _shape(word) == _shape(old):
                break
        is_longer = not old.endswith("ed") and rng.random() < _LONGER_SHARE
        return word + self.endings[int(rng.integers(len(self.endings)))] * is_longer


def _shape(word: str) -> tuple[bool, bool]:
    return word[0] in "aeiou", word.endswith("ed")


def _copied(pair: Pair) -> list[str]:
    """The attributes' words that the text has in that form alone, and that no value has."""
    written = set(tokens_in([pair.text]))
    attributes = tokens_in(fact.attribute for fact in pair.facts if fact.subject)
    terms = tokens_in(term for fact in pair.facts for term in (fact.subject, fact.value))

    def has_other_form(word: str) -> bool:
        others = (*terms, *(token for token in written if token != word))
        return any(token[:STEM_LETTERS].lower() == word[:STEM_LETTERS] for token in others)

    words = (word for word in dict.fromkeys(attributes) if re.fullmatch(r"[a-z]{4,}", word))
    return [w for w in words if w in written and w not in FUNCTION_WORDS and not has_other_form(w)]
