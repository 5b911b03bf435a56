"""Divides a job among few shapes, since each shape is compiled once."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

_ROWS, _INTAKE = 64, 8
_MAX_CACHE_SLOTS = 20_000
_LEAST_LENGTH = 64
_NEW_SHAPE_TOKENS = 3000
"""Compiling a shape, and running it empty at the end, takes as long as this much padding."""


class Shape(NamedTuple):
    rows: int
    source_length: int
    room: int
    """The longest output that fits."""
    prompt_length: int

    @property
    def intake(self) -> int:
        """How many new inputs are encoded and admitted at once."""
        return min(self.rows, _INTAKE)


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
) -> Iterator[tuple[Shape, list[int]]]:
    """Groups the inputs, by their places in `lengths`, with those of like length. Longest first.

    `prompt` is the length of the longest, or 0 if there are none.
    """
    order = sorted(range(len(lengths)), key=lambda place: -lengths[place])
    groups: dict[int, list[int]] = {}
    # Small jobs come often and in all lengths, so they share coarser shapes.
    rounded = _coarse if len(lengths) <= _INTAKE else bucket
    current, prompt_length = rounded(max(lengths)), rounded(prompt) if prompt else 1
    for tighter, members in groupby(order, key=lambda place: bucket(lengths[place])):
        places = list(members)
        if (current - tighter) * len(places) > _NEW_SHAPE_TOKENS:
            current = tighter
        groups.setdefault(current, []).extend(places)
    for source_length, places in groups.items():
        usual_room = 8 * math.ceil(output_ratio * source_length / 8)
        room = min(max(usual_room, rounded(least_room), 32), limit)
        rows = min(_ROWS if width == 1 else _ROWS // 2, _power_of_two(len(places)))
        while rows > 1 and rows * (source_length + prompt + room * width) > _MAX_CACHE_SLOTS:
            rows //= 2
        yield Shape(rows, source_length, room, prompt_length), places


def _coarse(length: int) -> int:
    return max(_LEAST_LENGTH, _power_of_two(length))


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()
