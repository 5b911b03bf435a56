"""Matrices in the form that is fastest to generate with."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from verbalize.flax_models.products import multiply

FROZEN = "frozen"
"""The variable collection that layers read in place of their parameters, if it is given."""


class FrozenMatrix(NamedTuple):
    rows: Float[Array, "O I"]

    def __call__(self, x: Float[Array, "N I"]) -> Float[Array, "N O"]:
        x = x.astype(self.rows.dtype)
        # A CPU repacks the right operand on every call, so that should be the smaller one.
        if len(x) < len(self.rows):
            return multiply("oi,ni->on", self.rows, x).T
        return multiply("ni,oi->no", x, self.rows)


def freeze(params: dict[str, Any], dtype: DTypeLike) -> dict[str, Any]:
    """The variables with which to apply a network that will not be trained."""
    variables: dict[tuple[str, ...], Any] = {}
    for path, value in flatten_dict(params).items():
        # Weights that are divided among devices stay so. A whole copy needs only one device.
        whole = getattr(value, "is_fully_replicated", True)
        value = np.asarray(value) if whole else value
        if path[-1] in ("kernel", "embedding"):
            rows = value.astype(dtype).T if path[-1] == "kernel" else value.astype(dtype)
            variables[FROZEN, *path] = FrozenMatrix(jnp.asarray(rows))
        else:
            variables["params", *path] = jnp.array(value)
    return unflatten_dict(variables)
