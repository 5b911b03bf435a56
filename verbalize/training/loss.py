"""The loss that both the built-in trainer and T5X minimise."""

from dataclasses import dataclass
from typing import NamedTuple

from jaxtyping import Array, Float

from verbalize.errors import SettingError
from verbalize.flax_models.dropout import Dropout
from verbalize.flax_models.gpt import GptConfig
from verbalize.flax_models.network import Batch, Network, TokenLosses, loss_weights, source_segments
from verbalize.flax_models.networks import Config
from verbalize.models.model import Params
from verbalize.text.vocabulary import END_ID


class Totals(NamedTuple):
    """Of a whole step."""

    tokens: Float[Array, ""]
    examples: Float[Array, ""]


@dataclass(frozen=True)
class Objective:
    copy_loss: float = 0.0
    label_smoothing: float = 0.0
    source_loss: bool = False

    def check(self, config: Config) -> None:
        if self.source_loss and not isinstance(config, GptConfig):
            raise SettingError("SOURCE_LOSS needs a GPT. Other models do not write their source.")
        if self.label_smoothing and "copy" in getattr(config, "additions", ()):
            raise SettingError("LABEL_SMOOTHING cannot go with the technique copy. Set it to 0.")

    def totals(self, batch: Batch) -> Totals:
        """Each example ends with the end token."""
        sources = (source_segments(batch) > 0).sum() * self.source_loss
        ends = (batch["decoder_target_tokens"] == END_ID).sum()
        return Totals(loss_weights(batch).sum() + sources, ends.clip(min=1))

    def summed(
        self, network: Network, params: Params, batch: Batch, dropout: Dropout, totals: Totals
    ) -> Float[Array, ""]:
        if self.source_loss:
            batch = {**batch, "encoder_loss_weights": source_segments(batch) > 0}
        cross_entropy, excess, uncopied = token_losses(network, params, batch, dropout)
        # TWT adds the copy loss per example to the cross-entropy per token.
        loss = (
            cross_entropy.sum() + self.copy_loss * totals.tokens / totals.examples * uncopied.sum()
        )
        return loss + self.label_smoothing * excess.sum() if self.label_smoothing else loss


def token_losses(network: Network, params: Params, batch: Batch, dropout: Dropout) -> TokenLosses:
    return TokenLosses(*network.apply({"params": params}, batch, dropout, method="losses"))
