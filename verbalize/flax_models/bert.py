"""BERT (Devlin et al. 2019). RoBERTa is the same network with other position numbers."""

from dataclasses import dataclass

import jax.numpy as jnp
from flax import linen as nn
from jaxtyping import Array, Float, Int

from verbalize.flax_models.layers import Embedding, LayerNorm


@dataclass(frozen=True)
class BertConfig:
    vocabulary_size: int
    features: int
    heads: int
    mlp_features: int
    layers: int
    positions: int
    token_types: int
    activation: str = "gelu"
    norm_epsilon: float = 1e-12
    first_position: int = 0


class BertEmbedder(nn.Module):
    config: BertConfig

    @nn.compact
    def __call__(
        self, tokens: Int[Array, "B S"], positions: Int[Array, "B S"], types: Int[Array, "B S"]
    ) -> Float[Array, "B S D"]:
        config = self.config
        parts = {
            "tokens": (config.vocabulary_size, tokens),
            "positions": (config.positions, positions + config.first_position),
            "types": (config.token_types, types),
        }
        embedded = jnp.zeros(())
        for name, (size, ids) in parts.items():
            embedded += Embedding(size, config.features, jnp.float32, name=name)(ids)
        return LayerNorm(config.norm_epsilon, name="norm")(embedded)
