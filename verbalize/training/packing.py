"""Packs several examples into each row, so that little arithmetic is spent on padding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from verbalize.methods.features import Features

Row = list[Features]
Batch = dict[str, Int[np.ndarray, "B _"]]

_LEAST_ROW_TOKENS = 208
_ALIGNMENT = 8


class RowShape(NamedTuple):
    source_length: int
    target_length: int

    @classmethod
    def fitting(cls, features: Sequence[Features]) -> "RowShape":
        """A row that takes the longest example, with sides in the data's own proportion."""
        lengths = np.array([(len(each.source), len(each.target)) for each in features])
        shares = lengths.sum(axis=0) / lengths.sum()
        longest = lengths.max(axis=0)
        # One long outlier on the short side must not stretch the long side without bound.
        tokens = max(_LEAST_ROW_TOKENS, min((longest / shares).max(), 1.5 * longest.sum()))
        sides = np.ceil(np.maximum(tokens * shares, longest) / _ALIGNMENT - 1e-9) * _ALIGNMENT
        return cls(*map(int, sides))

    def holds(self, features: Features) -> bool:
        return all(len(side) <= room for side, room in zip(features, self, strict=True))


def pack(features: Sequence[Features], shape: RowShape) -> list[Row]:
    """First fit, the longest example first."""
    rows: list[Row] = [[] for _ in features]
    source_room, target_room = (np.full(len(features), length) for length in shape)
    for each in sorted(features, key=lambda each: -len(each.source) - len(each.target)):
        place = np.argmax((source_room >= len(each.source)) & (target_room >= len(each.target)))
        rows[place].append(each)
        source_room[place] -= len(each.source)
        target_room[place] -= len(each.target)
    return [row for row in rows if row]


def collate(rows: Sequence[Row], shape: RowShape, height: int) -> Batch:
    """Arrays of `height` rows, with SeqIO's feature names."""
    source, source_segments = np.zeros((2, height, shape.source_length), np.int32)
    target, shifted, target_segments = np.zeros((3, height, shape.target_length), np.int32)
    for place, row in enumerate(rows):
        source_start = target_start = 0
        for segment, each in enumerate(row, start=1):
            source_end, target_end = (
                source_start + len(each.source),
                target_start + len(each.target),
            )
            source[place, source_start:source_end] = each.source
            source_segments[place, source_start:source_end] = segment
            target[place, target_start:target_end] = each.target
            shifted[place, target_start + 1 : target_end] = each.target[:-1]
            target_segments[place, target_start:target_end] = segment
            source_start, target_start = source_end, target_end
    return {
        "encoder_input_tokens": source,
        "encoder_segment_ids": source_segments,
        "decoder_input_tokens": shifted,
        "decoder_target_tokens": target,
        "decoder_segment_ids": target_segments,
        "decoder_loss_weights": (target_segments > 0).astype(np.int32),
    }
