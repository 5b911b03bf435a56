"""A Transformer's encoder and decoder as one network. A batch may have these features too:

- `encoder_hidden`: the tokens that the decoder does not see.
- `decoder_causal_attention`: SeqIO's name for the tokens that all see each other.
- `decoder_copied`, and the features of `TableEmbeddings`, for the `ADDITIONS`.
- `encoder_masked`: what is shown in place of a token that the encoder is to tell, or else 0.
- Those of a `Lattice`, if the source is one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import linen as nn
from jaxtyping import Array, Float, Int

from verbalize.flax_models.attention import Memory
from verbalize.flax_models.cache import DecoderCache
from verbalize.flax_models.copying import CopyHead, Pointing
from verbalize.flax_models.dropout import NO_DROPOUT, Dropout
from verbalize.flax_models.lattice import Lattice, LatticeMask
from verbalize.flax_models.network import (
    Batch,
    Network,
    TokenLosses,
    end_of_prompt,
    loss_weights,
    masked_places,
    source_bias,
    source_segments,
    target_segments,
)
from verbalize.flax_models.stacks import Sight, Source
from verbalize.flax_models.table_embeddings import TableEmbeddings

ADDITIONS: dict[str, type[TableEmbeddings | CopyHead]] = {
    "table_embeddings": TableEmbeddings,
    "copy": CopyHead,
}


@dataclass(frozen=True, kw_only=True)
class Seq2SeqConfig:
    additions: tuple[str, ...] = ()
    """Names in `ADDITIONS`."""
    lattice_mask: LatticeMask = field(default_factory=LatticeMask)


class _Read(NamedTuple):
    """What a search keeps of the source."""

    memories: tuple[Memory, ...]
    bias: Float[Array, "B 1 1 S"]
    tokens: Int[Array, "B S"]


class Seq2Seq(Network):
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
        logits, pointing = self._taught(batch, self._encoded(batch, dropout), dropout)
        return pointing.mixed(logits, batch["encoder_input_tokens"]) if pointing else logits

    def losses(self, batch: Batch, dropout: Dropout) -> TokenLosses:
        logits, pointing = self._taught(batch, encoded := self._encoded(batch, dropout), dropout)
        labels, weights = batch["decoder_target_tokens"], loss_weights(batch)
        plain = TokenLosses.of(logits, labels, weights)
        if "encoder_masked" in batch:
            plain = plain._replace(masked=self._masked_entropy(batch, encoded))
        if not pointing:
            return plain
        source = batch["encoder_input_tokens"]
        entropy, uncopied = pointing.losses(plain.cross_entropy, labels, source)
        uncopied *= weights * batch.get("decoder_copied", 0)
        return plain._replace(cross_entropy=entropy * weights, uncopied=uncopied)

    def remember(self, batch: Batch) -> tuple[Memory, ...]:
        memories: tuple[Memory, ...] = self.decoder.memorize(self._encoded(batch, NO_DROPOUT))
        return memories

    def start(
        self, sources: tuple[Memory, ...], batch: Batch, width: int, room: int
    ) -> tuple[tuple[_Read, DecoderCache], Int[Array, " B"]]:
        tokens, (last, token) = batch["decoder_input_tokens"], end_of_prompt(batch)
        bias = self._source_bias(batch, jnp.ones_like(tokens[:, :1]))
        cache = DecoderCache.empty(sources, width, room)
        if tokens.shape[1] > 1:
            embedded = self.embed_target(tokens)
            *_, prompt = self.decoder(embedded, _sight(batch), sources, bias, NO_DROPOUT)
            cache = cache.after(prompt, jnp.arange(tokens.shape[1]) < last[:, None])
        return (_Read(sources, bias, batch["encoder_input_tokens"]), cache), token

    def step(
        self,
        state: tuple[_Read, DecoderCache],
        tokens: Int[Array, "B K"],
        parents: Int[Array, "B K"],
    ) -> tuple[Float[Array, "B K V"], tuple[_Read, DecoderCache]]:
        read, cache = state[0], state[1].branch(parents)
        logits, pointing, written = self._decoded(
            tokens, cache.sight, read.memories, read.bias, NO_DROPOUT, cache.pasts
        )
        logits = pointing.mixed(logits, read.tokens) if pointing else logits
        return logits, (read, cache.advanced(written))

    @nn.nowrap
    def _encoded(self, batch: Batch, dropout: Dropout) -> Float[Array, "B S D"]:
        shown, tokens = batch.get("encoder_masked", 0), batch["encoder_input_tokens"]
        x = self.embed_source(jnp.where(masked_places(batch), shown, tokens))
        if self.with_table_embeddings:
            x = self.with_table_embeddings(x, batch)
        lattice, segments, config = Lattice.of(batch), source_segments(batch), self.config
        if lattice is None:
            return self.encoder(x, Sight.whole(segments), dropout)
        return self.encoder(x, config.lattice_mask.sight(lattice, segments, config.heads), dropout)

    @nn.nowrap
    def _source_bias(self, batch: Batch, segments: Int[Array, "B T"]) -> Float[Array, "B 1 T S"]:
        bias, lattice = source_bias(batch, segments), Lattice.of(batch)
        return bias if lattice is None else bias + self.config.lattice_mask.source_bias(lattice)

    @nn.nowrap
    def _masked_entropy(self, batch: Batch, encoded: Float[Array, "B S D"]) -> Float[Array, "B K"]:
        """Logits cost as much as the encoder, so they are for at most a third of a row."""
        weights, places = jax.lax.top_k(jnp.int32(masked_places(batch)), encoded.shape[1] // 3 + 1)
        logits = self.logits(jnp.take_along_axis(encoded, places[..., None], axis=1))
        labels = jnp.take_along_axis(batch["encoder_input_tokens"], places, axis=1)
        return TokenLosses.of(logits, labels, weights).cross_entropy

    @nn.nowrap
    def _taught(
        self, batch: Batch, encoded: Float[Array, "B S D"], dropout: Dropout
    ) -> tuple[Array, Pointing | None]:
        sources = [encoded] * len(self.decoder.layers)
        bias = self._source_bias(batch, target_segments(batch))
        tokens = batch["decoder_input_tokens"]
        return self._decoded(tokens, _sight(batch), sources, bias, dropout)[:2]

    @nn.nowrap
    def _decoded(
        self,
        tokens: Int[Array, "B T"],
        sight: Sight,
        sources: Sequence[Source],
        bias: Float[Array, "B 1 #T S"],
        dropout: Dropout,
        pasts: Sequence[Any] = (),
    ) -> tuple[Float[Array, "B T V"], Pointing | None, tuple[Memory, ...]]:
        embedded, pointing = self.embed_target(tokens), None
        x, glance, written = self.decoder(embedded, sight, sources, bias, dropout, pasts)
        if self.with_copy:
            attention = self.decoder.attention_of(glance, sources[-1], bias)
            pointing = self.with_copy(attention, glance.context, x, embedded)
        return self.logits(x), pointing, written


def _sight(batch: Batch) -> Sight:
    segments = target_segments(batch)
    return Sight.causal(segments, batch.get("decoder_causal_attention", 0 * segments) > 0)
