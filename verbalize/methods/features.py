"""Turns a pair into token ids, with the marks that its techniques add."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from verbalize.errors import DataError, choose
from verbalize.methods.pairs import Pair
from verbalize.methods.sources import FACTS, INPUTS, Source
from verbalize.methods.techniques import TECHNIQUES, Marks, Spelled, techniques_in
from verbalize.text.vocabulary import END_ID, Vocabulary

_NO_MARKS: Marks = {}


class Features(NamedTuple):
    """The source and the target end with the end token."""

    source: list[int]
    target: list[int]
    marks: Marks = _NO_MARKS

    @property
    def lengths(self) -> tuple[int, int]:
        return len(self.source), len(self.target)


@dataclass(frozen=True)
class Method:
    """How a model is given its inputs."""

    input: str = FACTS
    techniques: tuple[str, ...] = ()
    lower_case: bool = False
    """Whether it knows only lower case."""

    @classmethod
    def named(cls, input: str, techniques: str | None) -> "Method":
        """Without `techniques`, an input of cells has all four, and the others have none."""
        choose("input", input, INPUTS)
        usual = ",".join(TECHNIQUES) if input == "cells" else ""
        return cls(input, techniques_in(usual if techniques is None else techniques))

    @property
    def reads_tables(self) -> bool:
        return self.input != FACTS


PLAIN = Method()


@dataclass(frozen=True)
class Featurizer:
    vocabulary: Vocabulary
    max_input_tokens: int
    max_target_tokens: int
    method: Method = PLAIN
    refuses: bool = True
    """What is over a limit. A table's rows are chosen to fit either way."""

    def encode(self, text: str) -> list[int]:
        return _encoded(self.vocabulary, text.lower() if self.method.lower_case else text)

    def source(self, pair: Pair) -> Source:
        source = INPUTS[self.method.input](self, pair)
        length = sum(len(segment.tokens) for segment in source.segments)
        if self.refuses and length > self.max_input_tokens:
            advice = "shorten its title" if pair.table else "leave columns out with --ignore"
            raise DataError(
                f"{pair.origin}: the input has {length} tokens, but the limit is "
                f"{self.max_input_tokens}. Raise --max-input-tokens, or {advice}."
            )
        return source

    def target(self, pair: Pair) -> list[int]:
        ids = self.encode(pair.text)
        if self.refuses and len(ids) >= self.max_target_tokens:
            raise DataError(
                f"{pair.origin}: the text has {len(ids) + 1} tokens, but the limit is "
                f"{self.max_target_tokens}. Shorten it, or raise --gin.MAX_TARGET_TOKENS."
            )
        return [*ids, END_ID]

    def unlimited(self) -> "Featurizer":
        return replace(self, refuses=False)

    def __call__(self, pair: Pair) -> Features:
        return self.marked(pair, self.source(pair), self.target(pair))

    def marked(self, pair: Pair, source: Source, target: list[int]) -> Features:
        marks: dict[str, Sequence[int]] = {}
        for name in self.method.techniques:
            marks |= TECHNIQUES[name](Spelled(pair, source, len(target), self.encode))
        return Features(source.tokens, target, marks or _NO_MARKS)


@lru_cache(maxsize=2**15)  # A table's cells come again with each prefix, and headers with each row.
def _encoded(vocabulary: Vocabulary, text: str) -> list[int]:
    return vocabulary.encode(text)
