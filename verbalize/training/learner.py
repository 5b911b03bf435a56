"""The compiled update: gradients over the local devices, accumulation, Adafactor, averaging."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, Float

from verbalize import machine
from verbalize.errors import TrainingError
from verbalize.flax_models.dropout import Dropout
from verbalize.flax_models.t5 import T5, T5Config
from verbalize.methods.pairs import Chance
from verbalize.models.model import Params
from verbalize.training.loss import token_losses
from verbalize.training.packing import Batch, Row, RowShape, collate
from verbalize.training.recipe import Recipe
from verbalize.training.stream import STEP_TOKENS

_ACCELERATOR_TOKENS = 8192
# Polynomial-decay averaging (Shamir and Zhang 2013) covers about the last tenth of the steps,
# however many there will be. It does the work of a falling rate, and a run can still be extended.
_AVERAGE_POWER = 8


class State(NamedTuple):
    params: Params
    optimizer: Any
    average: Params | None

    @property
    def weights(self) -> Params:
        """Those that are evaluated and kept."""
        return self.params if self.average is None else self.average


def summed_loss(network: T5, params: Params, batch: Batch, dropout: Dropout) -> Float[Array, ""]:
    return token_losses(network, params, batch, dropout).sum()


class Learner:
    def __init__(self, config: T5Config, recipe: Recipe, shape: RowShape, step_rows: int) -> None:
        self._network = T5(config, machine.product_dtype(recipe.precision))
        self._recipe, self._shape = recipe, shape
        self._optimizer = optax.adafactor(recipe.learning_rate)

        devices = jax.local_devices()
        mesh = Mesh(np.array(devices), ("data",))
        self._everywhere = NamedSharding(mesh, PartitionSpec())
        self._by_row = NamedSharding(mesh, PartitionSpec("data"))
        usual = STEP_TOKENS if devices[0].platform == "cpu" else _ACCELERATOR_TOKENS
        rows_per_device = max(1, (recipe.microbatch_tokens or usual) // sum(shape))
        self._height = min(rows_per_device, math.ceil(step_rows / len(devices))) * len(devices)

        self._gradient = jax.jit(self._loss_and_gradient, out_shardings=self._everywhere)
        self._add = jax.jit(optax.tree.add, donate_argnums=0)
        self._apply = jax.jit(self._updated, donate_argnums=0)

    def initial(self, params: Params) -> State:
        """On the host. `place` moves it to the devices."""
        optimizer = jax.device_get(jax.jit(self._optimizer.init)(params))
        return State(params, optimizer, params if self._recipe.average_weights else None)

    def place(self, state: State) -> State:
        # Copied, because a CPU array may share the host's memory, and updates overwrite it.
        placed: State = jax.device_put(jax.tree.map(np.array, state), self._everywhere)
        return placed

    def step(self, state: State, rows: Sequence[Row], number: int) -> tuple[State, float]:
        """Takes step `number`, counted from 1. Returns the loss per target token."""
        rng = Chance(self._recipe.seed, "train", number).once("dropout")
        total = None
        for start in range(0, len(rows), self._height):
            batch = collate(rows[start : start + self._height], self._shape, self._height)
            seed = rng.integers(2**32, dtype=np.uint32)
            part = self._gradient(state.params, jax.device_put(batch, self._by_row), seed)
            # Waiting keeps the gradients of many microbatches from piling up in memory.
            total = jax.block_until_ready(part if total is None else self._add(total, part))
        assert total is not None
        tokens = sum(len(each.target) for row in rows for each in row)
        loss = float(total[0]) / tokens
        if not math.isfinite(loss):
            raise TrainingError(
                f"The loss became {loss} at step {number}. What was saved before is kept. Train "
                "into a new folder with a lower --gin.LEARNING_RATE."
            )
        return self._apply(state, total[1], np.float32(tokens), np.float32(number)), loss

    def _loss_and_gradient(self, params: Params, batch: Batch, seed: Array) -> tuple[Array, Params]:
        dropout = Dropout(seed, self._recipe.dropout_rate)
        loss, gradient = jax.value_and_grad(summed_loss, 1)(self._network, params, batch, dropout)
        return loss, gradient

    def _updated(self, state: State, gradient: Params, tokens: Array, number: Array) -> State:
        mean = optax.tree.scale(1 / tokens, gradient)
        updates, optimizer = self._optimizer.update(mean, state.optimizer, state.params)
        params = optax.apply_updates(state.params, updates)
        if state.average is None:
            return State(params, optimizer, None)
        share = (_AVERAGE_POWER + 1) / (number + _AVERAGE_POWER)
        return State(params, optimizer, optax.incremental_update(params, state.average, share))
