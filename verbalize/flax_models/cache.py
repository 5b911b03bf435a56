"""What a decoder remembers between the steps of a search."""

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Bool, Float, Int

from verbalize.flax_models.attention import Memory


class DecoderCache(struct.PyTreeNode):
    """Keys and values for K hypotheses per input, one `Memory` per layer.

    The hypotheses of an input are K queries into shared memories. Each step writes the next K
    slots of a ring, and nothing is moved afterwards: when beams are reordered, or a row takes a new
    input, only `ancestors` changes.
    """

    source: tuple[Memory, ...]
    source_bias: Float[Array, "B 1 1 S"]
    past: tuple[Memory, ...]
    ancestors: Bool[Array, "B K TK"]
    step: Int[Array, ""]

    @classmethod
    def empty(
        cls, source: tuple[Memory, ...], source_bias: Float[Array, "B 1 1 S"], width: int, room: int
    ) -> "DecoderCache":
        """A cache for `width` hypotheses of up to `room` tokens."""
        batch, heads, _, features = source[0].values.shape
        values = jnp.zeros((batch, heads, room * width, features), source[0].values.dtype)
        past = (Memory(values.swapaxes(2, 3), values),) * len(source)
        ancestors = jnp.zeros((batch, width, room * width), bool)
        return cls(source, source_bias, past, ancestors, jnp.int32(0))

    @property
    def slot(self) -> Int[Array, ""]:
        """The first of the K slots that this step writes."""
        _, width, slots = self.ancestors.shape
        return self.step * width % slots

    def offsets(self) -> Int[Array, "1 1 TK"]:
        """Each slot's position relative to this step."""
        _, width, slots = self.ancestors.shape
        return -((self.step - jnp.arange(slots) // width) % (slots // width))[None, None]

    def branch(self, parents: Int[Array, "B K"]) -> "DecoderCache":
        """Lets each hypothesis see what its parent saw, and its own new token."""
        _, width, slots = self.ancestors.shape
        inherited = jnp.take_along_axis(self.ancestors, parents[:, :, None], axis=1)
        own = jax.nn.one_hot(self.slot + jnp.arange(width), slots, dtype=bool)
        return self.replace(ancestors=inherited | own)
