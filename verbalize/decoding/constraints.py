"""Limits on what a search may write."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from verbalize.text.vocabulary import MAX_BEGUN_BYTES, Vocabulary

_LEAST_BYTES = 4


class Writable(NamedTuple):
    """Rules out control tokens, the unknown token, and rows that no piece stands for."""

    mask: Bool[np.ndarray, " V"]

    @classmethod
    def of(cls, vocabulary: Vocabulary, rows: int) -> "Writable":
        return cls(np.array(vocabulary.writable(rows)))

    def allowed(self, history: Int[Array, "B K T"], steps: Int[Array, " B"]) -> Bool[Array, " V"]:
        return jnp.asarray(self.mask)


class Begun(NamedTuple):
    """Makes each text begin with given bytes, in any tokens: `Liverp` may become `Liver pool`.

    After each number of those bytes, a token may spell some of the rest, or all of it and more. In
    alphabetical order the latter are a range, `first` to before `last`.
    """

    partial: Int[np.ndarray, "B bytes bytes"]
    first: Int[np.ndarray, "B bytes"]
    last: Int[np.ndarray, "B bytes"]
    ranks: Int[np.ndarray, " V"]
    sizes: Int[np.ndarray, " V"]

    def allowed(
        self, history: Int[Array, "B K T"], steps: Int[Array, " B"]
    ) -> Bool[Array, "B K V"]:
        is_written = jnp.arange(history.shape[-1]) < steps[:, None, None]
        written = (jnp.asarray(self.sizes)[history] * is_written).sum(axis=-1)
        place = jnp.arange(len(steps))[:, None], jnp.minimum(written, MAX_BEGUN_BYTES)
        partial, first, last = (jnp.asarray(table)[place] for table in self[:3])
        completes = (first[..., None] <= self.ranks) & (self.ranks < last[..., None])
        rows, beams, _ = jnp.indices(partial.shape, sparse=True)
        return completes.at[rows, beams, partial].set(True, mode="drop")


class Alphabet:
    """A vocabulary in alphabetical order, from which `Begun` is made."""

    def __init__(self, vocabulary: Vocabulary, rows: int) -> None:
        spellings = vocabulary.spellings + [b""] * (rows - len(vocabulary))
        order = sorted(range(rows), key=spellings.__getitem__)
        self._sorted, self._ranks = (
            [spellings[t] for t in order],
            np.argsort(order).astype(np.int32),
        )
        self._sizes = np.array(list(map(len, spellings)), np.int32)
        # A letter has its own piece and that of its byte. The rarer one comes later.
        self._tokens = {spellings[token]: token for token in reversed(range(rows))}

    def begun(self, beginnings: Sequence[Sequence[bytes]], batch: int) -> Begun:
        """Each beginning is given in the pieces that the tokeniser would choose."""
        shape, none = (batch, MAX_BEGUN_BYTES + 1), len(self._sorted)
        partial = np.full((*shape, MAX_BEGUN_BYTES), none, np.int32)
        first, last = np.zeros(shape, np.int32), np.full(shape, none, np.int32)
        for row, pieces in enumerate(beginnings):
            beginning, sizes = b"".join(pieces), list(map(len, pieces))
            usual = dict(zip(accumulate([0, *sizes]), sizes, strict=False))
            for written in range(len(beginning)):
                rest = beginning[written:]
                first[row, written] = bisect_left(self._sorted, rest)
                last[row, written] = bisect_left(self._sorted, rest + b"\xff")  # UTF-8 has no FF.
                # A bare space or a letter is always likely, and would lead off into fragments.
                for size in range(min(usual.get(written, 1), _LEAST_BYTES), len(rest)):
                    partial[row, written, size] = self._tokens.get(rest[:size], none)
        return Begun(partial, first, last, self._ranks, self._sizes)
