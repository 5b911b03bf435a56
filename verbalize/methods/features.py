"""Turns a pair into token ids, with the marks that its techniques add."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from verbalize.errors import DataError, choose
from verbalize.methods.lattice.graph import LATTICE_FEATURES
from verbalize.methods.lattice.paraphraser import Paraphraser
from verbalize.methods.lattice.spelling import (
    LATTICE,
    MULTI_SOURCE,
    spell_lattice,
    spell_multi_source,
)
from verbalize.methods.pairs import Pair
from verbalize.methods.sources import (
    NO_MARKS,
    Marks,
    Source,
    spell_cells,
    spell_document,
    spell_facts,
    spell_tagged_cells,
)
from verbalize.methods.techniques import TECHNIQUES, Spelled, techniques_in
from verbalize.text.sentences import ENGLISH
from verbalize.text.vocabulary import END_ID, Vocabulary

FACTS, DOCUMENT = "facts", "document"
_OF_TABLES = {"cells": spell_cells, "tagged_cells": spell_tagged_cells}
_OF_PARAPHRASES = {LATTICE: spell_lattice, MULTI_SOURCE: spell_multi_source}
INPUTS: dict[str, Callable[["Featurizer", Pair], Source]] = {
    FACTS: spell_facts,
    DOCUMENT: spell_document,
    **_OF_TABLES,
    **_OF_PARAPHRASES,
}


class Features(NamedTuple):
    """The source and the target end with the end token."""

    source: list[int]
    target: list[int]
    marks: Marks = NO_MARKS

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
    lattice_attention: str = ""
    language: str = ENGLISH
    """Whose rules divide a document into sentences."""

    @classmethod
    def named(cls, input: str, techniques: str | None, lattice_attention: str = "") -> "Method":
        """Without `techniques`, an input of cells has all four, and the others have none."""
        choose("input", input, INPUTS)
        usual = ",".join(TECHNIQUES) if input == "cells" else ""
        chosen = techniques_in(usual if techniques is None else techniques)
        return cls(input, chosen, lattice_attention=lattice_attention)

    @property
    def reads_tables(self) -> bool:
        return self.input in _OF_TABLES

    @property
    def reads_paraphrases(self) -> bool:
        return self.input in _OF_PARAPHRASES

    @property
    def marks(self) -> set[str]:
        """The names of those that its network reads."""
        of_techniques = (name for each in self.techniques for name in TECHNIQUES[each].features)
        return {*of_techniques, *(LATTICE_FEATURES if self.input == LATTICE else ())}


PLAIN = Method()


@dataclass(frozen=True)
class Featurizer:
    vocabulary: Vocabulary
    max_input_tokens: int
    max_target_tokens: int
    method: Method = PLAIN
    paraphraser: Paraphraser | None = None
    refuses: bool = True
    """What is over a limit. Rows, sentences and paraphrases are chosen to fit either way."""

    @property
    def source_room(self) -> int:
        return self.max_input_tokens - len(self.vocabulary.opening + self.vocabulary.closing)

    @property
    def language(self) -> str:
        return self.method.language

    def encode(self, text: str) -> list[int]:
        return _encoded(self.vocabulary, text.lower() if self.method.lower_case else text)

    def source(self, pair: Pair) -> Source:
        source = INPUTS[self.method.input](self, pair)
        length = sum(len(segment.tokens) for segment in source.segments)
        if self.refuses and length > self.max_input_tokens:
            advice = "shorten its title" if pair.table else "leave columns out with --ignore"
            if not (pair.table or any(fact.attribute for fact in pair.facts)):
                advice = "train with --gin.INPUT=document, which keeps the sentences that fit"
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
        marks = dict(source.marks)
        for name in self.method.techniques:
            marks |= TECHNIQUES[name](Spelled(pair, source, len(target), self.encode))
        return Features(source.tokens, target, marks or NO_MARKS)


@lru_cache(maxsize=2**15)  # A table's cells come again with each prefix, and headers with each row.
def _encoded(vocabulary: Vocabulary, text: str) -> list[int]:
    return vocabulary.encode(text)
