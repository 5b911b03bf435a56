"""Cuts a job into batches of few shapes, since each shape is compiled once."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_ROWS = 64
_MAX_CACHE_SLOTS = 20_000
_COMPILATION_TOKENS = 4000
"""Compiling takes about as long as this much padding does."""


class Shape(NamedTuple):
    rows: int
    source_length: int
    room: int
    """The longest output that fits."""


def bucket(length: float) -> int:
    """The next of 16, 32, 48, 64, 96, 128, 192, 256, 384, ...

    >>> [bucket(length) for length in (1, 17, 33, 65, 97, 129, 500)]
    [16, 32, 48, 96, 128, 192, 512]
    """
    size = 16
    while size < length:
        size *= 2
    return size * 3 // 4 if size > 32 and length <= size * 3 // 4 else size


def plan_batches(
    lengths: Sequence[int], width: int, output_ratio: float, least_room: int, limit: int
) -> Iterator[tuple[Shape, list[int]]]:
    """Groups the inputs, by their places in `lengths`, with those of like length. Longest first."""
    waiting = sorted(range(len(lengths)), key=lengths.__getitem__)
    most_rows = min(_ROWS if width == 1 else _ROWS // 2, 1 << (len(lengths) - 1).bit_length())
    source_length = bucket(max(lengths))
    while waiting:
        tighter = bucket(lengths[waiting[-1]])
        if (source_length - tighter) * len(waiting) > _COMPILATION_TOKENS:
            source_length = tighter
        usual_room = 8 * math.ceil(output_ratio * source_length / 8)
        room = min(max(usual_room, bucket(least_room), 24), limit)
        rows = most_rows
        while rows > 1 and rows * (source_length + room * width) > _MAX_CACHE_SLOTS:
            rows //= 2
        yield Shape(rows, source_length, room), waiting[-rows:]
        del waiting[-rows:]
