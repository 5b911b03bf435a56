"""Limits on what a search may write."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from verbalize.text.vocabulary import Vocabulary


class Writable(NamedTuple):
    """Rules out control tokens, the unknown token, and rows that no piece stands for."""

    mask: Bool[np.ndarray, " V"]

    @classmethod
    def of(cls, vocabulary: Vocabulary, rows: int) -> "Writable":
        return cls(np.array(vocabulary.writable(rows)))

    def allowed(self, history: Int[Array, "B K T"], steps: Int[Array, " B"]) -> Bool[Array, " V"]:
        return jnp.asarray(self.mask)


class Prefixes(NamedTuple):
    """Makes each text begin with its prefix, even one that ends in mid-word.

    A hypothesis follows the prefix's own tokens, or leaves them by one token that spells all the
    rest and more: `Liverp` is `Live r p`, but may also be written as `Liverpool`. In alphabetical
    order those tokens are a range, `first` to before `last`.
    """

    tokens: Int[np.ndarray, "B T"]
    """-1 beyond the prefix."""
    first: Int[np.ndarray, "B T"]
    last: Int[np.ndarray, "B T"]
    ranks: Int[np.ndarray, " V"]

    def allowed(
        self, history: Int[Array, "B K T"], steps: Int[Array, " B"]
    ) -> Bool[Array, "B K V"]:
        rows = jnp.arange(len(steps))
        due, first, last = (jnp.asarray(table)[rows, steps, None, None] for table in self[:3])
        ahead = jnp.arange(history.shape[-1]) >= steps[:, None, None]
        following = ((history == self.tokens[:, None]) | ahead).all(axis=-1, keepdims=True)
        completes = (first <= self.ranks) & (self.ranks < last)
        return (due < 0) | ~following | completes | (jnp.arange(len(self.ranks)) == due)


class Alphabet:
    """A vocabulary in alphabetical order, from which `Prefixes` are made."""

    def __init__(self, vocabulary: Vocabulary, rows: int) -> None:
        self._spellings = vocabulary.spellings + [b""] * (rows - len(vocabulary))
        order = sorted(range(rows), key=self._spellings.__getitem__)
        self._sorted = [self._spellings[token] for token in order]
        self._ranks = np.argsort(order).astype(np.int32)

    def prefixes(self, prefixes: Sequence[Sequence[int]], batch: int, room: int) -> Prefixes:
        tokens, first, last = np.full((3, batch, room), -1, np.int32)
        for row, prefix in enumerate(prefixes):
            rest = b"".join(self._spellings[token] for token in prefix)
            for step, token in enumerate(prefix[:room]):
                tokens[row, step] = token
                first[row, step] = bisect_left(self._sorted, rest)
                last[row, step] = bisect_left(self._sorted, rest + b"\xff")  # UTF-8 has no FF.
                rest = rest[len(self._spellings[token]) :]
        return Prefixes(tokens, first, last, self._ranks)
