"""An encoder and a decoder as one network, for training and for a search.

A batch has SeqIO's features, packed or not. These may be added:

- `encoder_hidden`: the tokens that the decoder does not see.
- `decoder_causal_attention`: SeqIO's name for the tokens that all see each other.
- `decoder_known`: the targets that the model is given, which have no loss.
- `decoder_copied`, and the features of `TableEmbeddings`, for the `ADDITIONS`.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import optax
from flax import linen as nn
from jaxtyping import Array, Float, Int

from verbalize.flax_models.attention import Memory, same_segment, visibility_bias
from verbalize.flax_models.cache import DecoderCache
from verbalize.flax_models.copying import CopyHead, Pointing
from verbalize.flax_models.dropout import NO_DROPOUT, Dropout
from verbalize.flax_models.stacks import Part, Sight, Source
from verbalize.flax_models.table_embeddings import TableEmbeddings

Batch = Mapping[str, Any]

ADDITIONS: dict[str, type[TableEmbeddings | CopyHead]] = {
    "table_embeddings": TableEmbeddings,
    "copy": CopyHead,
}
"""The parts that a configuration's `additions` may name."""


class TokenLosses(NamedTuple):
    cross_entropy: Float[Array, "B T"]
    uncopied: Float[Array, "B T"]
    """At a token that should be copied, the share that is generated instead."""


class Seq2Seq(Part):
    """A subclass sets `encoder` and `decoder`, and turns tokens into vectors and back."""

    def setup(self) -> None:
        for name, kind in ADDITIONS.items():
            setattr(self, f"with_{name}", kind() if name in self.config.additions else None)

    def embed_source(self, tokens: Int[Array, "B S"]) -> Float[Array, "B S D"]:
        raise NotImplementedError

    def embed_target(self, tokens: Int[Array, "B T"]) -> Float[Array, "B T D"]:
        raise NotImplementedError

    def logits(self, decoded: Float[Array, "B T D"]) -> Float[Array, "B T V"]:
        raise NotImplementedError

    def __call__(self, batch: Batch, dropout: Dropout = NO_DROPOUT) -> Float[Array, "B T V"]:
        logits, pointing = self._taught(batch, dropout)
        return pointing.mixed(logits, batch["encoder_input_tokens"]) if pointing else logits

    def losses(self, batch: Batch, dropout: Dropout) -> TokenLosses:
        """Zero wherever `loss_weights` is."""
        logits, pointing = self._taught(batch, dropout)
        labels, weights = batch["decoder_target_tokens"], loss_weights(batch)
        entropy = optax.softmax_cross_entropy_with_integer_labels(logits, labels)
        uncopied = jnp.zeros(())
        if pointing:
            entropy, uncopied = pointing.losses(entropy, labels, batch["encoder_input_tokens"])
        return TokenLosses(entropy * weights, uncopied * weights * batch.get("decoder_copied", 0))

    def remember(self, batch: Batch) -> tuple[Memory, ...]:
        """All that a search needs of the encoder. It does not depend on `encoder_hidden`."""
        memories: tuple[Memory, ...] = self.decoder.memorize(self._encoded(batch, NO_DROPOUT))
        return memories

    def start(
        self, sources: tuple[Memory, ...], batch: Batch, width: int, room: int
    ) -> tuple[DecoderCache, Int[Array, " B"]]:
        """For `width` hypotheses and at most `room` steps, with the token that they go on from.

        The decoder's tokens are a prompt, one in each row, which is read in one pass. Its last
        token is also the first step's, which sees the same keys there.
        """
        tokens, segments = batch["decoder_input_tokens"], _target_segments(batch)
        source_bias = _source_bias(batch, jnp.ones_like(segments[:, :1]))
        cache = DecoderCache.empty(sources, source_bias, batch["encoder_input_tokens"], width, room)
        last = jnp.maximum((segments > 0).sum(axis=1, dtype=jnp.int32) - 1, 0)
        if tokens.shape[1] > 1:
            embedded = self.embed_target(tokens)
            *_, prompt = self.decoder(embedded, _sight(batch), sources, source_bias, NO_DROPOUT)
            cache = cache.after(prompt, last)
        return cache, jnp.take_along_axis(tokens, last[:, None], axis=1)[:, 0]

    def step(
        self, cache: DecoderCache, tokens: Int[Array, "B K"], parents: Int[Array, "B K"]
    ) -> tuple[Float[Array, "B K V"], DecoderCache]:
        """Logits of what follows each of `tokens`, which continues the hypothesis in `parents`."""
        cache = cache.branch(parents)
        sight = Sight(cache.position[:, None], cache.offsets(), cache.ancestors)
        pasts = [(past, cache.slot) for past in cache.past]
        logits, pointing, written = self._decoded(
            tokens, sight, cache.source, cache.source_bias, NO_DROPOUT, pasts
        )
        logits = pointing.mixed(logits, cache.source_tokens) if pointing else logits
        return logits, cache.advanced(written)

    @nn.nowrap
    def _encoded(self, batch: Batch, dropout: Dropout) -> Float[Array, "B S D"]:
        x = self.embed_source(batch["encoder_input_tokens"])
        if self.with_table_embeddings:
            x = self.with_table_embeddings(x, batch)
        encoded: Array = self.encoder(x, Sight.whole(_source_segments(batch)), dropout)
        return encoded

    @nn.nowrap
    def _taught(self, batch: Batch, dropout: Dropout) -> tuple[Array, Pointing | None]:
        sources = [self._encoded(batch, dropout)] * len(self.decoder.layers)
        source_bias = _source_bias(batch, _target_segments(batch))
        tokens = batch["decoder_input_tokens"]
        return self._decoded(tokens, _sight(batch), sources, source_bias, dropout)[:2]

    @nn.nowrap
    def _decoded(
        self,
        tokens: Int[Array, "B T"],
        sight: Sight,
        sources: Sequence[Source],
        source_bias: Float[Array, "B 1 #T S"],
        dropout: Dropout,
        pasts: Sequence[Any] = (),
    ) -> tuple[Float[Array, "B T V"], Pointing | None, tuple[Memory, ...]]:
        embedded, pointing = self.embed_target(tokens), None
        x, glance, written = self.decoder(embedded, sight, sources, source_bias, dropout, pasts)
        if self.with_copy:
            attention = self.decoder.attention_of(glance, sources[-1], source_bias)
            pointing = self.with_copy(attention, glance.context, x, embedded)
        return self.logits(x), pointing, written


def loss_weights(batch: Batch) -> Int[Array, "B T"]:
    weights: Array = batch["decoder_loss_weights"] * (1 - batch.get("decoder_known", 0))
    return weights


def _source_segments(batch: Batch) -> Int[Array, "B S"]:
    return jnp.asarray(batch.get("encoder_segment_ids", batch["encoder_input_tokens"] > 0))


def _target_segments(batch: Batch) -> Int[Array, "B T"]:
    unpacked = jnp.ones_like(batch["decoder_input_tokens"])
    return jnp.asarray(batch.get("decoder_segment_ids", unpacked))


def _source_bias(batch: Batch, segments: Int[Array, "B T"]) -> Float[Array, "B 1 T S"]:
    shown = jnp.where(batch.get("encoder_hidden", False), 0, _source_segments(batch))
    return visibility_bias(same_segment(segments, shown))


def _sight(batch: Batch) -> Sight:
    segments = _target_segments(batch)
    return Sight.causal(segments, batch.get("decoder_causal_attention", 0 * segments) > 0)
