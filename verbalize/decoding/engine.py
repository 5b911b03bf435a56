"""Feeds token ids through the compiled search, refilling its rows as they finish."""

import zlib
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.typing import DTypeLike
from jaxtyping import Array, Int, UInt32

from verbalize.decoding.buckets import Shape, plan_shapes
from verbalize.decoding.constraints import Alphabet, Writable
from verbalize.decoding.search import Constraint, Hypotheses, Search
from verbalize.decoding.strategies import Strategy
from verbalize.flax_models.frozen import freeze
from verbalize.flax_models.t5 import T5
from verbalize.hosts import on_host
from verbalize.models.model import Model
from verbalize.text.vocabulary import END_ID, PAD_ID

_SPARE_ROOM = 1.3


class Request(NamedTuple):
    source: list[int]
    prefix: list[int]


class Settings(NamedTuple):
    strategy: Strategy
    limit: int
    seed: int


class Engine:
    def __init__(self, model: Model, dtype: DTypeLike) -> None:
        self._network, self._variables = T5(model.config, dtype), freeze(model.params, dtype)
        self._vocabulary, self._output_ratio = model.vocabulary, model.usage.output_ratio
        self._writable = Writable.of(model.vocabulary, model.config.vocabulary_size)

    def answer(
        self, requests: Mapping[int, Request], settings: Settings
    ) -> Iterator[tuple[int, Hypotheses]]:
        """Each request's key with its texts, as they finish."""
        least_room = 1 + max(len(request.prefix) for request in requests.values())
        ratio, width = _SPARE_ROOM * self._output_ratio, settings.strategy.width
        while requests:
            keys, cramped = list(requests), {}
            lengths = [len(request.source) for request in requests.values()]
            for shape, places in plan_shapes(lengths, width, ratio, least_room, settings.limit):
                alike = [(keys[place], requests[keys[place]]) for place in places]
                for key, found in self._answer_in(shape, alike, settings):
                    if found is None:  # It starts again, with more room.
                        cramped[key] = requests[key]
                        least_room = max(least_room, 2 * shape.room)
                    else:
                        yield key, found
            requests = cramped

    def _answer_in(
        self, shape: Shape, waiting: list[tuple[int, Request]], settings: Settings
    ) -> Iterator[tuple[int, Hypotheses | None]]:
        prefixed = any(request.prefix for _, request in waiting)
        search, key_in_row = None, dict[int, int]()
        for start in range(0, len(waiting), shape.intake):
            keys, requests = zip(*waiting[start : start + shape.intake], strict=True)
            newcomers = self._begin(requests, shape, settings, prefixed)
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

    def _begin(
        self, requests: tuple[Request, ...], shape: Shape, settings: Settings, prefixed: bool
    ) -> Search:
        source = np.full((shape.intake, shape.source_length), PAD_ID, np.int32)
        seeds = np.zeros(shape.intake, np.uint32)
        for row, request in enumerate(requests):
            source[row, : len(request.source)] = request.source
            # Seeded by its content, a sample does not depend on the other inputs.
            seeds[row] = zlib.crc32(repr((settings.seed, *request)).encode())
        constraints: tuple[Constraint, ...] = (self._writable,)
        if prefixed:
            prefixes = [request.prefix for request in requests]
            constraints += (self._alphabet.prefixes(prefixes, shape.intake, shape.room),)
        return _begin(
            self._network,
            settings.strategy,
            shape.room,
            self._variables,
            source,
            constraints,
            seeds,
        )

    @cached_property
    def _alphabet(self) -> Alphabet:
        return Alphabet(self._vocabulary, self._network.config.vocabulary_size)


def search_whole(
    network: T5,
    strategy: Strategy,
    limit: int,
    variables: dict[str, Any],
    source: Int[Array, "B S"],
    writable: Writable,
) -> Hypotheses:
    """One batch from start to end, for a caller that compiles it."""
    seeds = np.zeros(len(source), np.uint32)
    search = _begin(network, strategy, limit, variables, source, (writable,), seeds)
    return _run(network, strategy, variables, search, limit, len(source))[0].finished


@partial(jax.jit, static_argnums=(0, 1, 2))
def _begin(
    network: T5,
    strategy: Strategy,
    room: int,
    variables: dict[str, Any],
    source: Int[Array, "B S"],
    constraints: tuple[Constraint, ...],
    seeds: UInt32[Array, " B"],
) -> Search:
    state = network.apply(variables, source, strategy.width, room, method="start")
    wanted = source[:, 0] != PAD_ID
    return Search.begin(
        state, strategy, constraints, wanted=wanted, seeds=seeds, room=room, start_id=PAD_ID
    )


@partial(jax.jit, static_argnums=(0, 1), donate_argnums=3)
def _run(
    network: T5,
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
