"""Writes texts for examples with a loaded model."""

import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Bool, Int, UInt32

from verbalize import machine
from verbalize.decoding.buckets import Shape, plan_batches
from verbalize.decoding.constraints import Alphabet, Writable
from verbalize.decoding.search import Constraint, Hypotheses, search
from verbalize.decoding.strategies import Beam, Strategy
from verbalize.errors import ModelError, SettingError
from verbalize.flax_models.frozen import freeze
from verbalize.flax_models.t5 import T5
from verbalize.methods.features import Featurizer
from verbalize.methods.order import reorder
from verbalize.models.loading import load_model
from verbalize.models.model import Model
from verbalize.progress import Report
from verbalize.records.columns import Columns
from verbalize.records.reading import Data, read
from verbalize.text.vocabulary import END_ID, PAD_ID

DEFAULT_STRATEGY = Beam(4)
MAX_OUTPUT_TOKENS = 4096
_ANY_COLUMNS = Columns()
_SPARE_ROOM = 1.3


@dataclass(frozen=True)
class Output:
    text: str
    truncated: bool
    """Whether the text was cut at the output limit."""
    score: float
    """The log-probability, divided by the length penalty."""
    alternatives: tuple["Output", ...] = ()
    """The other beams or samples, best first."""


class _Request(NamedTuple):
    source: list[int]
    prefix: list[int]


class Generator:
    """A model that is ready to write. Keep one for many calls: it holds the compiled searches."""

    def __init__(self, model: Model, precision: str = "auto") -> None:
        machine.prepare()
        dtype = machine.product_dtype(precision)
        self.vocabulary, self.usage = model.vocabulary, model.usage
        self._network = T5(model.config, dtype)
        self._writable = Writable.of(model.vocabulary, model.config.vocabulary_size)
        self._variables = freeze(model.params, dtype)

    def generate(
        self,
        data: Data,
        strategy: Strategy = DEFAULT_STRATEGY,
        *,
        prefix: str | Sequence[str] = "",
        order: str = "file",
        columns: Columns = _ANY_COLUMNS,
        max_input_tokens: int | None = None,
        max_output_tokens: int | None = None,
        seed: int = 0,
        report: Report = lambda share, remark: None,
    ) -> list[Output]:
        """One output per input, in order. `prefix` begins every text, or is one per input."""
        examples = read(data, columns, trained=self.usage.columns).examples
        examples = reorder(examples, order, seed, "test")
        limit = self.usage.max_output_tokens if max_output_tokens is None else max_output_tokens
        if not 1 <= limit <= MAX_OUTPUT_TOKENS:
            raise SettingError(f"The output limit is 1 to {MAX_OUTPUT_TOKENS} tokens, not {limit}.")
        prefixes = [prefix] * len(examples) if isinstance(prefix, str) else prefix
        if len(prefixes) != len(examples):
            raise SettingError(f"There are {len(prefixes)} prefixes for {len(examples)} inputs.")
        features = Featurizer(
            self.vocabulary, max_input_tokens or self.usage.max_input_tokens, limit
        )
        requests = [
            _Request(features.source(example.facts, example.origin), self.vocabulary.encode(text))
            for example, text in zip(examples, prefixes, strict=True)
        ]
        if (longest := max(len(request.prefix) for request in requests)) >= limit:
            raise SettingError(
                f"A prefix has {longest} tokens, but the output limit is {limit}. "
                "Raise --max-output-tokens."
            )
        return self._answer(requests, strategy, limit, seed, report)

    def _answer(
        self, requests: list[_Request], strategy: Strategy, limit: int, seed: int, report: Report
    ) -> list[Output]:
        outputs: dict[int, Output] = {}
        waiting = list(range(len(requests)))
        least_room = max(len(request.prefix) for request in requests) + 1
        total_tokens, done_tokens = sum(len(request.source) for request in requests), 0
        ratio = _SPARE_ROOM * self.usage.output_ratio
        while waiting:
            lengths, unfinished = [len(requests[i].source) for i in waiting], []
            for shape, places in plan_batches(lengths, strategy.width, ratio, least_room, limit):
                members = [waiting[place] for place in places]
                found = self._search([requests[i] for i in members], shape, strategy, limit, seed)
                for i, output in zip(members, found, strict=True):
                    if output is None:  # It starts again, with more room.
                        unfinished.append(i)
                        least_room = max(least_room, 2 * shape.room)
                    else:
                        outputs[i] = output
                        done_tokens += len(requests[i].source)
                report(done_tokens / total_tokens, f"{len(outputs)} of {len(requests)} inputs")
            waiting = unfinished
        return [outputs[i] for i in range(len(requests))]

    def _search(
        self, batch: list[_Request], shape: Shape, strategy: Strategy, limit: int, seed: int
    ) -> list[Output | None]:
        source = np.full((shape.rows, shape.source_length), PAD_ID, np.int32)
        seeds = np.zeros(shape.rows, np.uint32)
        for row, request in enumerate(batch):
            source[row, : len(request.source)] = request.source
            # Seeded by its content, a sample does not depend on the other inputs.
            seeds[row] = zlib.crc32(repr((seed, request)).encode())
        constraints: tuple[Constraint, ...] = (self._writable,)
        if any(prefixes := [request.prefix for request in batch]):
            constraints += (self._alphabet.prefixes(prefixes, shape.rows, shape.room),)
        found, done = jax.device_get(
            _compiled_search(
                self._network,
                strategy,
                shape.room,
                self._variables,
                source,
                constraints,
                seeds,
                limit,
            )
        )
        return [
            self._output(found.tokens[row], found.scores[row]) if done[row] else None
            for row in range(len(batch))
        ]

    def _output(self, tokens: Int[np.ndarray, "K T"], scores: np.ndarray) -> Output:
        texts = [
            Output(self.vocabulary.decode(ids), END_ID not in ids, score)
            for ids, score in zip(tokens.tolist(), scores.tolist(), strict=True)
            if np.isfinite(score)
        ]
        if not texts:
            raise ModelError("The model gives no text a finite score. Its weights are damaged.")
        best, *others = texts
        return Output(best.text, best.truncated, best.score, tuple(others))

    @cached_property
    def _alphabet(self) -> Alphabet:
        return Alphabet(self.vocabulary, self._network.config.vocabulary_size)


def load(model: str | os.PathLike[str], precision: str = "auto") -> Generator:
    """Opens a model folder, or a T5 in Hugging Face's format by folder or Hub name."""
    machine.prepare()
    return Generator(load_model(model), precision)


@partial(jax.jit, static_argnums=(0, 1, 2))
def _compiled_search(
    network: T5,
    strategy: Strategy,
    room: int,
    variables: dict[str, Any],
    source: Int[Array, "B S"],
    constraints: tuple[Constraint, ...],
    seeds: UInt32[Array, " B"],
    limit: int,
) -> tuple[Hypotheses, Bool[Array, " B"]]:
    apply = partial(network.apply, variables)
    return search(
        partial(apply, method="step"),
        apply(source, strategy.width, room, method="start"),
        strategy,
        constraints,
        wanted=source[:, 0] != PAD_ID,
        keys=jax.vmap(jax.random.key)(seeds),
        room=room,
        limit=limit,
        start_id=PAD_ID,
        end_id=END_ID,
    )
