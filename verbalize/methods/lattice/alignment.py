"""Which words of parallel sentences translate each other: IBM Model 1 (Brown et al. 1993)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

_ROUNDS = 5

Sentences = Sequence[Sequence[str]]


class _Side(NamedTuple):
    """All sentences in a row, each after a null word with the id 0."""

    ids: Int[np.ndarray, " N"]
    lengths: Int[np.ndarray, " sentences"]

    @classmethod
    def of(cls, sentences: Sentences) -> "_Side":
        known: dict[str | None, int] = {None: 0}
        ids = [known.setdefault(w, len(known)) for words in sentences for w in (None, *words)]
        return cls(np.array(ids), np.array([len(words) + 1 for words in sentences]))

    @property
    def starts(self) -> Int[np.ndarray, " sentences"]:
        return np.cumsum(self.lengths) - self.lengths


def word_links(sources: Sentences, targets: Sentences) -> list[dict[int, int]]:
    """For each pair, the places of the source's and the target's words that choose each other."""
    source, target = _Side.of(sources), _Side.of(targets)
    # A cell for each pair of words that share a sentence.
    sizes = source.lengths * target.lengths
    sentence = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    cell = np.arange(len(sentence)) - (np.cumsum(sizes) - sizes)[sentence]
    row, column = np.divmod(cell, target.lengths[sentence])
    here, there = source.starts[sentence] + row, target.starts[sentence] + column
    width = target.ids.max() + 1
    kinds, kind = np.unique(source.ids[here] * width + target.ids[there], return_inverse=True)
    ours, theirs = np.divmod(kinds, width)
    chosen = _chosen(translation_table(kind, ours, there, column > 0)[kind], there)
    chosen &= _chosen(translation_table(kind, theirs, here, row > 0)[kind], here)
    chosen &= (row > 0) & (column > 0)
    links: list[dict[int, int]] = [{} for _ in sources]
    for number, one, other in np.stack([sentence, row, column], axis=1)[chosen].tolist():
        links[number][one - 1] = other - 1
    return links


def translation_table(
    kind: Int[np.ndarray, " cells"],
    given: Int[np.ndarray, " kinds"],
    explained: Int[np.ndarray, " cells"],
    is_word: np.ndarray,
) -> Float[np.ndarray, " kinds"]:
    """For each kind of cell, the probability of its `explained` word after its `given` one."""
    kind, explained, table = kind[is_word], explained[is_word], np.ones(len(given))
    for _ in range(_ROUNDS):
        weights = table[kind]
        weights /= np.bincount(explained, weights)[explained]
        counts = np.bincount(kind, weights, len(given))
        table = counts / np.maximum(np.bincount(given, counts)[given], 1e-300)
    return table


def _chosen(weights: np.ndarray, word: np.ndarray) -> np.ndarray:
    """The cells that are their word's likeliest, if it has only one."""
    best = np.zeros(word.max() + 1)
    np.maximum.at(best, word, weights)
    is_best = weights == best[word]
    return is_best & (np.bincount(word, is_best)[word] == 1)
