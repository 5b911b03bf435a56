"""The one attention. Order, packing and visibility all reach it as an additive bias."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import linen as nn
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, Int

from verbalize.flax_models.dropout import Dropout
from verbalize.flax_models.layers import Dense
from verbalize.flax_models.products import multiply, product

# Finite, so that a padding position, which sees nothing, yields no NaN.
_HIDDEN = -1e10
_FEW_QUERIES = 8


class Memory(NamedTuple):
    """What is attended to, laid out so that neither product transposes it."""

    keys: Float[Array, "B H E S"]
    values: Float[Array, "B H S E"]

    def write(self, new: "Memory", slot: Int[Array, ""]) -> "Memory":
        return Memory(
            jax.lax.dynamic_update_slice_in_dim(self.keys, new.keys, slot, axis=3),
            jax.lax.dynamic_update_slice_in_dim(self.values, new.values, slot, axis=2),
        )


def visibility_bias(visible: Bool[Array, "B T S"]) -> Float[Array, "B 1 T S"]:
    return jnp.where(visible, 0.0, _HIDDEN)[:, None]


def probability_bias(probabilities: Float[Array, "..."]) -> Float[Array, "..."]:
    return jnp.maximum(jnp.log(probabilities), _HIDDEN)


def same_segment(queries: Int[Array, "B T"], keys: Int[Array, "B S"]) -> Bool[Array, "B T S"]:
    """Keeps apart the examples that are packed into one row. Segment 0 is padding."""
    return (queries[:, :, None] == keys[:, None, :]) & (keys[:, None, :] > 0)


Attend = Callable[
    [Float[Array, "B H T E"], Memory, Float[Array, "#B #H #T S"], Callable[[Array], Array], Any],
    Float[Array, "B H T E"],
]
"""From queries, a memory, a bias, the dropout of the weights and a dtype, to mixed values."""


def attend_plainly(
    queries: Array, memory: Memory, bias: Array, drop: Callable[[Array], Array], dtype: DTypeLike
) -> Array:
    return _product(drop(_weights(queries, memory, bias, dtype)), memory.values, dtype)


def attend_fused(
    queries: Array, memory: Memory, bias: Array, drop: Callable[[Array], Array], dtype: DTypeLike
) -> Array:
    """cuDNN's kernel on a GPU. It never forms the weights, so it cannot drop any."""
    has_kernel = jax.default_backend() == "gpu" and dtype == jnp.bfloat16
    operands = (
        queries.swapaxes(1, 2),
        memory.keys.transpose(0, 3, 1, 2),
        memory.values.swapaxes(1, 2),
    )
    mixed = jax.nn.dot_product_attention(
        *(operand.astype(dtype) for operand in (*operands, bias)),
        scale=1.0,
        implementation="cudnn" if has_kernel else "xla",
    )
    return mixed.swapaxes(1, 2).astype(jnp.float32)


ATTENTIONS: dict[str, Attend] = {"plain": attend_plainly, "fused": attend_fused}


class Attention(nn.Module):
    """Multi-head attention. The defaults are T5's: no biases, and unscaled logits."""

    features: int
    heads: int
    head_features: int
    dtype: DTypeLike
    attend: Attend = attend_plainly
    use_bias: bool = False
    logit_scale: float = 1.0

    def setup(self) -> None:
        joined, axes = self.heads * self.head_features, ("embed", "joined_kv")
        dense = partial(Dense, dtype=self.dtype, use_bias=self.use_bias)
        self.query = dense(joined, axes, initial_variance=1 / self.head_features)
        self.key = dense(joined, axes)
        self.value = dense(joined, axes)
        self.out = dense(self.features, ("joined_kv", "embed"))

    def memorize(
        self, x: Float[Array, "B S D"] | Memory, past: tuple[Memory, Int[Array, ""]] | None = None
    ) -> Memory:
        """`past` is a memory to write into, with the slot."""
        if isinstance(x, Memory):
            return x
        new = Memory(self._heads(self.key(x)).swapaxes(2, 3), self._heads(self.value(x)))
        return past[0].write(new, past[1]) if past else new

    def weights(
        self, x: Float[Array, "B T D"], memory: Memory, bias: Float[Array, "#B #H #T S"]
    ) -> Float[Array, "B H T S"]:
        return _weights(self._queries(x), memory, bias, self.dtype)

    def __call__(
        self,
        x: Float[Array, "B T D"],
        memory: Memory,
        bias: Float[Array, "#B #H #T S"],
        dropout: Dropout,
    ) -> Float[Array, "B T D"]:
        queries = self._queries(x)
        mixed = self.attend(queries, memory, bias, lambda w: dropout(w, *self.path), self.dtype)
        return self.out(mixed.swapaxes(1, 2).reshape(*x.shape[:2], -1))

    def _queries(self, x: Float[Array, "B T D"]) -> Float[Array, "B H T E"]:
        return self._heads(self.query(x)) * self.logit_scale

    def _heads(self, x: Float[Array, "B T HE"]) -> Float[Array, "B H T E"]:
        return x.reshape(*x.shape[:2], self.heads, self.head_features).swapaxes(1, 2)


def _weights(queries: Array, memory: Memory, bias: Array, dtype: DTypeLike) -> Array:
    return jax.nn.softmax(_product(queries, memory.keys, dtype) + bias)


def _product(
    left: Float[Array, "B H T I"], right: Float[Array, "B H I O"], dtype: DTypeLike
) -> Float[Array, "B H T O"]:
    queries = left.shape[2]
    if queries > _FEW_QUERIES:
        return product("bhti,bhio->bhto", left, right, dtype)
    # A search step is bound by reading the memory, and rounding it would read it twice.
    # XLA's product of a single row is slower than that of two.
    left = jnp.pad(left, ((0, 0), (0, 0), (0, int(queries == 1)), (0, 0)))
    return multiply("bhti,bhio->bhto", left, right)[:, :, :queries]
