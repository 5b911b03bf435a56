"""Spells facts and texts as token ids: `<S> subject <P> attribute <O> value` for each fact."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from verbalize.errors import DataError
from verbalize.methods.pairs import Pair
from verbalize.records.examples import Fact
from verbalize.text.vocabulary import END_ID, MARKERS, Vocabulary


class Features(NamedTuple):
    """Both end with the end token."""

    source: list[int]
    target: list[int]


@dataclass(frozen=True)
class Featurizer:
    vocabulary: Vocabulary
    max_input_tokens: int
    max_target_tokens: int

    def source(self, facts: Iterable[Fact], origin: str) -> list[int]:
        ids: list[int] = []
        for fact in facts:
            for marker, text in zip(MARKERS, fact, strict=True):
                if text and fact.attribute:  # A source text stands alone.
                    ids.append(self.vocabulary.id_of(marker))
                ids += self.vocabulary.encode(text)
        if len(ids) >= self.max_input_tokens:
            raise DataError(
                f"{origin}: the input has {len(ids) + 1} tokens, but the limit is "
                f"{self.max_input_tokens}. Raise --max-input-tokens, or leave columns out with "
                "--ignore."
            )
        return [*ids, END_ID]

    def target(self, text: str, origin: str) -> list[int]:
        ids = self.vocabulary.encode(text)
        if len(ids) >= self.max_target_tokens:
            raise DataError(
                f"{origin}: the text has {len(ids) + 1} tokens, but the limit is "
                f"{self.max_target_tokens}. Shorten it, or raise --gin.MAX_TARGET_TOKENS."
            )
        return [*ids, END_ID]

    def unlimited(self) -> "Featurizer":
        return replace(self, max_input_tokens=2**31, max_target_tokens=2**31)

    def __call__(self, pair: Pair) -> Features:
        return Features(self.source(pair.facts, pair.origin), self.target(pair.text, pair.origin))


def facts_in(source: Iterable[int], vocabulary: Vocabulary) -> tuple[Fact, ...]:
    """Undoes `Featurizer.source`. What stands before the first marker is a source text."""
    parts = {vocabulary.id_of(marker): part for part, marker in enumerate(MARKERS)}
    facts: list[list[list[int]]] = [[[], [], []]]
    part = len(MARKERS) - 1
    for token in source:
        if token not in parts:
            facts[-1][part].append(token)
            continue
        if parts[token] <= part:
            facts.append([[], [], []])
        part = parts[token]
    return tuple(filter(any, (Fact(*map(vocabulary.decode, fact)) for fact in facts)))
