"""Matrices in the form that is fastest to generate with."""

from typing import Any, NamedTuple

import jax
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
    variables = {}
    for path, value in flatten_dict(params).items():
        if path[-1] in ("kernel", "embedding"):
            narrow = np.asarray(value).astype(dtype)
            rows = np.ascontiguousarray(narrow.T) if path[-1] == "kernel" else narrow
            variables[FROZEN, *path] = FrozenMatrix(jax.device_put(rows))
        else:
            variables["params", *path] = jax.device_put(np.array(value))
    return unflatten_dict(variables)
