"""What the Transformers have in common: a stack of layers that encodes, and one that decodes."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from flax import linen as nn
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, Int

from verbalize.flax_models.attention import (
    Attend,
    Memory,
    attend_plainly,
    same_segment,
    visibility_bias,
)
from verbalize.flax_models.dropout import Dropout

P = TypeVar("P", bound="Part")
Source = Memory | Float[Array, "B S D"]
"""In training a layer makes its own memory of the source, so that `remat` drops it."""
Past = tuple[Memory, Int[Array, ""]]
"""In a search: a layer's memory of the earlier steps, and the slot for this one."""


class Part(nn.Module):
    """`dtype` is that of the matrix products; all else is float32.

    With `remat`, the backward pass computes each layer's activations again from its input.
    """

    config: Any
    dtype: DTypeLike = jnp.float32
    attend: Attend = attend_plainly
    remat: bool = False

    @nn.nowrap
    def new_part(self, kind: type[P]) -> P:
        return kind(self.config, self.dtype, self.attend, self.remat)

    @nn.nowrap
    def new_layers(self, kind: type[P], count: int) -> list[P]:
        return [self.new_part(nn.remat(kind) if self.remat else kind) for _ in range(count)]


class Sight(NamedTuple):
    """Where each token stands, and which keys it sees."""

    positions: Int[Array, "B T"]
    offsets: Int[Array, "#B #T S"]
    """Each key's position relative to the token's."""
    visible: Bool[Array, "B T S"]
    weights: Float[Array, "B #H T S"] | float = 0.0
    """The logarithm of how much each key counts."""

    @property
    def bias(self) -> Float[Array, "B #H T S"]:
        return visibility_bias(self.visible) + self.weights

    @classmethod
    def whole(cls, segments: Int[Array, "B T"]) -> "Sight":
        # Packed examples are contiguous, so offsets in the row are offsets in the example.
        places = jnp.arange(segments.shape[1])
        starts = jnp.where(segments != jnp.roll(segments, 1, axis=1), places, 0)
        offsets = (places[None, :] - places[:, None])[None]
        return cls(places - jax.lax.cummax(starts, 1), offsets, same_segment(segments, segments))

    @classmethod
    def causal(cls, segments: Int[Array, "B T"], block: Bool[Array, "B T"]) -> "Sight":
        """A token sees those before it. The tokens of an example's `block` all see each other."""
        positions, offsets, visible, _ = cls.whole(segments)
        return cls(
            positions, offsets, visible & ((offsets <= 0) | block[:, None] & block[..., None])
        )


class Glance(NamedTuple):
    """A decoder layer's look at the source."""

    query: Float[Array, "B T D"]
    context: Float[Array, "B T D"]
    """The layer's state just afterwards."""


class Stack(Part):
    """A subclass sets `layers`, and says how positions enter and what follows the last layer."""

    def enter(
        self, x: Float[Array, "B T D"], sight: Sight, dropout: Dropout
    ) -> tuple[Float[Array, "B T D"], Float[Array, "B #H T S"]]:
        """The first layer's input, and every layer's bias."""
        return dropout(x, *self.path, "input"), sight.bias

    def leave(self, x: Float[Array, "B T D"], dropout: Dropout) -> Float[Array, "B T D"]:
        return x


class Encoder(Stack):
    def __call__(
        self, x: Float[Array, "B S D"], sight: Sight, dropout: Dropout
    ) -> Float[Array, "B S D"]:
        x, bias = self.enter(x, sight, dropout)
        for layer in self.layers:
            x = layer(x, bias, dropout)
        return self.leave(x, dropout)


class Decoder(Stack):
    def memorize(self, encoded: Float[Array, "B S D"]) -> tuple[Memory, ...]:
        return tuple(layer.encoder_decoder_attention.memorize(encoded) for layer in self.layers)

    def __call__(
        self,
        x: Float[Array, "B T D"],
        sight: Sight,
        sources: Sequence[Source],
        source_bias: Float[Array, "B 1 #T S"],
        dropout: Dropout,
        pasts: Sequence[Past] = (),
    ) -> tuple[Float[Array, "B T D"], Glance, tuple[Memory, ...]]:
        """The final states, the last layer's glance, and each layer's memory of the tokens."""
        (x, bias), written = self.enter(x, sight, dropout), []
        for place, layer in enumerate(self.layers):
            past = pasts[place] if pasts else None
            x, glance, own = layer(x, bias, sources[place], source_bias, dropout, past)
            written.append(own)
        return self.leave(x, dropout), glance, tuple(written)

    def attention_of(
        self, glance: Glance, source: Source, source_bias: Float[Array, "B 1 #T S"]
    ) -> Float[Array, "B T S"]:
        """The last layer's weights on the source, averaged over its heads."""
        attention = self.layers[-1].encoder_decoder_attention
        weights: Array = attention.weights(glance.query, attention.memorize(source), source_bias)
        return weights.mean(axis=1)
