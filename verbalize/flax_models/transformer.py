"""The encoder-decoder of Vaswani et al. (2017), at a size that learns from scratch on a CPU."""

from dataclasses import dataclass

from jaxtyping import Array, Float, Int

from verbalize.flax_models.dropout import Dropout
from verbalize.flax_models.layers import Embedding
from verbalize.flax_models.positions import sinusoids
from verbalize.flax_models.post_norm import DecoderLayer, EncoderLayer
from verbalize.flax_models.seq2seq import Seq2Seq
from verbalize.flax_models.stacks import Decoder, Encoder, Sight, Stack


@dataclass(frozen=True)
class TransformerConfig:
    vocabulary_size: int
    features: int = 256
    heads: int = 4
    mlp_features: int = 1024
    layers: int = 4
    activation: str = "relu"
    norm_epsilon: float = 1e-5
    additions: tuple[str, ...] = ()


class _Stack(Stack):
    def enter(self, x: Array, sight: Sight, dropout: Dropout) -> tuple[Array, Array]:
        return super().enter(x + sinusoids(sight.positions, x.shape[-1]), sight, dropout)


class _Encoder(_Stack, Encoder):
    def setup(self) -> None:
        self.layers = self.new_layers(EncoderLayer, self.config.layers)


class _Decoder(_Stack, Decoder):
    def setup(self) -> None:
        self.layers = self.new_layers(DecoderLayer, self.config.layers)


class Transformer(Seq2Seq):
    config: TransformerConfig

    def setup(self) -> None:
        super().setup()
        self.tokens = Embedding(self.config.vocabulary_size, self.config.features, self.dtype)
        self.encoder, self.decoder = self.new_part(_Encoder), self.new_part(_Decoder)

    def embed_source(self, tokens: Int[Array, "B S"]) -> Float[Array, "B S D"]:
        embedded: Array = self.tokens(tokens) * self.config.features**0.5
        return embedded

    embed_target = embed_source

    def logits(self, decoded: Float[Array, "B T D"]) -> Float[Array, "B T V"]:
        return self.tokens.logits(decoded)
