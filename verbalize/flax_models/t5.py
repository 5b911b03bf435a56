"""T5 1.0, 1.1 and Flan-T5 (Raffel et al. 2020) in any size."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import jax.numpy as jnp
from flax import linen as nn
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Int

from verbalize.flax_models.attention import (
    Attend,
    Attention,
    Memory,
    attend_plainly,
    same_segment,
    visibility_bias,
)
from verbalize.flax_models.cache import DecoderCache
from verbalize.flax_models.dropout import NO_DROPOUT, Dropout
from verbalize.flax_models.layers import Dense, Embedding, FeedForward, RMSNorm
from verbalize.flax_models.positions import RelativeBias


@dataclass(frozen=True)
class T5Config:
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


P = TypeVar("P", bound="_Part")


class _Part(nn.Module):
    """Builds the layers that the encoder and the decoder have in common."""

    config: T5Config
    dtype: DTypeLike = jnp.float32
    attend: Attend = attend_plainly
    remat: bool = False

    @nn.nowrap
    def new_part(self, kind: type[P]) -> P:
        return kind(self.config, self.dtype, self.attend, self.remat)

    @nn.nowrap
    def new_layers(self, kind: type[P], count: int) -> list[P]:
        return [self.new_part(nn.remat(kind) if self.remat else kind) for _ in range(count)]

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


class EncoderLayer(_Part):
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


class DecoderLayer(_Part):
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
        source: Memory | Float[Array, "B S D"],
        source_bias: Float[Array, "B 1 T S"],
        dropout: Dropout,
        past: tuple[Memory, Int[Array, ""]] | None = None,
    ) -> tuple[Float[Array, "B T D"], Memory]:
        """In a search, `past` is the memory of the earlier steps and the slot for this one."""
        if not isinstance(source, Memory):  # In training, made here so that `remat` drops it.
            source = self.encoder_decoder_attention.memorize(source)
        normed = self.pre_self_attention_layer_norm(x)
        own = self.self_attention.memorize(normed)
        if past is not None:
            own = past[0].write(own, past[1])
        x += dropout(self.self_attention(normed, own, bias, dropout), *self.path, "attended")
        normed = self.pre_cross_attention_layer_norm(x)
        read = self.encoder_decoder_attention(normed, source, source_bias, dropout)
        x += dropout(read, *self.path, "read")
        x += dropout(self.mlp(self.pre_mlp_layer_norm(x), dropout), *self.path, "mixed")
        return x, own


class Encoder(_Part):
    def setup(self) -> None:
        self.relpos_bias = self.new_relative_bias(bidirectional=True)
        self.layers = self.new_layers(EncoderLayer, self.config.encoder_layers)
        self.encoder_norm = self.new_norm()

    def __call__(
        self, x: Float[Array, "B S D"], segments: Int[Array, "B S"], dropout: Dropout
    ) -> Float[Array, "B S D"]:
        bias = self.relpos_bias(_offsets(x.shape[1]))
        bias += visibility_bias(same_segment(segments, segments))
        x = dropout(x, *self.path, "input")
        for layer in self.layers:
            x = layer(x, bias, dropout)
        return dropout(self.encoder_norm(x), *self.path, "output")


class Decoder(_Part):
    def setup(self) -> None:
        config = self.config
        self.relpos_bias = self.new_relative_bias(bidirectional=False)
        self.layers = self.new_layers(DecoderLayer, config.decoder_layers)
        self.decoder_norm = self.new_norm()
        if not config.tied_logits:
            self.logits_dense = Dense(config.vocabulary_size, ("embed", "vocab"), self.dtype)

    def memorize(self, encoded: Float[Array, "B S D"]) -> tuple[Memory, ...]:
        return tuple(layer.encoder_decoder_attention.memorize(encoded) for layer in self.layers)

    def __call__(
        self,
        x: Float[Array, "B T D"],
        segments: Int[Array, "B T"],
        encoded: Float[Array, "B S D"],
        source_segments: Int[Array, "B S"],
        dropout: Dropout,
    ) -> Float[Array, "B T D"]:
        offsets = _offsets(x.shape[1])
        bias = self.relpos_bias(offsets)
        bias += visibility_bias(same_segment(segments, segments) & (offsets <= 0))
        source_bias = visibility_bias(same_segment(segments, source_segments))
        x = dropout(x, *self.path, "input")
        for layer in self.layers:
            x, _ = layer(x, bias, encoded, source_bias, dropout)
        return dropout(self.decoder_norm(x), *self.path, "output")

    def step(
        self, x: Float[Array, "B K D"], cache: DecoderCache
    ) -> tuple[Float[Array, "B K D"], DecoderCache]:
        bias = self.relpos_bias(cache.offsets()) + visibility_bias(cache.ancestors)
        written = []
        for layer, source, past in zip(self.layers, cache.source, cache.past, strict=True):
            x, own = layer(x, bias, source, cache.source_bias, NO_DROPOUT, (past, cache.slot))
            written.append(own)
        return self.decoder_norm(x), cache.replace(past=tuple(written), step=cache.step + 1)


class T5(_Part):
    """The whole network. `dtype` is that of the matrix products; all else is float32.

    With `remat`, the backward pass computes each layer's activations again from its input.
    """

    def setup(self) -> None:
        config = self.config
        self.token_embedder = Embedding(config.vocabulary_size, config.features, self.dtype)
        self.encoder = self.new_part(Encoder)
        self.decoder = self.new_part(Decoder)

    def __call__(
        self, batch: Mapping[str, Array], dropout: Dropout = NO_DROPOUT
    ) -> Float[Array, "B T V"]:
        """Logits for a batch with SeqIO's feature names, packed or not."""
        source, target = batch["encoder_input_tokens"], batch["decoder_input_tokens"]
        source_segments = batch.get("encoder_segment_ids", source > 0)
        segments = batch.get("decoder_segment_ids", jnp.ones_like(target))
        encoded = self.encoder(self.token_embedder(source), source_segments, dropout)
        embedded = self.token_embedder(target)
        return self._logits(self.decoder(embedded, segments, encoded, source_segments, dropout))

    def start(self, source: Int[Array, "B S"], width: int, room: int) -> DecoderCache:
        """Reads the inputs, for a search of `width` hypotheses and at most `room` steps."""
        encoded = self.encoder(self.token_embedder(source), source > 0, NO_DROPOUT)
        source_bias = visibility_bias(source[:, None] > 0)
        return DecoderCache.empty(self.decoder.memorize(encoded), source_bias, width, room)

    def step(
        self, cache: DecoderCache, tokens: Int[Array, "B K"], parents: Int[Array, "B K"]
    ) -> tuple[Float[Array, "B K V"], DecoderCache]:
        """Logits of what follows each of `tokens`, which continues the hypothesis in `parents`."""
        decoded, cache = self.decoder.step(self.token_embedder(tokens), cache.branch(parents))
        return self._logits(decoded), cache

    def _logits(self, decoded: Float[Array, "... D"]) -> Float[Array, "... V"]:
        if self.config.scaled_logits:
            decoded *= self.config.features**-0.5
        if self.config.tied_logits:
            return self.token_embedder.logits(decoded)
        return self.decoder.logits_dense(decoded)


def _offsets(length: int) -> Int[Array, "1 T T"]:
    # Packed examples are contiguous, so offsets in the row are offsets in the example.
    positions = jnp.arange(length)
    return (positions[None, :] - positions[:, None])[None]
