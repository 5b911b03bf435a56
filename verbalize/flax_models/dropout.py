"""Dropout whose masks come from a counter hash.

JAX's own generator costs a third of a training step on a CPU. A mask needs no cryptographic
strength, only bits that are even and unrelated between elements, layers and steps.
"""

import zlib

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Int, UInt32


class Dropout(struct.PyTreeNode):
    """The dropout of one forward pass."""

    seed: UInt32[Array, ""] | int = 0
    rate: float = struct.field(pytree_node=False, default=0.0)
    first_row: Int[Array, ""] | int = 0
    """Where this microbatch begins, so that masks do not depend on how a step is divided."""

    def __call__(self, x: Array, *site: str) -> Array:
        """Drops elements of `x`. Every `site`, such as a module's path, has its own mask."""
        if not self.rate:
            return x
        offset = _mix(jnp.uint32(self.seed) ^ jnp.uint32(zlib.crc32("/".join(site).encode())))
        offset += jnp.uint32(self.first_row) * jnp.uint32(x.size // len(x))
        counter = jax.lax.iota(jnp.uint32, x.size).reshape(x.shape)
        keep = _mix(counter + offset) >= jnp.uint32(self.rate * 2**32)
        return jnp.where(keep, x * (1 / (1 - self.rate)), 0)


NO_DROPOUT = Dropout()


def _mix(bits: Array) -> Array:
    """MurmurHash3's finaliser."""
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * jnp.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)
