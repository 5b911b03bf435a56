"""What the trainer and the search ask of every network that writes.

A batch has SeqIO's features of an encoder and a decoder, packed or not. These may be added:

- `decoder_known`: the targets that the model is given, which have no loss.
- `encoder_loss_weights`: the tokens of the source that a language model learns to write too.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int

from verbalize.flax_models.attention import same_segment, visibility_bias
from verbalize.flax_models.dropout import NO_DROPOUT, Dropout
from verbalize.flax_models.stacks import Part

Batch = Mapping[str, Any]


class TokenLosses(NamedTuple):
    """Zero wherever a token has no weight."""

    cross_entropy: Float[Array, "B T"]
    excess: Float[Array, "B T"]
    """The mean cross-entropy of all tokens above that of the label, for label smoothing."""
    uncopied: Float[Array, "B T"]
    """At a token that should be copied, the share that is generated instead."""
    masked: Float[Array, "B _"]
    """The encoder's cross-entropy at the tokens that it is not shown, in no order."""

    @classmethod
    def of(
        cls, logits: Float[Array, "B T V"], labels: Int[Array, "B T"], weights: Int[Array, "B T"]
    ) -> "TokenLosses":
        entropy = optax.softmax_cross_entropy_with_integer_labels(logits, labels)
        own = jnp.take_along_axis(logits, labels[..., None], axis=-1)[..., 0]
        nothing = jnp.zeros(weights.shape)
        return cls(entropy * weights, (own - logits.mean(-1)) * weights, nothing, nothing)


class Network(Part):
    def __call__(self, batch: Batch, dropout: Dropout = NO_DROPOUT) -> Float[Array, "B T V"]:
        """The logits of the targets."""
        raise NotImplementedError

    def losses(self, batch: Batch, dropout: Dropout) -> TokenLosses:
        labels = batch["decoder_target_tokens"]
        return TokenLosses.of(self(batch, dropout), labels, loss_weights(batch))

    def remember(self, batch: Batch) -> tuple[Any, ...]:
        """What a search needs of the source, as far as no prompt changes it."""
        return ()

    def start(
        self, sources: tuple[Any, ...], batch: Batch, width: int, room: int
    ) -> tuple[Any, Int[Array, " B"]]:
        """A state for `width` hypotheses and at most `room` steps, and the token to go on from.

        The decoder's tokens are a prompt, one in each row, which is read in one pass. Its last
        token is the first step's.
        """
        raise NotImplementedError

    def step(
        self, state: Any, tokens: Int[Array, "B K"], parents: Int[Array, "B K"], /
    ) -> tuple[Float[Array, "B K V"], Any]:
        """Logits of what follows each of `tokens`, which continues the hypothesis in `parents`."""
        raise NotImplementedError


def loss_weights(batch: Batch) -> Int[Array, "B T"]:
    weights: Array = batch["decoder_loss_weights"] * (1 - batch.get("decoder_known", 0))
    return weights


def masked_places(batch: Batch) -> Bool[Array, "B S"]:
    return jnp.greater(batch.get("encoder_masked", 0), 0)


def source_segments(batch: Batch) -> Int[Array, "B S"]:
    return jnp.asarray(batch.get("encoder_segment_ids", batch["encoder_input_tokens"] > 0))


def target_segments(batch: Batch) -> Int[Array, "B T"]:
    unpacked = jnp.ones_like(batch["decoder_input_tokens"])
    return jnp.asarray(batch.get("decoder_segment_ids", unpacked))


def source_bias(batch: Batch, segments: Int[Array, "B T"]) -> Float[Array, "B 1 T S"]:
    shown = jnp.where(batch.get("encoder_hidden", False), 0, source_segments(batch))
    return visibility_bias(same_segment(segments, shown))


def end_of_prompt(batch: Batch) -> tuple[Int[Array, " B"], Int[Array, " B"]]:
    """The place of its last token, and that token."""
    last = jnp.maximum((target_segments(batch) > 0).sum(axis=1, dtype=jnp.int32) - 1, 0)
    return last, jnp.take_along_axis(batch["decoder_input_tokens"], last[:, None], axis=1)[:, 0]
