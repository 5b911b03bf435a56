"""The loss that both the built-in trainer and T5X minimise."""

from collections.abc import Mapping
from typing import Any

import optax
from jaxtyping import Array, Float

from verbalize.flax_models.dropout import Dropout
from verbalize.flax_models.t5 import T5
from verbalize.models.model import Params


def token_losses(
    network: T5, params: Params, batch: Mapping[str, Any], dropout: Dropout
) -> Float[Array, "B T"]:
    """Cross-entropy, zero on padding."""
    logits = network.apply({"params": params}, batch, dropout)
    losses = optax.softmax_cross_entropy_with_integer_labels(logits, batch["decoder_target_tokens"])
    return losses * batch["decoder_loss_weights"]


def summed_loss(
    network: T5, params: Params, batch: Mapping[str, Any], dropout: Dropout
) -> Float[Array, ""]:
    return token_losses(network, params, batch, dropout).sum()
