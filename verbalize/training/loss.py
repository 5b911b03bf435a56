"""The loss that both the built-in trainer and T5X minimise."""

from typing import NamedTuple

from jaxtyping import Array, Float

from verbalize.flax_models.dropout import Dropout
from verbalize.flax_models.seq2seq import Batch, Seq2Seq, TokenLosses, loss_weights
from verbalize.models.model import Params
from verbalize.text.vocabulary import END_ID


class Totals(NamedTuple):
    """Of a whole step."""

    tokens: Float[Array, ""]
    examples: Float[Array, ""]

    @classmethod
    def of(cls, batch: Batch) -> "Totals":
        """Each example ends with the end token."""
        return cls(
            loss_weights(batch).sum(), (batch["decoder_target_tokens"] == END_ID).sum().clip(min=1)
        )

    def copy_weight(self, share: float) -> Float[Array, ""]:
        """The paper adds the copy loss per example to the cross-entropy per token."""
        return share * self.tokens / self.examples


def token_losses(network: Seq2Seq, params: Params, batch: Batch, dropout: Dropout) -> TokenLosses:
    return TokenLosses(*network.apply({"params": params}, batch, dropout, method="losses"))


def summed_loss(
    network: Seq2Seq,
    params: Params,
    batch: Batch,
    dropout: Dropout,
    copy_weight: Float[Array, ""] | float = 0,
) -> Float[Array, ""]:
    cross_entropy, uncopied = token_losses(network, params, batch, dropout)
    return cross_entropy.sum() + copy_weight * uncopied.sum()
