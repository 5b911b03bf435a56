"""The encoder-decoder of Vaswani et al. (2017), and its form with the norms first.

The second is JoeyNMT's and PEGASUS's. The default sizes learn from scratch on a CPU.
"""

from dataclasses import dataclass
from typing import ClassVar

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from verbalize.flax_models.dropout import Dropout
from verbalize.flax_models.layers import Embedding, LayerNorm
from verbalize.flax_models.positions import sinusoids
from verbalize.flax_models.seq2seq import Seq2Seq, Seq2SeqConfig
from verbalize.flax_models.stacks import Decoder, Encoder, Sight, Stack
from verbalize.flax_models.sublayers import DecoderLayer, EncoderLayer, NormFirst


@dataclass(frozen=True)
class TransformerConfig(Seq2SeqConfig):
    vocabulary_size: int
    features: int = 256
    heads: int = 4
    mlp_features: int = 1024
    layers: int = 4
    activation: str = "relu"
    norm_epsilon: float = 1e-5


@dataclass(frozen=True)
class PreNormConfig(TransformerConfig):
    decoder_layers: int | None = None
    """If they are not as many as the encoder's."""


class _Stack(Stack):
    def enter(self, x: Array, sight: Sight, dropout: Dropout) -> tuple[Array, Array]:
        interleaved = jnp.stack(sinusoids(sight.positions, x.shape[-1]), axis=-1)
        return super().enter(x + interleaved.reshape(*sight.positions.shape, -1), sight, dropout)


class _Encoder(_Stack, Encoder):
    def setup(self) -> None:
        self.layers = self.new_layers(EncoderLayer, self.config.layers)


class _Decoder(_Stack, Decoder):
    def setup(self) -> None:
        self.layers = self.new_layers(DecoderLayer, self.config.layers)


class Transformer(Seq2Seq):
    config: TransformerConfig
    stacks: ClassVar[tuple[type[Stack], type[Stack]]] = _Encoder, _Decoder

    def setup(self) -> None:
        super().setup()
        self.tokens = Embedding(self.config.vocabulary_size, self.config.features, self.dtype)
        self.encoder, self.decoder = map(self.new_part, self.stacks)

    def embed_source(self, tokens: Int[Array, "B S"]) -> Float[Array, "B S D"]:
        embedded: Array = self.tokens(tokens) * self.config.features**0.5
        return embedded

    embed_target = embed_source

    def logits(self, decoded: Float[Array, "B T D"]) -> Float[Array, "B T V"]:
        return self.tokens.logits(decoded)


class _PreNormEncoderLayer(NormFirst, EncoderLayer):
    pass


class _PreNormDecoderLayer(NormFirst, DecoderLayer):
    pass


class _PreNormStack(Stack):
    def setup(self) -> None:
        self.norm = LayerNorm(self.config.norm_epsilon)

    def enter(self, x: Array, sight: Sight, dropout: Dropout) -> tuple[Array, Array]:
        sines_then_cosines = jnp.concat(sinusoids(sight.positions, x.shape[-1]), axis=-1)
        return super().enter(x + sines_then_cosines, sight, dropout)

    def leave(self, x: Array, dropout: Dropout) -> Array:
        return self.norm(x)


class _PreNormEncoder(_PreNormStack, Encoder):
    def setup(self) -> None:
        super().setup()
        self.layers = self.new_layers(_PreNormEncoderLayer, self.config.layers)


class _PreNormDecoder(_PreNormStack, Decoder):
    def setup(self) -> None:
        super().setup()
        depth = self.config.decoder_layers or self.config.layers
        self.layers = self.new_layers(_PreNormDecoderLayer, depth)


class PreNormTransformer(Transformer):
    stacks = _PreNormEncoder, _PreNormDecoder
