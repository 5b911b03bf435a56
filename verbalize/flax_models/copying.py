"""Copying from the source (See et al. 2017; Li et al. 2021), for any encoder-decoder."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jaxtyping import Array, Float, Int

from verbalize.flax_models.layers import normalized, zero_at_first

_FLOOR = 1e-8
_GATE_INPUTS = "context", "state", "embedded", "bias"
_FIRST_LOGIT = -2.0  # A pre-trained model starts by mostly generating, as it always did.


class Pointing(NamedTuple):
    gate: Float[Array, "B T"]
    """The share that is copied."""
    attention: Float[Array, "B T S"]

    def mixed(
        self, logits: Float[Array, "B T V"], source: Int[Array, "B S"]
    ) -> Float[Array, "B T V"]:
        """Log-probabilities. A token that the source has twice collects both weights."""
        generated = (1 - self.gate[..., None]) * jax.nn.softmax(logits)
        copied = self.gate[..., None] * self.attention
        rows, steps, _ = jnp.indices(copied.shape, sparse=True)
        return jnp.log(generated.at[rows, steps, source[:, None]].add(copied) + _FLOOR)

    def losses(
        self, entropy: Float[Array, "B T"], labels: Int[Array, "B T"], source: Int[Array, "B S"]
    ) -> tuple[Float[Array, "B T"], Float[Array, "B T"]]:
        """From the generator's cross-entropy, that of `mixed`, and the share that is not copied.

        The share counts only for a label that the decoder sees in the source. The paper counts
        all, and so rewards copying where it must be wrong.
        """
        mass = jnp.where(labels[:, :, None] == source[:, None], self.attention, 0).sum(axis=-1)
        share = (1 - self.gate) * jnp.exp(-entropy) + self.gate * mass
        return -jnp.log(share + _FLOOR), (1 - self.gate) * (mass > 0)


class CopyHead(nn.Module):
    @staticmethod
    def first_weights(features: int) -> dict[str, np.ndarray]:
        return {name: np.ones(features, np.float32) for name in _GATE_INPUTS}

    @nn.compact
    def __call__(
        self,
        attention: Float[Array, "B T S"],
        context: Float[Array, "B T D"],
        state: Float[Array, "B T D"],
        embedded: Float[Array, "B T D"],
    ) -> Pointing:
        """The gate reads its inputs normalised, since in T5 their sizes differ ten thousandfold."""
        features = state.shape[-1]
        inputs = *(normalized(x, _FLOOR) for x in (context, state, embedded)), jnp.ones(features)
        logit = sum(
            (x * zero_at_first(name, (features,), ("embed",))).sum(axis=-1)
            for name, x in zip(_GATE_INPUTS, inputs, strict=True)
        )
        return Pointing(jax.nn.sigmoid(_FIRST_LOGIT + logit * features**-0.5), attention)
