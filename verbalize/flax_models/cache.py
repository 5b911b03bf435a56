"""What a decoder remembers between the steps of a search."""

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Bool, Int

from verbalize.flax_models.attention import Memory
from verbalize.flax_models.stacks import Past, Sight


class DecoderCache(struct.PyTreeNode):
    """Keys and values for K hypotheses per input, one `Memory` per layer.

    The hypotheses of an input are K queries into shared memories. Each step writes the next K
    slots of a ring, and nothing is moved afterwards: when beams are reordered, or a row takes a new
    input, only `ancestors` changes. A prompt has its own slots, after the ring.
    """

    past: tuple[Memory, ...]
    ancestors: Bool[Array, "B K slots"]
    position: Int[Array, " B"]
    """Of this step's token in its text."""
    step: Int[Array, ""]
    room: int = struct.field(pytree_node=False)

    @classmethod
    def empty(cls, like: tuple[Memory, ...], width: int, room: int) -> "DecoderCache":
        """A cache for `width` hypotheses of up to `room` tokens."""
        batch, heads, _, features = like[0].values.shape
        values = jnp.zeros((batch, heads, room * width, features), like[0].values.dtype)
        past = (Memory(values.swapaxes(2, 3), values),) * len(like)
        ancestors = jnp.zeros((batch, width, room * width), bool)
        return cls(past, ancestors, jnp.zeros(batch, jnp.int32), jnp.int32(0), room)

    def after(self, prompt: tuple[Memory, ...], seen: Bool[Array, "B P"]) -> "DecoderCache":
        """With the `seen` tokens of a prompt before every hypothesis."""
        past = tuple(
            Memory(
                jnp.concat([ring.keys, own.keys], axis=3),
                jnp.concat([ring.values, own.values], axis=2),
            )
            for ring, own in zip(self.past, prompt, strict=True)
        )
        by_all = jnp.repeat(seen[:, None], self.ancestors.shape[1], axis=1)
        ancestors = jnp.concat([self.ancestors, by_all], axis=2)
        return self.replace(past=past, ancestors=ancestors, position=seen.sum(1, dtype=jnp.int32))

    @property
    def sight(self) -> Sight:
        return Sight(self.position[:, None], self._offsets(), self.ancestors)

    @property
    def pasts(self) -> list[Past]:
        return [(past, self._slot) for past in self.past]

    @property
    def _slot(self) -> Int[Array, ""]:
        """The first of the K slots that this step writes."""
        return self.step % self.room * self.ancestors.shape[1]

    def _offsets(self) -> Int[Array, "#B 1 slots"]:
        """Each slot's position relative to this step."""
        batch, width, slots = self.ancestors.shape
        ring = -((self.step - jnp.arange(self.room * width) // width) % self.room)
        if slots == len(ring):
            return ring[None, None]
        prompt = jnp.arange(slots - len(ring)) - self.position[:, None]
        return jnp.concat([jnp.tile(ring, (batch, 1)), prompt], axis=1)[:, None]

    def branch(self, parents: Int[Array, "B K"]) -> "DecoderCache":
        """Lets each hypothesis see what its parent saw, and its own new token."""
        _, width, slots = self.ancestors.shape
        inherited = jnp.take_along_axis(self.ancestors, parents[:, :, None], axis=1)
        own = jax.nn.one_hot(self._slot + jnp.arange(width), slots, dtype=bool)
        return self.replace(ancestors=inherited | own)

    def advanced(self, past: tuple[Memory, ...]) -> "DecoderCache":
        return self.replace(past=past, position=self.position + 1, step=self.step + 1)
