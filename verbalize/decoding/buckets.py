"""Cuts a job into batches of few shapes, since each shape is compiled once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

_SHORTEST = 32
_ROWS = 64
_MAX_CACHE_SLOTS = 20_000


class Shape(NamedTuple):
    rows: int
    source_length: int
    room: int
    """The longest output that fits."""


def bucket(length: float) -> int:
    """The next of 32, 64, 96, 128, 192, 256, 384, ...

    >>> [bucket(length) for length in (1, 33, 65, 97, 129, 500)]
    [32, 64, 96, 128, 192, 512]
    """
    size = _SHORTEST
    while size < length:
        size *= 2
    return size * 3 // 4 if size > 2 * _SHORTEST and length <= size * 3 // 4 else size


def plan_batches(
    lengths: Sequence[int], width: int, output_ratio: float, least_room: int, limit: int
) -> Iterator[tuple[Shape, list[int]]]:
    """Groups the inputs, by their places in `lengths`, with those of like length. Longest first."""
    waiting = sorted(range(len(lengths)), key=lengths.__getitem__)
    most_rows = min(_ROWS if width == 1 else _ROWS // 2, 1 << (len(lengths) - 1).bit_length())
    while waiting:
        source_length = bucket(lengths[waiting[-1]])
        room = min(bucket(max(least_room, output_ratio * source_length)), limit)
        rows = most_rows
        while rows > 1 and rows * (source_length + room * width) > _MAX_CACHE_SLOTS:
            rows //= 2
        yield Shape(rows, source_length, room), waiting[-rows:]
        del waiting[-rows:]
