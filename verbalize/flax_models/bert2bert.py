"""An encoder-decoder whose two halves each start as BERT (Rothe et al. 2020)."""

from dataclasses import dataclass

from flax import linen as nn
from flax.linen.partitioning import param_with_axes
from jaxtyping import Array, Float, Int

from verbalize.flax_models.bert import BertConfig
from verbalize.flax_models.dropout import Dropout
from verbalize.flax_models.layers import ACTIVATIONS, Dense, Embedding, LayerNorm
from verbalize.flax_models.seq2seq import Seq2Seq, Seq2SeqConfig
from verbalize.flax_models.stacks import Decoder, Encoder, Sight, Stack
from verbalize.flax_models.sublayers import DecoderLayer, EncoderLayer, Sublayers


@dataclass(frozen=True)
class Bert2BertConfig(BertConfig, Seq2SeqConfig):
    pass


class _Bert(Stack):
    """There is one type of token, so the import adds its embedding to those of the positions."""

    @nn.nowrap
    def set_up(self, layer: type[Sublayers]) -> None:
        config = self.config
        self.tokens = Embedding(config.vocabulary_size, config.features, self.dtype)
        self.positions = Embedding(config.positions, config.features, self.dtype)
        self.norm = LayerNorm(config.norm_epsilon)
        self.layers = self.new_layers(layer, config.layers)

    def enter(self, x: Array, sight: Sight, dropout: Dropout) -> tuple[Array, Array]:
        x = self.norm(x + self.positions(sight.positions))
        return dropout(x, *self.path, "input"), sight.bias


class _Encoder(_Bert, Encoder):
    def setup(self) -> None:
        self.set_up(EncoderLayer)


class _Decoder(_Bert, Decoder):
    def setup(self) -> None:
        self.set_up(DecoderLayer)


class Bert2Bert(Seq2Seq):
    config: Bert2BertConfig

    def setup(self) -> None:
        super().setup()
        config = self.config
        self.encoder, self.decoder = self.new_part(_Encoder), self.new_part(_Decoder)
        self.transform = Dense(config.features, ("embed", "mlp"), self.dtype, use_bias=True)
        self.transform_norm = LayerNorm(config.norm_epsilon)
        self.bias = param_with_axes(
            "logits_bias", nn.initializers.zeros, (config.vocabulary_size,), axes=("vocab",)
        )

    def embed_source(self, tokens: Int[Array, "B S"]) -> Float[Array, "B S D"]:
        return self.encoder.tokens(tokens)

    def embed_target(self, tokens: Int[Array, "B T"]) -> Float[Array, "B T D"]:
        return self.decoder.tokens(tokens)

    def logits(self, decoded: Float[Array, "B T D"]) -> Float[Array, "B T V"]:
        x = self.transform_norm(ACTIVATIONS[self.config.activation](self.transform(decoded)))
        logits: Array = self.decoder.tokens.logits(x) + self.bias
        return logits
