"""Positions as sinusoids (Vaswani et al. 2017), and as T5's relative bias (Raffel et al. 2020)."""

import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from flax.linen.partitioning import param_with_axes
from jaxtyping import Array, Float, Int


def sinusoids(positions: Int[Array, "B T"], features: int) -> list[Float[Array, "B T D/2"]]:
    """The sines and the cosines."""
    angles = positions[..., None] * 10_000 ** -(jnp.arange(0, features, 2) / features)
    return [jnp.sin(angles), jnp.cos(angles)]


def relative_buckets(
    offsets: Int[np.ndarray, "..."], *, bidirectional: bool, buckets: int, max_distance: int
) -> Int[np.ndarray, "..."]:
    """Buckets for key position minus query position: exact when near, logarithmic when far.

    >>> offsets = np.array([-200, -8, 0, 1, 20])
    >>> relative_buckets(offsets, bidirectional=True, buckets=32, max_distance=128).tolist()
    [15, 8, 0, 17, 26]
    """
    if bidirectional:
        buckets //= 2
        first, distance = np.where(offsets > 0, buckets, 0), np.abs(offsets)
    else:
        first, distance = np.zeros_like(offsets), np.maximum(-offsets, 0)
    exact = buckets // 2
    share = np.log(np.maximum(distance, 1) / exact) / np.log(max_distance / exact)
    # Distances such as 16 and 64 lie on a boundary, and rounding must not move them below it.
    far = np.minimum(exact + (share * (buckets - exact) + 1e-6).astype(int), buckets - 1)
    return first + np.where(distance < exact, distance, far)


class RelativeBias(nn.Module):
    heads: int
    buckets: int
    max_distance: int
    bidirectional: bool

    @nn.compact
    def __call__(self, offsets: Int[Array, "B T S"]) -> Float[Array, "B H T S"]:
        table = param_with_axes(
            "rel_embedding",
            nn.initializers.variance_scaling(1.0, "fan_avg", "uniform"),
            (self.heads, self.buckets),
            axes=("heads", "relpos_buckets"),
        )
        reach = self.max_distance
        bucket_of = relative_buckets(
            np.arange(-reach, reach + 1),
            bidirectional=self.bidirectional,
            buckets=self.buckets,
            max_distance=reach,
        )
        by_offset = jnp.asarray(table, jnp.float32)[:, bucket_of]
        return by_offset[:, jnp.clip(offsets, -reach, reach) + reach].swapaxes(0, 1)
