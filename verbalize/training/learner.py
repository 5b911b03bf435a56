"""A training step as one compiled program: accumulated gradients, the update, averaging."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax.traverse_util import flatten_dict, unflatten_dict
from jax.sharding import NamedSharding
from jaxtyping import Array, Float, Int, Num, UInt32

from verbalize import machine
from verbalize.flax_models.attention import ATTENTIONS
from verbalize.flax_models.dropout import NO_DROPOUT, Dropout
from verbalize.flax_models.network import Batch, loss_weights, masked_places
from verbalize.flax_models.networks import network_of
from verbalize.methods.batches import Row, collate, pack
from verbalize.methods.features import Features
from verbalize.methods.pairs import Chance
from verbalize.models.model import Params
from verbalize.models.tensors import shapes_of
from verbalize.training.layout import Layout, placed
from verbalize.training.loss import Totals, token_losses
from verbalize.training.recipe import Recipe
from verbalize.training.row_shape import RowShape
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


class Work(NamedTuple):
    """What one step is given. Only the first `filled` of the M microbatches hold examples."""

    microbatches: dict[str, Num[Array, "M B _ ..."]]
    filled: Int[Array, ""]
    seed: UInt32[Array, ""]
    number: Float[Array, ""]
    rate_share: Float[Array, ""]


class Learner:
    def __init__(self, layout: Layout, recipe: Recipe, shape: RowShape, step_rows: int) -> None:
        dtype, attend = machine.product_dtype(recipe.precision), ATTENTIONS[recipe.attention]
        self._network = network_of(layout.config, dtype, attend=attend, remat=recipe.remat)
        self._layout, self._recipe = layout, recipe
        self._optimizer = recipe.updates_for(layout.config).optimizer()

        on_cpu = layout.mesh.devices.flat[0].platform == "cpu"
        tokens = recipe.microbatch_tokens or (STEP_TOKENS if on_cpu else _ACCELERATOR_TOKENS)
        rows_per_shard = math.ceil(step_rows / layout.row_shards)
        self._usual_microbatches = math.ceil(rows_per_shard / max(1, tokens // sum(shape)))
        self._height = math.ceil(rows_per_shard / self._usual_microbatches) * layout.row_shards

        self.outline = self._outline()
        """The state's shapes and shardings."""
        self._shardings = jax.tree.map(lambda array: array.sharding, self.outline)
        results = self._shardings, layout.everywhere
        self._update = jax.jit(self._updated, donate_argnums=0, out_shardings=results)
        self._entropy = jax.jit(self._summed_entropy, out_shardings=layout.everywhere)

    def initial(self, params: Params) -> State:
        def weights() -> Params:
            return jax.tree.map(placed, params, self._shardings.params)

        own, begin = (
            weights(),
            jax.jit(self._optimizer.init, out_shardings=self._shardings.optimizer),
        )
        return State(own, begin(own), weights() if self._recipe.average_weights else None)

    def step(
        self, state: State, rows: list[Row], shape: RowShape, number: int, rate_share: float = 1.0
    ) -> tuple[State, Float[Array, ""]]:
        """Begins step `number`, counted from 1. The loss per target token comes when it ends."""
        return self._update(state, self._work(rows, shape, number, rate_share, placed))

    def mean_entropy(self, params: Params, features: Sequence[Features]) -> float:
        """Of the targets' tokens and any masked ones, without dropout or smoothing."""
        rows, totals = pack(features, shape := RowShape.fitting(features)), np.zeros(2)
        for start in range(0, len(rows), self._height):
            batch = collate(rows[start : start + self._height], shape, self._height)
            given = {k: placed(v[None], self._layout.of_microbatches) for k, v in batch.items()}
            totals += self._entropy(params, given)
        return float(totals[0] / totals[1])

    def trace(self, rows: list[Row], shape: RowShape) -> jax.stages.Traced:
        """The step's program, which can be compiled without weights or devices."""

        def outlined(array: np.ndarray, sharding: NamedSharding) -> jax.ShapeDtypeStruct:
            return jax.ShapeDtypeStruct(array.shape, array.dtype, sharding=sharding)

        return self._update.trace(self.outline, self._work(rows, shape, 1, 1.0, outlined))

    def _work(
        self,
        rows: list[Row],
        shape: RowShape,
        number: int,
        rate_share: float,
        place: Callable[..., Any],
    ) -> Work:
        filled = math.ceil(len(rows) / self._height)
        count = max(filled, self._usual_microbatches)  # Each other count is compiled anew.
        microbatches = {
            name: place(array.reshape(count, -1, *array.shape[1:]), self._layout.of_microbatches)
            for name, array in collate(rows, shape, count * self._height).items()
        }
        rng = Chance(self._recipe.seed, "train", number).once("dropout")
        counts: Any = np.int32(filled), rng.integers(2**32, dtype=np.uint32)
        return Work(microbatches, *counts, *np.array([number, rate_share], np.float32))

    def _outline(self) -> State:
        shapes = {path: list(shape) for path, shape in shapes_of(self._layout.config).items()}
        params = jax.tree.map(
            lambda sharding, shape: jax.ShapeDtypeStruct(shape, jnp.float32, sharding=sharding),
            self._layout.of_weights(),
            unflatten_dict(shapes, sep="/"),
        )
        by_path = flatten_dict(params)

        def divided(path: tuple[Any, ...], like: jax.ShapeDtypeStruct) -> jax.ShapeDtypeStruct:
            """Adam's moments are divided as their weights are. Adafactor's vectors are whole."""
            own = by_path.get(tuple(each.key for each in path if hasattr(each, "key")))
            is_alike = own is not None and own.shape == like.shape
            return like.update(sharding=own.sharding if is_alike else self._layout.everywhere)

        optimizer = jax.tree.map_with_path(divided, jax.eval_shape(self._optimizer.init, params))
        return State(params, optimizer, params if self._recipe.average_weights else None)

    def _updated(self, state: State, work: Work) -> tuple[State, Float[Array, ""]]:
        totals = self._recipe.objective.totals(work.microbatches)
        summed = self._summed_gradient(state.params, work, totals)
        loss, gradient = optax.tree.scale(1 / totals.tokens, summed)
        updates, optimizer = self._optimizer.update(gradient, state.optimizer, state.params)
        updates = optax.tree.scale(work.rate_share, updates)
        params, average = optax.apply_updates(state.params, updates), None
        if state.average is not None:
            share = (_AVERAGE_POWER + 1) / (work.number + _AVERAGE_POWER)
            average = optax.incremental_update(params, state.average, share)
        return State(params, optimizer, average), loss

    def _summed_entropy(self, params: Params, microbatches: Batch) -> Float[Array, " 2"]:
        """With the number of tokens."""
        batch = {name: array[0] for name, array in microbatches.items()}
        with self._layout.applied():
            losses = token_losses(self._network, params, batch, NO_DROPOUT)
        tokens = loss_weights(batch).sum() + masked_places(batch).sum()
        return jnp.stack([losses.cross_entropy.sum() + losses.masked.sum(), tokens])

    def _summed_gradient(
        self, params: Params, work: Work, totals: Totals
    ) -> tuple[Float[Array, ""], Params]:
        def of_microbatch(index: Array | int) -> tuple[Array, Params]:
            batch = {name: array[index] for name, array in work.microbatches.items()}
            dropout = Dropout(work.seed, self._recipe.dropout_rate, index * self._height)
            with self._layout.applied():
                return jax.value_and_grad(self._recipe.objective.summed, 1)(
                    self._network, params, batch, dropout, totals
                )

        if len(work.microbatches["decoder_loss_weights"]) == 1:
            return of_microbatch(0)
        return jax.lax.fori_loop(
            0,
            work.filled,
            lambda index, total: optax.tree.add(total, of_microbatch(index)),
            (jnp.zeros(()), optax.tree.zeros_like(params)),
        )
