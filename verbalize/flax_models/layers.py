"""The position-wise layers. Parameter names, shapes and axes are those that T5X expects."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from flax import linen as nn
from flax.linen.partitioning import param_with_axes
from flax.linen.spmd import with_logical_constraint
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Int

from verbalize.flax_models.dropout import Dropout
from verbalize.flax_models.frozen import FROZEN, FrozenMatrix
from verbalize.flax_models.products import product

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": jax.nn.relu,
    "gelu": lambda x: jax.nn.gelu(x, approximate=False),
    "gelu_new": lambda x: jax.nn.gelu(x, approximate=True),
    "silu": jax.nn.silu,
    "linear": lambda x: x,
}


class Dense(nn.Module):
    features: int
    axes: tuple[str, str]
    dtype: DTypeLike
    initial_variance: float = 1.0
    use_bias: bool = False

    def __call__(self, x: Float[Array, "... I"]) -> Float[Array, "... O"]:
        return self.function(x.shape[-1])(x)

    @nn.compact
    def function(self, inputs: int) -> Callable[[Array], Array]:
        """The layer with its weights, which unlike a module can be called within a scan."""
        multiplied: Callable[[Array], Array] | None = self.get_variable(FROZEN, "kernel")
        if not multiplied:
            initial = nn.initializers.variance_scaling(self.initial_variance, "fan_in", "normal")
            kernel = param_with_axes("kernel", initial, (inputs, self.features), axes=self.axes)
            multiplied = partial(product, "ni,io->no", right=kernel, dtype=self.dtype)
        if self.use_bias:
            zeros = nn.initializers.zeros
            bias = param_with_axes("bias", zeros, (self.features,), axes=self.axes[1:])

        def apply(x: Array) -> Array:
            rows = multiplied(x.reshape(-1, inputs))
            rows = _by_row(rows + bias if self.use_bias else rows, self.axes[1])
            return rows.reshape(*x.shape[:-1], self.features)

        return apply


class Embedding(nn.Module):
    size: int
    features: int
    dtype: DTypeLike

    def setup(self) -> None:
        self.frozen: FrozenMatrix | None = self.get_variable(FROZEN, "embedding")
        shape, initial = (self.size, self.features), nn.initializers.normal(1.0)
        self.table: Array = (
            self.frozen.rows
            if self.frozen
            else param_with_axes("embedding", initial, shape, axes=("vocab", "embed"))
        )

    def __call__(self, ids: Int[Array, "..."]) -> Float[Array, "... D"]:
        return _by_row(jnp.asarray(self.table)[ids].astype(jnp.float32), "embed")

    def logits(self, x: Float[Array, "... D"]) -> Float[Array, "... V"]:
        rows = x.reshape(-1, self.features)
        rows = (
            self.frozen(rows) if self.frozen else product("nd,vd->nv", rows, self.table, self.dtype)
        )
        return _by_row(rows, "vocab").reshape(*x.shape[:-1], self.size)


class RMSNorm(nn.Module):
    epsilon: float

    @nn.compact
    def __call__(self, x: Float[Array, "... D"]) -> Float[Array, "... D"]:
        scale = param_with_axes("scale", nn.initializers.ones, x.shape[-1:], axes=("embed",))
        return normalized(x, self.epsilon) * scale


class LayerNorm(nn.Module):
    epsilon: float

    @nn.compact
    def __call__(self, x: Float[Array, "... D"]) -> Float[Array, "... D"]:
        scale = param_with_axes("scale", nn.initializers.ones, x.shape[-1:], axes=("embed",))
        bias = param_with_axes("bias", nn.initializers.zeros, x.shape[-1:], axes=("embed",))
        x -= x.mean(axis=-1, keepdims=True)
        return normalized(x, self.epsilon) * scale + bias


class FeedForward(nn.Module):
    """One projection per activation, multiplied: `("relu",)` is plain, two make a gate."""

    features: int
    activations: tuple[str, ...]
    dtype: DTypeLike
    use_bias: bool = False

    @nn.compact
    def __call__(self, x: Float[Array, "... D"], dropout: Dropout) -> Float[Array, "... D"]:
        hidden, dense = jnp.ones(()), partial(Dense, dtype=self.dtype, use_bias=self.use_bias)
        for index, activation in enumerate(self.activations):
            name = "wi" if len(self.activations) == 1 else f"wi_{index}"
            projected = dense(self.features, ("embed", "mlp"), name=name)(x)
            hidden = hidden * ACTIVATIONS[activation](projected)
        hidden = dropout(hidden, *self.path)
        return dense(x.shape[-1], ("mlp", "embed"), name="wo")(hidden)


def zero_at_first(name: str, shape: tuple[int, ...], axes: tuple[str, ...]) -> Array:
    """A parameter that is stored plus one. Adafactor's steps are relative, and would not move 0."""
    return jnp.asarray(param_with_axes(name, nn.initializers.ones, shape, axes=axes)) - 1


def normalized(x: Float[Array, "... D"], epsilon: float) -> Float[Array, "... D"]:
    return x * jax.lax.rsqrt(jnp.mean(x * x, axis=-1, keepdims=True) + epsilon)


def _by_row(x: Array, last_axis: str) -> Array:
    """On a mesh, keeps the compiler from dividing activations as the weights are divided."""
    return with_logical_constraint(x, ("batch", *[None] * (x.ndim - 2), last_axis))
