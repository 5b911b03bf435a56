"""Our T5 behind the interface that T5X drives. It imports nothing of T5X."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import seqio
from clu.metrics import Average
from jaxtyping import Array, Float, Int, Key

from verbalize import machine
from verbalize.decoding.constraints import Writable
from verbalize.decoding.engine import search_whole
from verbalize.decoding.strategies import Beam
from verbalize.errors import SettingError
from verbalize.flax_models.dropout import NO_DROPOUT, Dropout
from verbalize.flax_models.t5 import T5
from verbalize.models.loading import load_model
from verbalize.models.model import Params
from verbalize.tasks.registry import find_task
from verbalize.tasks.vocabulary import LosslessVocabulary
from verbalize.training.loss import summed_loss, token_losses

Batch = Mapping[str, Array]
Losses = tuple[Float[Array, ""], dict[str, Any]]


class T5XModel:
    """`base_model` gives the shape and the vocabulary. T5X brings the weights."""

    FEATURE_CONVERTER_CLS = seqio.EncDecFeatureConverter

    def __init__(
        self,
        base_model: str,
        optimizer_def: Any,
        dropout_rate: float = 0.1,
        precision: str = "auto",
        beams: int = 1,
        remat: bool = False,
        task: str | None = None,
        task_module: str | None = None,
    ) -> None:
        base = load_model(base_model)
        self.module = T5(base.config, machine.product_dtype(precision), remat=remat)
        self.optimizer_def = optimizer_def
        self.input_vocabulary = self.output_vocabulary = LosslessVocabulary(base_model)
        self._dropout_rate, self._strategy = dropout_rate, Beam(beams)
        self._writable = Writable.of(base.vocabulary, base.config.vocabulary_size)
        self._max_output_tokens = base.usage.max_output_tokens
        if task:  # T5X checks this only for its own classes.
            features = find_task(task, task_module).output_features.values()
            if any(self.input_vocabulary != feature.vocabulary for feature in features):
                raise SettingError(
                    f"The task {task} has another vocabulary than {base_model}. Give its features "
                    f"verbalize.tasks.LosslessVocabulary('{base_model}'), or change BASE_MODEL."
                )

    def get_initial_variables(
        self, rng: Key[Array, ""], input_shapes: Mapping[str, Any], input_types: Any = None
    ) -> Any:
        batch = {name: jnp.ones(shape, jnp.int32) for name, shape in input_shapes.items()}
        return self.module.init(rng, batch)

    def loss_fn(self, params: Params, batch: Batch, dropout_rng: Key[Array, ""] | None) -> Losses:
        """The summed loss, as T5X's own models give it. Adafactor ignores its scale."""
        dropout = NO_DROPOUT
        if dropout_rng is not None:
            dropout = Dropout(jax.random.bits(dropout_rng, dtype=jnp.uint32), self._dropout_rate)
        loss = summed_loss(self.module, params, batch, dropout)
        return loss, {"loss": Average(total=loss, count=batch["decoder_loss_weights"].sum())}

    def eval_fn(self, params: Params, batch: Batch) -> Losses:
        return self.loss_fn(params, batch, None)

    def score_batch(self, params: Params, batch: Batch) -> Float[Array, " B"]:
        return -token_losses(self.module, params, batch, NO_DROPOUT).sum(axis=-1)

    def predict_batch(self, params: Params, batch: Batch) -> Int[Array, "B T"]:
        return self.predict_batch_with_aux(params, batch)[0]

    def predict_batch_with_aux(
        self, params: Params, batch: Batch
    ) -> tuple[Int[Array, "B T"], dict[str, Array]]:
        """An output may be longer than the longest reference, up to the model's own limit."""
        source = batch["encoder_input_tokens"]
        limit = max(self._max_output_tokens, batch["decoder_input_tokens"].shape[1])
        found = search_whole(
            self.module, self._strategy, limit, {"params": params}, source, self._writable
        )
        return found.tokens[:, 0], {"scores": found.scores[:, 0]}
