"""Matrix products with narrow operands and float32 results."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike


def product(spec: str, left: Array, right: Array, dtype: DTypeLike) -> Array:
    """An einsum whose operands are rounded to `dtype`, in the backward pass too.

    Plain autodiff would multiply float32 cotangents by the narrow operands, which puts two thirds
    of the training arithmetic back on the float32 path.
    """
    return _product(spec, dtype, left.astype(jnp.float32), right.astype(jnp.float32))


def multiply(spec: str, left: Array, right: Array) -> Array:
    """An einsum of operands that are narrow already."""
    # Accelerators otherwise round float32 operands silently.
    precision = jax.lax.Precision.HIGHEST if left.dtype == jnp.float32 else None
    return jnp.einsum(spec, left, right, precision=precision, preferred_element_type=jnp.float32)


def _forward(
    spec: str, dtype: DTypeLike, left: Array, right: Array
) -> tuple[Array, tuple[Array, Array]]:
    operands = left.astype(dtype), right.astype(dtype)
    return multiply(spec, *operands), operands


def _backward(
    spec: str, dtype: DTypeLike, operands: tuple[Array, Array], cotangent: Array
) -> tuple[Array, Array]:
    left, right = operands
    left_axes, right_axes, result_axes = spec.replace("->", ",").split(",")
    cotangent = cotangent.astype(dtype)
    return (
        multiply(f"{result_axes},{right_axes}->{left_axes}", cotangent, right),
        multiply(f"{left_axes},{result_axes}->{right_axes}", left, cotangent),
    )


@partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def _product(spec: str, dtype: DTypeLike, left: Array, right: Array) -> Array:
    return _forward(spec, dtype, left, right)[0]


_product.defvjp(_forward, _backward)
