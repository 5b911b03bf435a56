"""T5 1.0, 1.1 and Flan-T5 (Raffel et al. 2020) in any size."""

from dataclasses import dataclass

from flax import linen as nn
from jaxtyping import Array, Float, Int

from verbalize.flax_models.attention import Attention, Memory
from verbalize.flax_models.dropout import Dropout
from verbalize.flax_models.layers import Dense, Embedding, FeedForward, RMSNorm
from verbalize.flax_models.positions import RelativeBias
from verbalize.flax_models.seq2seq import Seq2Seq, Seq2SeqConfig
from verbalize.flax_models.stacks import Decoder, Encoder, Glance, Part, Past, Sight, Source, Stack


@dataclass(frozen=True)
class T5Config(Seq2SeqConfig):
    """The shape of a T5. The defaults are those of T5-small 1.0."""

    vocabulary_size: int = 32128
    features: int = 512
    heads: int = 8
    head_features: int = 64
    mlp_features: int = 2048
    mlp_activations: tuple[str, ...] = ("relu",)
    encoder_layers: int = 6
    decoder_layers: int = 6
    position_buckets: int = 32
    max_distance: int = 128
    norm_epsilon: float = 1e-6
    tied_logits: bool = True
    scaled_logits: bool = True


class _Part(Part):
    """Builds the layers that the encoder and the decoder have in common."""

    config: T5Config

    @nn.nowrap
    def new_norm(self) -> RMSNorm:
        return RMSNorm(self.config.norm_epsilon)

    @nn.nowrap
    def new_attention(self) -> Attention:
        config = self.config
        return Attention(
            config.features, config.heads, config.head_features, self.dtype, self.attend
        )

    @nn.nowrap
    def new_mlp(self) -> FeedForward:
        return FeedForward(self.config.mlp_features, self.config.mlp_activations, self.dtype)

    @nn.nowrap
    def new_relative_bias(self, *, bidirectional: bool) -> RelativeBias:
        config = self.config
        return RelativeBias(
            config.heads, config.position_buckets, config.max_distance, bidirectional
        )


class _EncoderLayer(_Part):
    def setup(self) -> None:
        self.pre_attention_layer_norm = self.new_norm()
        self.attention = self.new_attention()
        self.pre_mlp_layer_norm = self.new_norm()
        self.mlp = self.new_mlp()

    def __call__(
        self, x: Float[Array, "B S D"], bias: Float[Array, "B H S S"], dropout: Dropout
    ) -> Float[Array, "B S D"]:
        normed = self.pre_attention_layer_norm(x)
        attended = self.attention(normed, self.attention.memorize(normed), bias, dropout)
        x += dropout(attended, *self.path, "attended")
        return x + dropout(self.mlp(self.pre_mlp_layer_norm(x), dropout), *self.path, "mixed")


class _DecoderLayer(_Part):
    def setup(self) -> None:
        self.pre_self_attention_layer_norm = self.new_norm()
        self.self_attention = self.new_attention()
        self.pre_cross_attention_layer_norm = self.new_norm()
        self.encoder_decoder_attention = self.new_attention()
        self.pre_mlp_layer_norm = self.new_norm()
        self.mlp = self.new_mlp()

    def __call__(
        self,
        x: Float[Array, "B T D"],
        bias: Float[Array, "B H T T"],
        source: Source,
        source_bias: Float[Array, "B 1 #T S"],
        dropout: Dropout,
        past: Past | None,
    ) -> tuple[Float[Array, "B T D"], Glance, Memory]:
        normed = self.pre_self_attention_layer_norm(x)
        own = self.self_attention.memorize(normed, past)
        x += dropout(self.self_attention(normed, own, bias, dropout), *self.path, "attended")
        query, cross = self.pre_cross_attention_layer_norm(x), self.encoder_decoder_attention
        x += dropout(cross(query, cross.memorize(source), source_bias, dropout), *self.path, "read")
        mixed = dropout(self.mlp(self.pre_mlp_layer_norm(x), dropout), *self.path, "mixed")
        return x + mixed, Glance(query, x), own


class _Stack(_Part, Stack):
    def enter(self, x: Array, sight: Sight, dropout: Dropout) -> tuple[Array, Array]:
        bias = self.relpos_bias(sight.offsets) + sight.bias
        return dropout(x, *self.path, "input"), bias


class _Encoder(_Stack, Encoder):
    def setup(self) -> None:
        self.relpos_bias = self.new_relative_bias(bidirectional=True)
        self.layers = self.new_layers(_EncoderLayer, self.config.encoder_layers)
        self.encoder_norm = self.new_norm()

    def leave(self, x: Array, dropout: Dropout) -> Array:
        return dropout(self.encoder_norm(x), *self.path, "output")


class _Decoder(_Stack, Decoder):
    def setup(self) -> None:
        config = self.config
        self.relpos_bias = self.new_relative_bias(bidirectional=False)
        self.layers = self.new_layers(_DecoderLayer, config.decoder_layers)
        self.decoder_norm = self.new_norm()
        if not config.tied_logits:
            self.logits_dense = Dense(config.vocabulary_size, ("embed", "vocab"), self.dtype)

    def leave(self, x: Array, dropout: Dropout) -> Array:
        return dropout(self.decoder_norm(x), *self.path, "output")


class T5(Seq2Seq):
    config: T5Config

    def setup(self) -> None:
        super().setup()
        config = self.config
        self.token_embedder = Embedding(config.vocabulary_size, config.features, self.dtype)
        self.encoder, self.decoder = self.new_part(_Encoder), self.new_part(_Decoder)

    def embed_source(self, tokens: Int[Array, "B S"]) -> Float[Array, "B S D"]:
        return self.token_embedder(tokens)

    embed_target = embed_source

    def logits(self, decoded: Float[Array, "B T D"]) -> Float[Array, "B T V"]:
        if self.config.scaled_logits:
            decoded *= self.config.features**-0.5
        if self.config.tied_logits:
            return self.token_embedder.logits(decoded)
        return self.decoder.logits_dense(decoded)
