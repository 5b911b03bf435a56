"""BERT (Devlin et al. 2019). RoBERTa is the same network with other position numbers."""

from dataclasses import dataclass

import jax.numpy as jnp
from flax import linen as nn
from jaxtyping import Array, Float, Int

from verbalize.flax_models.attention import Attention, Memory
from verbalize.flax_models.dropout import NO_DROPOUT, Dropout
from verbalize.flax_models.layers import Embedding, FeedForward, LayerNorm
from verbalize.flax_models.stacks import Part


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


class BertLayer(Part):
    config: BertConfig

    def setup(self) -> None:
        config = self.config
        self.attention = self.new_attention()
        self.attention_norm = LayerNorm(config.norm_epsilon)
        self.mlp = FeedForward(config.mlp_features, (config.activation,), self.dtype, use_bias=True)
        self.mlp_norm = LayerNorm(config.norm_epsilon)

    @nn.nowrap
    def new_attention(self) -> Attention:
        config, width = self.config, self.config.features // self.config.heads
        sizes = config.features, config.heads, width
        return Attention(*sizes, self.dtype, self.attend, use_bias=True, logit_scale=width**-0.5)

    def __call__(
        self, x: Float[Array, "B S D"], bias: Float[Array, "B 1 S S"], dropout: Dropout
    ) -> Float[Array, "B S D"]:
        return self.mixed(self.attended(x, self.attention.memorize(x), bias, dropout), dropout)

    def attended(self, x: Array, memory: Memory, bias: Array, dropout: Dropout) -> Array:
        attended = self.attention(x, memory, bias, dropout)
        return self.attention_norm(x + dropout(attended, *self.path, "attended"))

    def mixed(self, x: Array, dropout: Dropout) -> Array:
        # Unlike T5, BERT drops no hidden units.
        return self.mlp_norm(x + dropout(self.mlp(x, NO_DROPOUT), *self.path, "mixed"))
