"""How rows and weights are divided among a job's devices."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from flax import linen as nn
from flax.linen.partitioning import get_axis_names
from flax.linen.spmd import logical_to_mesh_axes
from flax.traverse_util import flatten_dict, unflatten_dict
from jax.experimental.mesh_utils import create_device_mesh
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from verbalize import machine
from verbalize.errors import SettingError
from verbalize.flax_models.networks import Config, traced_variables
from verbalize.models.tensors import shapes_of
from verbalize.training.recipe import Recipe

_ROW_AXES = "data", "fsdp"
_BYTES_PER_WEIGHT = 16  # The weight, its average, its gradient and their sum, in float32.
_BYTES_OF_MOMENTS = 8
_SHARE_FOR_WEIGHTS = 0.4  # The rest of a device's memory is left to activations.


@dataclass(frozen=True)
class Layout:
    """A mesh of three axes.

    Along `data`, each device has its own rows. Along `fsdp` it has its own rows and a slice of each
    weight, which is gathered for use. Along `tensor` it computes its own heads and hidden units.
    """

    mesh: Mesh
    config: Config

    @classmethod
    def over(cls, devices: Sequence[Any], config: Config, recipe: Recipe) -> "Layout":
        tensor = recipe.tensor_shards
        memory = machine.accelerator_bytes() or math.inf
        if recipe.updates_for(config).name == "adam":
            memory *= _BYTES_PER_WEIGHT / (_BYTES_PER_WEIGHT + _BYTES_OF_MOMENTS)
        fsdp = recipe.fsdp_shards or fsdp_shards_for(config, len(devices), tensor, memory)
        for name, shards, sizes in [
            ("FSDP_SHARDS x TENSOR_SHARDS", fsdp * tensor, {"number of devices": len(devices)}),
            ("FSDP_SHARDS", fsdp, {"model's width": config.features}),
            ("TENSOR_SHARDS", tensor, {"heads": config.heads, "hidden units": config.mlp_features}),
        ]:
            for what, size in sizes.items():
                if size % shards:
                    raise SettingError(f"{name} is {shards}, but must divide the {what}, {size}.")
        shape = len(devices) // (fsdp * tensor), fsdp, tensor
        grid = create_device_mesh(shape, devices, allow_split_physical_axes=True)
        return cls(Mesh(grid, (*_ROW_AXES, "tensor")), config)

    def __str__(self) -> str:
        platform = self.mesh.devices.flat[0].platform.upper()
        axes = ", ".join(f"{axis} {size}" for axis, size in self.mesh.shape.items())
        return f"1 {platform}" if self.mesh.size == 1 else f"{self.mesh.size} {platform}s ({axes})"

    @property
    def row_shards(self) -> int:
        return math.prod(self.mesh.shape[axis] for axis in _ROW_AXES)

    @property
    def everywhere(self) -> NamedSharding:
        return NamedSharding(self.mesh, PartitionSpec())

    @property
    def of_microbatches(self) -> NamedSharding:
        return NamedSharding(self.mesh, PartitionSpec(None, _ROW_AXES))

    def of_weights(self) -> dict[str, Any]:
        """By the names of their axes, which only a trace of the network tells."""
        shapes = shapes_of(self.config)
        specs = dict.fromkeys(shapes, PartitionSpec())
        if self.mesh.shape["data"] < self.mesh.size:
            names = get_axis_names(traced_variables(self.config)["params_axes"])
            specs = {p: self._spec(n, shapes[p]) for p, n in flatten_dict(names, sep="/").items()}
        shardings = {path: NamedSharding(self.mesh, spec) for path, spec in specs.items()}
        return unflatten_dict(shardings, sep="/")

    def _spec(self, names: Sequence[str], shape: tuple[int, ...]) -> PartitionSpec:
        """A small table, such as that of the tokens' types, may be too short to divide."""
        axes = zip(logical_to_mesh_axes(names, self._rules) or (), shape, strict=True)
        return PartitionSpec(
            *(a if a and size % self.mesh.shape[a] == 0 else None for a, size in axes)
        )

    @contextmanager
    def applied(self) -> Iterator[None]:
        """While a network is traced, gives the names of its activations' axes their meaning."""
        rules = self._rules if self.mesh.size > 1 else ()
        with jax.sharding.use_abstract_mesh(self.mesh.abstract_mesh), nn.logical_axis_rules(rules):
            yield

    @property
    def _rules(self) -> tuple[tuple[str, Any], ...]:
        """An earlier rule wins, so activations are divided by row and not by width."""
        by_tensor = ["heads", "joined_kv", "mlp"]
        by_tensor += ["vocab"] * (self.config.vocabulary_size % self.mesh.shape["tensor"] == 0)
        return ("batch", _ROW_AXES), ("embed", "fsdp"), *((name, "tensor") for name in by_tensor)


def placed(array: np.ndarray, sharding: NamedSharding) -> jax.Array:
    """Sends each of this process's devices its own part."""
    # Copied, because a CPU array may share the host's memory, and updates overwrite it.
    return jax.make_array_from_callback(array.shape, sharding, lambda part: np.array(array[part]))


def fsdp_shards_for(config: Config, devices: int, tensor: int, memory: float) -> int:
    """The fewest that suit devices with `memory` bytes, since shards cost communication."""
    needed = _BYTES_PER_WEIGHT * sum(map(math.prod, shapes_of(config).values()))
    most = math.gcd(max(1, devices // tensor), config.features)
    enough = needed / tensor / (_SHARE_FOR_WEIGHTS * memory)
    return next((n for n in range(1, most) if most % n == 0 and n >= enough), most)
