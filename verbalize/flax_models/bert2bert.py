"""An encoder-decoder whose two halves each start as BERT (Rothe et al. 2020)."""

from dataclasses import dataclass

from flax import linen as nn
from flax.linen.partitioning import param_with_axes
from jaxtyping import Array, Float, Int

from verbalize.flax_models.attention import Memory, visibility_bias
from verbalize.flax_models.bert import BertConfig, BertLayer
from verbalize.flax_models.dropout import Dropout
from verbalize.flax_models.layers import ACTIVATIONS, Dense, Embedding, LayerNorm
from verbalize.flax_models.seq2seq import Seq2Seq
from verbalize.flax_models.stacks import Decoder, Encoder, Glance, Past, Sight, Source, Stack


@dataclass(frozen=True)
class Bert2BertConfig(BertConfig):
    additions: tuple[str, ...] = ()


class _DecoderLayer(BertLayer):
    def setup(self) -> None:
        super().setup()
        self.encoder_decoder_attention = self.new_attention()
        self.encoder_decoder_attention_norm = LayerNorm(self.config.norm_epsilon)

    def __call__(  # type: ignore[override]
        self,
        x: Float[Array, "B T D"],
        bias: Float[Array, "B 1 T T"],
        source: Source,
        source_bias: Float[Array, "B 1 #T S"],
        dropout: Dropout,
        past: Past | None,
    ) -> tuple[Float[Array, "B T D"], Glance, Memory]:
        own = self.attention.memorize(x, past)
        query = self.attended(x, own, bias, dropout)
        cross = self.encoder_decoder_attention
        read = cross(query, cross.memorize(source), source_bias, dropout)
        x = self.encoder_decoder_attention_norm(query + dropout(read, *self.path, "read"))
        return self.mixed(x, dropout), Glance(query, x), own


class _Bert(Stack):
    """There is one type of token, so the import adds its embedding to those of the positions."""

    @nn.nowrap
    def set_up(self, layer: type[BertLayer]) -> None:
        config = self.config
        self.tokens = Embedding(config.vocabulary_size, config.features, self.dtype)
        self.positions = Embedding(config.positions, config.features, self.dtype)
        self.norm = LayerNorm(config.norm_epsilon)
        self.layers = self.new_layers(layer, config.layers)

    def enter(self, x: Array, sight: Sight, dropout: Dropout) -> tuple[Array, Array]:
        x = self.norm(x + self.positions(sight.positions))
        return dropout(x, *self.path, "input"), visibility_bias(sight.visible)


class _Encoder(_Bert, Encoder):
    def setup(self) -> None:
        self.set_up(BertLayer)


class _Decoder(_Bert, Decoder):
    def setup(self) -> None:
        self.set_up(_DecoderLayer)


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
