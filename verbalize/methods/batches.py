"""Rows of examples as arrays, for training and for a search alike."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Num

from verbalize.methods.features import Features
from verbalize.methods.sources import Marks

Row = list[Features]
Batch = dict[str, Num[np.ndarray, "B _ ..."]]


def pack(features: Sequence[Features], shape: tuple[int, int]) -> list[Row]:
    """Several examples to a row, so that little is spent on padding: first fit, longest first."""
    rows: list[Row] = [[] for _ in features]
    source_room, target_room = (np.full(len(features), length) for length in shape)
    for each in sorted(features, key=lambda each: -len(each.source) - len(each.target)):
        place = np.argmax((source_room >= len(each.source)) & (target_room >= len(each.target)))
        rows[place].append(each)
        source_room[place] -= len(each.source)
        target_room[place] -= len(each.target)
    return [row for row in rows if row]


def collate(rows: Sequence[Row], shape: tuple[int, int], height: int) -> Batch:
    """Arrays of `height` rows, with SeqIO's feature names. `shape` has the two sides' lengths."""
    lengths, batch = dict(zip(("encoder", "decoder"), shape, strict=True)), Batch()
    for place, row in enumerate(rows):
        starts = dict.fromkeys(lengths, 0)
        for segment, each in enumerate(row, start=1):
            for name, values in _named(each, segment).items():
                side = name.partition("_")[0]
                if name not in batch:
                    batch[name] = _blank(np.asarray(values), height, lengths[side])
                batch[name][place, starts[side] : starts[side] + len(values)] = values
            starts = {side: starts[side] + n for side, n in zip(starts, each.lengths, strict=True)}
    return batch


def _blank(like: np.ndarray, height: int, length: int) -> np.ndarray:
    dtype = np.float32 if like.dtype == np.float32 else np.int32
    return np.zeros((height, length, *like.shape[1:]), dtype)


def _named(features: Features, segment: int) -> Marks:
    source, target, marks = features
    return {
        "encoder_input_tokens": source,
        "encoder_segment_ids": [segment] * len(source),
        "decoder_input_tokens": [0, *target[:-1]],
        "decoder_target_tokens": target,
        "decoder_segment_ids": [segment] * len(target),
        "decoder_loss_weights": [1] * len(target),
        **marks,
    }
