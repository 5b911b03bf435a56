"""From a document to pairs: passages that fit the model, each with its gaps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from verbalize.checks.words import FUNCTION_WORDS
from verbalize.errors import SettingError, choose
from verbalize.methods.features import Featurizer
from verbalize.methods.gaps.selection import STRATEGIES, Choice
from verbalize.methods.pairs import Pair
from verbalize.methods.sources import GAP
from verbalize.records.documents import Document
from verbalize.records.examples import Fact
from verbalize.text.sentences import joined, sentences_in


class Gapped(NamedTuple):
    pairs: list[Pair]
    sentences: int
    left_out: int
    """Sentences that are too long alone, or that have no other beside them."""


@dataclass(frozen=True)
class Gaps:
    strategy: str = "ind_orig"
    ratio: float = 0.3
    least_ratio: float | None = None
    """With it, each passage draws its own ratio."""
    noise: float = 0.0
    stop_words: bool = False
    """Whether to score without them."""
    left: float = 0.2
    swapped: float = 0.0
    deleted: float = 0.0
    """The chances of the three other things that may stand in a mask's place."""

    def __post_init__(self) -> None:
        choose("gap strategy", self.strategy, STRATEGIES)
        if self.left + self.swapped + self.deleted > 1:
            raise SettingError("GAPS_LEFT, GAPS_SWAPPED and GAPS_DELETED add up to more than 1.")
        if (self.least_ratio or 0) > self.ratio:
            raise SettingError("LEAST_GAP_RATIO is above GAP_RATIO.")

    def __call__(
        self, document: Document, featurizer: Featurizer, rng: np.random.Generator
    ) -> Gapped:
        """A long document gives several pairs, so that all of it is learned from."""
        sentences = sentences_in(document.text, featurizer.language)
        passages = [each for each in _passages(sentences, featurizer) if len(each) > 1]
        pairs = [self._pair(each, document.origin, featurizer, rng) for each in passages]
        return Gapped(pairs, len(sentences), len(sentences) - sum(map(len, passages)))

    def chosen(self, sentences: Sequence[str], rng: np.random.Generator) -> list[int]:
        least = self.ratio if self.least_ratio is None else self.least_ratio
        count = max(1, int(len(sentences) * rng.uniform(least, self.ratio) + 1e-9))
        stop_words = FUNCTION_WORDS if self.stop_words else ()
        return STRATEGIES[self.strategy](Choice(sentences, count, rng, self.noise, stop_words))

    def _pair(
        self, sentences: list[str], origin: str, featurizer: Featurizer, rng: np.random.Generator
    ) -> Pair:
        sizes = [len(featurizer.encode(sentence)) for sentence in sentences]
        places, limit = self.chosen(sentences, rng), featurizer.max_target_tokens
        while len(featurizer.encode(text := joined(sentences[n] for n in places))) >= limit:
            places.pop()
        given: list[Fact | None] = [Fact("", "", sentence) for sentence in sentences]
        bounds = np.cumsum([self.left, self.swapped, self.deleted])
        for place, draw in zip(places, rng.random(len(places)), strict=True):
            # Only a sentence that is no longer can be swapped in and still fit.
            other = rng.choice(np.flatnonzero(np.less_equal(sizes, sizes[place])))
            treatments = given[place], Fact("", "", sentences[other]), None, GAP
            given[place] = treatments[np.searchsorted(bounds, draw, side="right")]
        return Pair(tuple(each for each in given if each) or (GAP,), text, origin)


def _passages(sentences: Sequence[str], featurizer: Featurizer) -> list[list[str]]:
    passages, room = list[list[str]](), 0
    longest = min(featurizer.source_room, featurizer.max_target_tokens - 1)
    for sentence in sentences:
        if (size := len(featurizer.encode(sentence))) <= longest:
            if size > room or not passages:
                passages.append([])
                room = featurizer.source_room
            passages[-1].append(sentence)
            room -= size
    return passages
