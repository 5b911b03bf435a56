"""Self-attention over a lattice (Sperber et al. 2019): its positions, masks and marginals.

A batch gives each token's K outgoing edges, so that a packed row is one lattice in several pieces:

- `encoder_strides`, "B S K": how many places ahead each edge ends.
- `encoder_shares`, "B S K": its probability, or 0 for no edge.
- `encoder_entries`, "B S": the probability that a path begins at the token.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import linen as nn
from jax.scipy.linalg import solve_triangular
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Int

from verbalize.errors import SettingError, choose
from verbalize.flax_models.attention import Attention, probability_bias, same_segment
from verbalize.flax_models.dropout import NO_DROPOUT, Dropout
from verbalize.flax_models.stacks import Sight

Probabilities = Float[Array, "B S S"]


class Lattice(NamedTuple):
    """Its nodes are in topological order. No node stands for the start, since T5 has none."""

    edges: Probabilities
    entries: Float[Array, "B S"]

    @classmethod
    def of(cls, batch: Mapping[str, Any]) -> "Lattice | None":
        if "encoder_strides" not in batch:
            return None
        strides, shares = batch["encoder_strides"], jnp.float32(batch["encoder_shares"])
        places = jnp.arange(strides.shape[1])
        leads = (places[:, None] + strides)[..., None] == places
        edges = jnp.where(leads, shares[..., None], 0).sum(axis=2)
        return cls(edges, jnp.float32(batch["encoder_entries"]))

    def positions(self) -> Int[Array, "B S"]:
        """The length of the longest path to each node."""

        def passed(node: Array, lengths: Array) -> Array:
            return jnp.maximum(lengths, jnp.where(leads[:, node], lengths[:, node, None] + 1, 0))

        leads, first = jnp.greater(self.edges, 0), jnp.zeros(self.entries.shape, jnp.int32)
        return jax.lax.fori_loop(0, first.shape[1], passed, first)

    def forward(self) -> Probabilities:
        """That a path through the row's node later visits the column's: F = I + F W."""
        identity = jnp.broadcast_to(jnp.eye(self.edges.shape[1]), self.edges.shape)
        return solve_triangular(identity - self.edges, identity, unit_diagonal=True)

    def marginals(self) -> Float[Array, "B S"]:
        return (self.entries[..., None] * self.forward()).sum(axis=1)

    def reversed(self, onward: Probabilities) -> Probabilities:
        """From the chance of going to a node, that of having come from one, by Bayes' rule."""
        marginals = self.marginals()
        joint = (marginals[..., None] * onward).swapaxes(1, 2)
        return joint / jnp.where(marginals > 0, marginals, 1)[..., None]


def _both_ways(lattice: Lattice, onward: Probabilities) -> Probabilities:
    return jnp.maximum(onward, lattice.reversed(onward))


_REACHES: dict[str, Callable[[Lattice], list[Probabilities]]] = {
    "both": lambda lattice: [_both_ways(lattice, lattice.forward())],
    "directional": lambda lattice: [lattice.forward(), lattice.reversed(lattice.forward())],
    "forward": lambda lattice: [lattice.forward()],
    "backward": lambda lattice: [lattice.reversed(lattice.forward())],
    "neighbours": lambda lattice: [
        _both_ways(lattice, lattice.edges + jnp.eye(lattice.edges.shape[1]))
    ],
    "unmasked": lambda lattice: [jnp.ones_like(lattice.edges)],
}
"""What the heads see, in turn."""


@dataclass(frozen=True)
class LatticeMask:
    reach: str = "both"
    binary: bool = False
    marginals: bool = True

    @classmethod
    def named(cls, listed: str) -> "LatticeMask":
        """
        >>> LatticeMask.named("binary, directional")
        LatticeMask(reach='directional', binary=True, marginals=True)
        """
        known = {name: name for name in (*_REACHES, "probabilistic", "binary", "no_marginals")}
        names = {choose("lattice attention", n, known) for n in listed.replace(",", " ").split()}
        for rivals in names & _REACHES.keys(), names & {"probabilistic", "binary"}:
            if len(rivals) > 1:
                raise SettingError(f"LATTICE_ATTENTION takes one of {', '.join(sorted(rivals))}.")
        (reach,) = names & _REACHES.keys() or {cls.reach}
        return cls(reach, "binary" in names, "no_marginals" not in names)

    def sight(self, lattice: Lattice, segments: Int[Array, "B S"], heads: int) -> Sight:
        reaches, positions = _REACHES[self.reach](lattice), lattice.positions()
        by_head = reaches if len(reaches) == 1 else (reaches * heads)[:heads]
        reach = jnp.stack(by_head, axis=1)
        offsets = positions[:, None, :] - positions[:, :, None]
        weights = probability_bias(jnp.sign(reach) if self.binary else reach)
        return Sight(positions, offsets, same_segment(segments, segments), weights)

    def source_bias(self, lattice: Lattice) -> Float[Array, "B 1 1 S"] | float:
        """For the decoder's attention to the nodes."""
        return probability_bias(lattice.marginals())[:, None, None] if self.marginals else 0.0


class LatticeSelfAttention(nn.Module):
    """For another network. Ours give the same bias to the attention that they have already."""

    heads: int
    mask: LatticeMask = LatticeMask()
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(
        self, x: Float[Array, "B S D"], lattice: Lattice, dropout: Dropout = NO_DROPOUT
    ) -> Float[Array, "B S D"]:
        features, width = x.shape[-1], x.shape[-1] // self.heads
        attention = Attention(features, self.heads, width, self.dtype, logit_scale=width**-0.5)
        sight = self.mask.sight(lattice, jnp.int32(lattice.marginals() > 0), self.heads)
        return attention(x, attention.memorize(x), sight.bias, dropout)
