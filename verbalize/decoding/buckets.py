"""Divides a job among few shapes, since each shape is compiled once."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from verbalize.flax_models.networks import Config
from verbalize.models.tensors import shapes_of

_LEAST_LENGTH, _SMALL_JOB = 64, 8


class Capacity(NamedTuple):
    """How much a search takes at once. The defaults suit a CPU."""

    rows: int = 64
    intake: int = 8
    cache_slots: int = 20_000
    new_shape_tokens: int = 3000
    """Compiling a shape, and running it empty at the end, takes as long as this much padding."""

    @classmethod
    def of_accelerator(cls, memory: int, config: Config, longest: int) -> "Capacity":
        """There an idle row costs little, and a compilation or a call from the host much."""
        keys = sum(shape[1] for path, shape in shapes_of(config).items() if "key/kernel" in path)
        # A slot has keys and values, and the encoder's weights over the longest source.
        slot_bytes = 8 * max(keys, config.features) + 16 * config.heads * longest
        return cls(512, 512, memory // 2 // slot_bytes, 500_000)


class Shape(NamedTuple):
    rows: int
    source_length: int
    room: int
    """The longest output that fits."""
    prompt_length: int
    intake: int
    """How many new inputs are encoded and admitted at once."""


def bucket(length: int) -> int:
    """The next of 16, 32, 48, 64, 96, 128, 192, 256, 384, ...

    >>> [bucket(length) for length in (1, 17, 33, 65, 97, 129, 500)]
    [16, 32, 48, 96, 128, 192, 512]
    """
    size = max(16, _power_of_two(length))
    return size * 3 // 4 if size > 32 and length <= size * 3 // 4 else size


def plan_shapes(
    lengths: Sequence[int],
    prompt: int,
    width: int,
    output_ratio: float,
    least_room: int,
    limit: int,
    capacity: Capacity,
) -> Iterator[tuple[Shape, list[int]]]:
    """Groups the inputs, by their places in `lengths`, with those of like length. Longest first.

    `prompt` is the length of the longest, or 0 if there are none.
    """
    order = sorted(range(len(lengths)), key=lambda place: -lengths[place])
    groups: dict[int, list[int]] = {}
    # Small jobs come often and in all lengths, so they share coarser shapes.
    rounded = _coarse if len(lengths) <= _SMALL_JOB else bucket
    current, prompt_length = rounded(max(lengths)), rounded(prompt) if prompt else 1
    for tighter, members in groupby(order, key=lambda place: bucket(lengths[place])):
        places = list(members)
        if (current - tighter) * len(places) > capacity.new_shape_tokens:
            current = tighter
        groups.setdefault(current, []).extend(places)
    for source_length, places in groups.items():
        usual_room = 8 * math.ceil(output_ratio * source_length / 8)
        room = min(max(usual_room, rounded(least_room), 32), limit)
        rows = min(capacity.rows // min(width, 2), _power_of_two(len(places)))
        while rows > 1 and rows * (source_length + prompt + room * width) > capacity.cache_slots:
            rows //= 2
        yield Shape(rows, source_length, room, prompt_length, min(rows, capacity.intake)), places


def _coarse(length: int) -> int:
    return max(_LEAST_LENGTH, _power_of_two(length))


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()
