"""N-gram counts of a whole corpus as arrays, with each reference's joined to its output's."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from verbalize.metrics.tokens import Tokenize
from verbalize.records.examples import Example

Words = list[str]
Ints = Int[np.ndarray, " _"]


class Counts(NamedTuple):
    """An entry for each distinct n-gram of each text."""

    text: Ints
    gram: Ints
    times: Ints


class Order(NamedTuple):
    """The n-grams of one length, numbered from 0."""

    outputs: Counts
    references: Counts
    shared: Ints
    """The entries of `references` whose n-gram is in their output."""
    partner: Ints
    """For each of those, its entry of `outputs`."""
    prefix: Ints
    """For each n-gram, the number of its first n - 1 words in the previous order."""


class Ngrams:
    def __init__(self, outputs: Sequence[Words], references: Sequence[Sequence[Words]]) -> None:
        texts = [*outputs, *chain.from_iterable(references)]
        numbers: dict[str, int] = {}
        words = (numbers.setdefault(word, len(numbers)) for word in chain.from_iterable(texts))
        self._words, lengths = np.fromiter(words, np.int64), np.array(list(map(len, texts)))
        self.numbers = numbers
        """Those of the words, which are also those of the unigrams."""
        self._texts = np.repeat(np.arange(len(texts)), lengths)
        self.output_lengths, self.reference_lengths = np.split(lengths, [len(outputs)])
        self.reference_counts = np.array(list(map(len, references)))
        self.owners = np.repeat(np.arange(len(outputs)), self.reference_counts)
        """The input of each reference."""

    @classmethod
    def of(cls, outputs: Sequence[str], examples: Sequence[Example], words: Tokenize) -> "Ngrams":
        return cls(list(map(words, outputs)), [list(map(words, e.references)) for e in examples])

    def orders(self, longest: int) -> Iterator[Order]:
        starts, grams = np.arange(len(self._words)), np.zeros_like(self._words)
        texts, base = np.pad(self._texts, (0, longest), constant_values=-1), len(self._words) + 1
        for offset in range(longest):
            fits = texts[starts] == texts[starts + offset]
            starts, grams = starts[fits], grams[fits]
            extended = grams * base + self._words[starts + offset]
            distinct, grams = np.unique(extended, return_inverse=True)
            entries, counts = np.unique(texts[starts] * base + grams, return_counts=True)
            text, gram, inputs = entries // base, entries % base, len(self.output_lengths)
            cut = int(np.searchsorted(text, inputs))
            outputs = Counts(text[:cut], gram[:cut], counts[:cut])
            references = Counts(text[cut:] - inputs, gram[cut:], counts[cut:])
            wanted = self.owners[references.text] * base + references.gram
            places = np.searchsorted(entries[:cut], wanted)
            shared = np.flatnonzero(np.append(entries[:cut], -1)[places] == wanted)
            yield Order(outputs, references, shared, places[shared], distinct // base)

    def per_output(self, texts: Ints, values: np.ndarray) -> Float[np.ndarray, " N"]:
        return np.bincount(texts, values, len(self.output_lengths))

    def per_reference(self, texts: Ints, values: np.ndarray) -> Float[np.ndarray, " R"]:
        return np.bincount(texts, values, len(self.owners))

    def best(self, values: Float[np.ndarray, " R"]) -> Float[np.ndarray, " N"]:
        """The greatest value among each input's references."""
        return np.maximum.reduceat(values, np.cumsum(self.reference_counts) - self.reference_counts)
