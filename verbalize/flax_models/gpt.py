"""GPT and GPT-2 (Radford et al. 2018, 2019), which read `source = target` as one text.

A batch is that of an encoder-decoder, with the separator in place of the decoder's start token.
Packing, prompts and SeqIO's converter therefore serve these networks unchanged.
"""

from dataclasses import dataclass
from typing import ClassVar

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from verbalize.flax_models.attention import Memory, same_segment, visibility_bias
from verbalize.flax_models.cache import DecoderCache
from verbalize.flax_models.dropout import NO_DROPOUT, Dropout
from verbalize.flax_models.layers import Embedding, LayerNorm
from verbalize.flax_models.network import (
    Batch,
    Network,
    TokenLosses,
    end_of_prompt,
    loss_weights,
    source_segments,
    target_segments,
)
from verbalize.flax_models.stacks import Past
from verbalize.flax_models.sublayers import NormFirst, Sublayers


@dataclass(frozen=True)
class GptConfig:
    vocabulary_size: int
    separator: int
    features: int
    heads: int
    mlp_features: int
    layers: int
    shared_positions: int
    """For the source and the target together."""
    activation: str = "gelu_new"
    norm_epsilon: float = 1e-5

    @property
    def positions(self) -> int:
        return self.shared_positions // 2


@dataclass(frozen=True)
class Gpt2Config(GptConfig):
    pass


class _PostNormLayer(Sublayers):
    def __call__(
        self, x: Float[Array, "B T D"], bias: Array, dropout: Dropout, past: Past | None
    ) -> tuple[Float[Array, "B T D"], Memory]:
        x, own = self.attended(x, bias, dropout, past)
        return self.mixed(x, dropout), own


class _PreNormLayer(NormFirst, _PostNormLayer):
    pass


class Gpt(Network):
    config: GptConfig
    layer: ClassVar[type[Sublayers]] = _PostNormLayer

    def setup(self) -> None:
        config = self.config
        self.tokens = Embedding(config.vocabulary_size, config.features, self.dtype)
        self.positions = Embedding(config.shared_positions, config.features, self.dtype)
        self.layers = self.new_layers(self.layer, config.layers)

    def logits(self, x: Float[Array, "B T D"]) -> Float[Array, "B T V"]:
        return self.tokens.logits(x)

    def __call__(self, batch: Batch, dropout: Dropout = NO_DROPOUT) -> Float[Array, "B T V"]:
        x = self._states(*self._joined(batch), dropout)[0]
        return self.logits(x[:, batch["encoder_input_tokens"].shape[1] :])

    def losses(self, batch: Batch, dropout: Dropout) -> TokenLosses:
        if "encoder_loss_weights" not in batch:
            return super().losses(batch, dropout)
        segments, following = source_segments(batch), batch["encoder_input_tokens"][:, 1:]
        following = jnp.where(segments[:, 1:] == segments[:, :-1], following, self.config.separator)
        last = jnp.full((len(segments), 1), self.config.separator)
        return TokenLosses.of(
            self.logits(self._states(*self._joined(batch), dropout)[0]),
            jnp.concat([following, last, batch["decoder_target_tokens"]], axis=1),
            jnp.concat([batch["encoder_loss_weights"], loss_weights(batch)], axis=1),
        )

    def start(
        self, sources: tuple[()], batch: Batch, width: int, room: int
    ) -> tuple[DecoderCache, Int[Array, " B"]]:
        (tokens, visible), (last, token) = self._joined(batch), end_of_prompt(batch)
        prompt = self._states(tokens[:, :-1], visible[:, :-1, :-1], NO_DROPOUT)[1]
        places = jnp.arange(batch["decoder_input_tokens"].shape[1] - 1)
        seen = jnp.concat([source_segments(batch) > 0, places < last[:, None]], axis=1)
        cache = DecoderCache.empty(prompt, width, room).after(prompt, seen)
        return cache, self._separated(token)

    def step(
        self, cache: DecoderCache, tokens: Int[Array, "B K"], parents: Int[Array, "B K"]
    ) -> tuple[Float[Array, "B K V"], DecoderCache]:
        cache = cache.branch(parents)
        x, written = self._states(tokens, cache.ancestors, NO_DROPOUT, cache.pasts)
        return self.logits(x), cache.advanced(written)

    def _separated(self, tokens: Int[Array, "..."]) -> Int[Array, "..."]:
        return jnp.where(tokens == 0, self.config.separator, tokens)

    def _joined(self, batch: Batch) -> tuple[Int[Array, "B T"], Bool[Array, "B T T"]]:
        """All of a row's sources, and then its targets, with what each token sees."""
        tokens = batch["encoder_input_tokens"], self._separated(batch["decoder_input_tokens"])
        segments = jnp.concat([source_segments(batch), target_segments(batch)], axis=1)
        return jnp.concat(tokens, axis=1), jnp.tril(same_segment(segments, segments))

    def _states(
        self,
        tokens: Int[Array, "B T"],
        visible: Bool[Array, "B T S"],
        dropout: Dropout,
        pasts: list[Past] | None = None,
    ) -> tuple[Float[Array, "B T D"], tuple[Memory, ...]]:
        positions = visible.sum(axis=-1) - 1  # So neither padding nor other examples count.
        x = dropout(self.tokens(tokens) + self.positions(positions.clip(min=0)), "input")
        bias, written = visibility_bias(visible), []
        for place, layer in enumerate(self.layers):
            x, own = layer(x, bias, dropout, pasts[place] if pasts else None)
            written.append(own)
        return x, tuple(written)


class Gpt2(Gpt):
    layer = _PreNormLayer

    def setup(self) -> None:
        super().setup()
        self.norm = LayerNorm(self.config.norm_epsilon)

    def logits(self, x: Float[Array, "B T D"]) -> Float[Array, "B T V"]:
        return super().logits(self.norm(x))
