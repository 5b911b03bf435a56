"""The loss that both the built-in trainer and T5X minimise."""

from dataclasses import dataclass
from typing import NamedTuple

from jaxtyping import Array, Float

from verbalize.errors import SettingError
from verbalize.flax_models.dropout import Dropout
from verbalize.flax_models.gpt import GptConfig
from verbalize.flax_models.network import (
    Batch,
    Network,
    TokenLosses,
    loss_weights,
    masked_places,
    source_segments,
)
from verbalize.flax_models.networks import Config
from verbalize.flax_models.seq2seq import Seq2SeqConfig
from verbalize.models.model import Params
from verbalize.text.vocabulary import END_ID


class Totals(NamedTuple):
    """Of a whole step."""

    tokens: Float[Array, ""]
    examples: Float[Array, ""]
    masked: Float[Array, ""]


@dataclass(frozen=True)
class Objective:
    copy_loss: float = 0.0
    label_smoothing: float = 0.0
    source_loss: bool = False
    masks_words: bool = False

    def check(self, config: Config) -> None:
        if self.masks_words and not isinstance(config, Seq2SeqConfig):
            raise SettingError("MASKED_WORDS needs a Transformer with an encoder, such as T5.")
        if self.source_loss and not isinstance(config, GptConfig):
            raise SettingError("SOURCE_LOSS needs a GPT. Other models do not write their source.")
        if self.label_smoothing and "copy" in getattr(config, "additions", ()):
            raise SettingError("LABEL_SMOOTHING cannot go with the technique copy. Set it to 0.")

    def totals(self, batch: Batch) -> Totals:
        """Each example ends with the end token."""
        sources = (source_segments(batch) > 0).sum() * self.source_loss
        ends = (batch["decoder_target_tokens"] == END_ID).sum()
        counts = loss_weights(batch).sum() + sources, ends, masked_places(batch).sum()
        return Totals(*(count.clip(min=1) for count in counts))

    def summed(
        self, network: Network, params: Params, batch: Batch, dropout: Dropout, totals: Totals
    ) -> Float[Array, ""]:
        if self.source_loss:
            batch = {**batch, "encoder_loss_weights": source_segments(batch) > 0}
        cross_entropy, excess, uncopied, masked = token_losses(network, params, batch, dropout)
        # To the cross-entropy per token, TWT adds a loss per example and MLM one per masked token.
        means = self.copy_loss * uncopied.sum() / totals.examples + masked.sum() / totals.masked
        loss = cross_entropy.sum() + totals.tokens * means
        return loss + self.label_smoothing * excess.sum() if self.label_smoothing else loss


def token_losses(network: Network, params: Params, batch: Batch, dropout: Dropout) -> TokenLosses:
    return TokenLosses(*network.apply({"params": params}, batch, dropout, method="losses"))
