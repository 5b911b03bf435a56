"""Our networks behind the interface that T5X drives. It imports nothing of T5X."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
from clu.metrics import Average
from jaxtyping import Array, Float, Int, Key

from verbalize import machine
from verbalize.decoding.constraints import Alphabet, Writable
from verbalize.decoding.engine import search_whole
from verbalize.decoding.search import Constraint
from verbalize.decoding.strategies import Beam
from verbalize.errors import SettingError, choose
from verbalize.flax_models.dropout import NO_DROPOUT, Dropout
from verbalize.flax_models.networks import network_of
from verbalize.methods.features import FACTS, Method
from verbalize.methods.gaps.masking import MASKED
from verbalize.methods.lattice.graph import LATTICE_FEATURES
from verbalize.models.loading import load_model
from verbalize.models.methods import with_method
from verbalize.models.model import Params
from verbalize.tasks.converter import MARKS, MarkingConverter
from verbalize.tasks.registry import find_task
from verbalize.tasks.vocabulary import LosslessVocabulary
from verbalize.training.loss import Objective, token_losses
from verbalize.training.optimizers import OPTIMIZERS, Updates

Batch = Mapping[str, Array]
Losses = tuple[Float[Array, ""], dict[str, Any]]


def optimizer_def(
    name: str,
    learning_rate: float,
    warmup_steps: int,
    adafactor: Callable[[], Any],
    wrapper: Callable[[Any], Any],
) -> Any:
    """T5X's own Adafactor, or another of ours in its `wrapper` for Optax."""
    choose("optimizer", name, OPTIMIZERS)
    updates = Updates(name, learning_rate, warmup_steps)
    return adafactor() if name == "adafactor" else wrapper(updates.optimizer())


class T5XModel:
    """`base_model` gives the shape and the vocabulary. T5X brings the weights."""

    FEATURE_CONVERTER_CLS = MarkingConverter

    def __init__(
        self,
        base_model: str,
        optimizer_def: Any,
        dropout_rate: float = 0.1,
        precision: str = "auto",
        beams: int = 1,
        remat: bool = False,
        input: str = FACTS,
        techniques: str | None = None,
        lattice_attention: str = "",
        copy_loss: float = 0.4,
        label_smoothing: float = 0.0,
        source_loss: bool = False,
        task: str | None = None,
        task_module: str | None = None,
    ) -> None:
        method = Method.named(input, techniques, lattice_attention)
        base = with_method(load_model(base_model), method)
        self.module = network_of(base.config, machine.product_dtype(precision), remat=remat)
        self._marks = method.marks
        self._objective = Objective(copy_loss, label_smoothing, source_loss)
        self._objective.check(base.config)
        self._vocabulary = base.vocabulary
        self.optimizer_def = optimizer_def
        self.input_vocabulary = self.output_vocabulary = LosslessVocabulary(base_model)
        self._dropout_rate, self._strategy = dropout_rate, Beam(beams)
        self._writable = Writable.of(base.vocabulary, base.config.vocabulary_size)
        self._max_output_tokens = base.usage.max_output_tokens
        if task:  # T5X checks this only for its own classes.
            features = find_task(task, task_module).output_features
            if MASKED in features:
                self._marks |= {MASKED, "decoder_known"}
                replace(self._objective, masks_words=True).check(base.config)
            if missing := self._marks - features.keys():
                raise SettingError(
                    f"The recipe needs the feature {min(missing)}, which the task {task} lacks. "
                    "Give one from register_tables or register_lattices in verbalize.tasks."
                )
            if LATTICE_FEATURES[0] in features.keys() - self._marks:
                raise SettingError(f"The task {task} has lattices. Set INPUT to 'lattice'.")
            if any(self.input_vocabulary != features[n].vocabulary for n in ("inputs", "targets")):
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
        totals = self._objective.totals(batch := self._own(batch))
        loss = self._objective.summed(self.module, params, batch, dropout, totals)
        return loss, {"loss": Average(total=loss, count=totals.tokens)}

    def eval_fn(self, params: Params, batch: Batch) -> Losses:
        return self.loss_fn(params, batch, None)

    def score_batch(self, params: Params, batch: Batch) -> Float[Array, " B"]:
        return -token_losses(self.module, params, self._own(batch), NO_DROPOUT).cross_entropy.sum(
            axis=-1
        )

    def predict_batch(self, params: Params, batch: Batch) -> Int[Array, "B T"]:
        return self.predict_batch_with_aux(params, batch)[0]

    def predict_batch_with_aux(
        self, params: Params, batch: Batch
    ) -> tuple[Int[Array, "B T"], dict[str, Array]]:
        """An output may be longer than the longest reference. After a prefix it is the rest."""
        limit = max(self._max_output_tokens, batch["decoder_input_tokens"].shape[1])
        given = {
            name: array for name, array in self._own(batch).items() if name.startswith("encoder")
        }
        constraints: list[Constraint] = [self._writable]
        if (prompt := batch.get("decoder_causal_attention")) is not None:
            tokens = batch["decoder_input_tokens"] * prompt
            given = {
                **self._own(batch),
                "decoder_input_tokens": tokens,
                "decoder_segment_ids": prompt,
            }
            alphabet = Alphabet(self._vocabulary, self.module.config.vocabulary_size)
            constraints.append(alphabet.begun([[b" "]] * len(prompt), len(prompt)))
        found = search_whole(
            self.module, self._strategy, limit, {"params": params}, given, *constraints
        )
        return found.tokens[:, 0], {"scores": found.scores[:, 0]}

    def _own(self, batch: Batch) -> Batch:
        """Without the marks of techniques that this model lacks."""
        return {
            name: array for name, array in batch.items() if name in self._marks or name not in MARKS
        }
