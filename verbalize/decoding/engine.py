"""Feeds token ids through the compiled search, refilling its rows as they finish."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike
from jaxtyping import Array, UInt32

from verbalize import machine
from verbalize.decoding.buckets import Capacity, Shape, plan_shapes
from verbalize.decoding.constraints import Alphabet, Writable
from verbalize.decoding.requests import Request
from verbalize.decoding.search import Constraint, Hypotheses, Search
from verbalize.decoding.strategies import Strategy
from verbalize.flax_models.frozen import freeze
from verbalize.flax_models.network import Batch, Network
from verbalize.flax_models.networks import network_of
from verbalize.hosts import on_host
from verbalize.methods.batches import collate
from verbalize.models.model import Model
from verbalize.text.vocabulary import END_ID, PAD_ID

_SPARE_ROOM = 1.3
_LONG_SOURCE, _KEPT_SOURCES = 256, 8

Sources = tuple[Any, ...]


class Settings(NamedTuple):
    strategy: Strategy
    limit: int
    seed: int
    prompted: bool = False
    """Whether the search has room for prefixes."""


class Engine:
    def __init__(self, model: Model, dtype: DTypeLike) -> None:
        self._network, self._variables = (
            network_of(model.config, dtype),
            freeze(model.params, dtype),
        )
        self._vocabulary, self._output_ratio = model.vocabulary, model.usage.output_ratio
        self._writable = Writable.of(model.vocabulary, model.config.vocabulary_size)
        # Not a method, whose cache would hold this engine's weights in a cycle.
        remember = partial(_remember_one, self._network, self._variables)
        self._remember_one = lru_cache(_KEPT_SOURCES)(remember)

    def answer(
        self, requests: Mapping[int, Request], settings: Settings
    ) -> Iterator[tuple[int, Hypotheses]]:
        """Each request's key with its texts, as they finish."""
        prompt = max(len(each.features.target) for each in requests.values()) * settings.prompted
        ratio, width, least_room = _SPARE_ROOM * self._output_ratio, settings.strategy.width, 1
        while requests:
            keys, cramped = list(requests), {}
            lengths = [len(request.features.source) for request in requests.values()]
            capacity = self._capacity(max(lengths))
            shapes = plan_shapes(
                lengths, prompt, width, ratio, least_room, settings.limit, capacity
            )
            for shape, places in shapes:
                alike = [(keys[place], requests[keys[place]]) for place in places]
                for key, found in self._answer_in(shape, alike, settings):
                    if found is None:  # It starts again, with more room.
                        cramped[key] = requests[key]
                        least_room = max(least_room, 2 * shape.room)
                    else:
                        yield key, found
            requests = cramped

    def _capacity(self, longest: int) -> Capacity:
        if memory := machine.accelerator_bytes():
            return Capacity.of_accelerator(memory, self._network.config, longest)
        return Capacity()

    def _answer_in(
        self, shape: Shape, waiting: list[tuple[int, Request]], settings: Settings
    ) -> Iterator[tuple[int, Hypotheses | None]]:
        search, key_in_row = None, dict[int, int]()
        for start in range(0, len(waiting), shape.intake):
            keys, requests = zip(*waiting[start : start + shape.intake], strict=True)
            newcomers = self._begin(requests, shape, settings)
            rows = [row for row in range(shape.rows) if row not in key_in_row][: shape.intake]
            key_in_row.update(zip(rows, keys, strict=False))
            if shape.rows == shape.intake:
                search = newcomers
            elif search is None:
                search = _widened(newcomers, shape.rows)
            else:
                search = _admit(search, newcomers, np.array(rows))
            needed = shape.intake if start + shape.intake < len(waiting) else shape.rows
            if shape.rows - len(key_in_row) >= needed:
                continue
            search, idle = _run(
                self._network, settings.strategy, self._variables, search, settings.limit, needed
            )
            # Copied, because the next call reuses the search's memory.
            tokens, scores, done, idle = on_host((*search.finished, search.done, idle))
            for row in key_in_row.keys() & np.flatnonzero(idle).tolist():
                yield (
                    key_in_row.pop(row),
                    Hypotheses(tokens[row], scores[row]) if done[row] else None,
                )

    def _begin(self, requests: tuple[Request, ...], shape: Shape, settings: Settings) -> Search:
        lengths = shape.source_length, shape.prompt_length
        batch = collate([[each.features] for each in requests], lengths, shape.intake)
        seeds = np.zeros(shape.intake, np.uint32)
        for row, (features, begun) in enumerate(requests):
            # Seeded by its content, a sample does not depend on the other inputs.
            seeds[row] = zlib.crc32(repr((settings.seed, *features[:2], begun)).encode())
        constraints: tuple[Constraint, ...] = (self._writable,)
        if settings.prompted:
            constraints += (self._alphabet.begun([each.begun for each in requests], shape.intake),)
        sources = self._sources(batch, len(requests)) if _is_kept(shape, settings) else ()
        static = self._network, settings.strategy, shape.room
        return _begin(*static, self._variables, batch, sources, constraints, seeds)

    def _sources(self, batch: Batch, count: int) -> list[Sources]:
        names = [name for name in batch if name.startswith("encoder_") and name != "encoder_hidden"]
        rows = (tuple(_Row.of(name, batch[name][row]) for name in names) for row in range(count))
        sources = list(map(self._remember_one, rows))
        return sources + sources[:1] * (len(batch[names[0]]) - count)

    @cached_property
    def _alphabet(self) -> Alphabet:
        return Alphabet(self._vocabulary, self._network.config.vocabulary_size)


def _is_kept(shape: Shape, settings: Settings) -> bool:
    """Whether sources are encoded one by one, and kept for the next prefix."""
    return settings.prompted and (shape.intake == 1 or shape.source_length >= _LONG_SOURCE)


def search_whole(
    network: Network,
    strategy: Strategy,
    limit: int,
    variables: dict[str, Any],
    batch: Batch,
    *constraints: Constraint,
) -> Hypotheses:
    """One batch from start to end, for a caller that compiles it."""
    rows = len(batch["encoder_input_tokens"])
    batch = {"decoder_input_tokens": np.full((rows, 1), PAD_ID, np.int32), **batch}
    seeds = np.zeros(rows, np.uint32)
    search = _begin(network, strategy, limit, variables, batch, (), constraints, seeds)
    return _run(network, strategy, variables, search, limit, rows)[0].finished


class _Row(NamedTuple):
    """One input's feature, in a form that can be a cache's key."""

    name: str
    content: bytes
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    @classmethod
    def of(cls, name: str, values: np.ndarray) -> "_Row":
        return cls(name, values.tobytes(), values.dtype, (1, *values.shape))


def _remember_one(network: Network, variables: dict[str, Any], rows: tuple[_Row, ...]) -> Sources:
    batch = {row.name: np.frombuffer(row.content, row.dtype).reshape(row.shape) for row in rows}
    return _remember(network, variables, batch)


@partial(jax.jit, static_argnums=0)
def _remember(network: Network, variables: dict[str, Any], batch: Batch) -> Sources:
    sources: Any = network.apply(variables, batch, method="remember")
    return tuple(sources)


@partial(jax.jit, static_argnums=(0, 1, 2))
def _begin(
    network: Network,
    strategy: Strategy,
    room: int,
    variables: dict[str, Any],
    batch: Batch,
    kept: Sequence[Sources],
    constraints: tuple[Constraint, ...],
    seeds: UInt32[Array, " B"],
) -> Search:
    sources = jax.tree.map(
        lambda *rows: jnp.concat(rows), *kept or [_remember(network, variables, batch)]
    )
    last: Any
    state, last = network.apply(variables, sources, batch, strategy.width, room, method="start")
    wanted = batch["encoder_input_tokens"][:, 0] != PAD_ID
    return Search.begin(
        state, strategy, constraints, wanted=wanted, seeds=seeds, room=room, last=last
    )


@partial(jax.jit, static_argnums=(0, 1), donate_argnums=3)
def _run(
    network: Network,
    strategy: Strategy,
    variables: dict[str, Any],
    search: Search,
    limit: int,
    idle: int,
) -> tuple[Search, Array]:
    step = partial(network.apply, variables, method="step")
    search = search.run(step, strategy, limit=limit, end_id=END_ID, until_idle=idle)
    return search, search.idle


_widened = jax.jit(Search.widened, static_argnums=1)
_admit = jax.jit(Search.admit, donate_argnums=0)
