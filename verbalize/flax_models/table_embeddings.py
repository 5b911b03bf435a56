"""Tells the encoder where in a table each token stands (Li et al. 2021)."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jaxtyping import Array, Float

from verbalize.flax_models.layers import zero_at_first

_SIZES = {"types": 4, "rows": 512, "columns": 512}


class TableEmbeddings(nn.Module):
    """They start at zero, so that the first step has the pre-trained model."""

    @staticmethod
    def first_weights(features: int) -> dict[str, np.ndarray]:
        return {name: np.ones((size, features), np.float32) for name, size in _SIZES.items()}

    @nn.compact
    def __call__(
        self, x: Float[Array, "B S D"], batch: Mapping[str, Array]
    ) -> Float[Array, "B S D"]:
        """Reads `encoder_types`, `encoder_rows` and `encoder_columns`."""
        # In units of the token's own embedding, which is 500 times larger in T5 than in BERT.
        unit = jax.lax.stop_gradient(jnp.sqrt(jnp.mean(x * x, axis=-1, keepdims=True)))
        for name, size in _SIZES.items():
            table = zero_at_first(name, (size, x.shape[-1]), ("vocab", "embed"))
            x += unit * table[jnp.minimum(batch.get(f"encoder_{name}", 0), size - 1)]
        return x
