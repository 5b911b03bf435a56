"""A loaded BERT with its tokeniser: from texts to vectors, or from pairs of texts to ratings."""

import zlib
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float
from tokenizers import Tokenizer, pre_tokenizers

from verbalize import machine
from verbalize.flax_models.attention import same_segment, visibility_bias
from verbalize.flax_models.bert import BertConfig, BertEmbedder
from verbalize.flax_models.dropout import NO_DROPOUT
from verbalize.flax_models.sublayers import EncoderLayer
from verbalize.models.model import Params

_SHORT_ROW, _BATCH_TOKENS = 128, 2048

States = Float[np.ndarray, "S D"]


class Encoded(NamedTuple):
    tokens: list[int]
    states: States


class _Sequence(NamedTuple):
    tokens: list[int]
    types: list[int]


class TextEncoder:
    """Computes in float32, so that scores do not depend on the machine."""

    def __init__(
        self, config: BertConfig, params: Params, tokenizer: Tokenizer, max_tokens: int
    ) -> None:
        """`params` has `embedder`, a list of `layers`, and for ratings a list `head`."""
        machine.prepare()
        self._config, self._params, self._tokenizer = config, jax.device_put(params), tokenizer
        self.max_tokens = min(max_tokens, config.positions - config.first_position)
        self.cut_texts = 0
        """How many have been longer than `max_tokens`."""
        tokenizer.no_padding()
        tokenizer.no_truncation()

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all that is in use, since a name may come to mean another model."""
        digest = zlib.crc32(f"{self._config}{self._tokenizer.to_str()}".encode())
        for tensor in jax.tree.leaves(self._params):
            digest = zlib.crc32(np.ascontiguousarray(tensor).data, digest)
        return f"{digest:08x}"

    def encode(self, texts: Sequence[str], *, leading_space: bool = False) -> list[Encoded]:
        """The tokens of each text and their vectors, the model's own marks included.

        `leading_space` lets a byte-level tokeniser spell the first word like any other.
        """
        if leading_space and isinstance(self._tokenizer.pre_tokenizer, pre_tokenizers.ByteLevel):
            texts = [text and f" {text}" for text in texts]
        sequences = [encoding.ids for encoding in self._tokenizer.encode_batch(list(texts))]
        self.cut_texts += sum(len(ids) > self.max_tokens for ids in sequences)
        cut = [ids[:-1][: self.max_tokens - 1] + ids[-1:] for ids in sequences]
        states = self._encoded([_Sequence(ids, [0] * len(ids)) for ids in cut])
        return list(map(Encoded, cut, states))

    def ratings(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """Reads each pair as one sequence, and applies the head to its first token."""
        x = np.array([states[0] for states in self._encoded([self._joined(*p) for p in pairs])])
        pooler, *hidden, last = jax.device_get(self._params["head"])
        x = np.tanh(x @ pooler["kernel"] + pooler["bias"])
        for layer in hidden:
            x = np.maximum(x @ layer["kernel"] + layer["bias"], 0)
        return (x @ last["kernel"] + last["bias"])[:, 0].tolist()

    def _joined(self, *pair: str) -> _Sequence:
        """The longer text is cut first, and the second on a tie."""
        first, second = (self._tokenizer.encode(t, add_special_tokens=False).ids for t in pair)
        room = self.max_tokens - 3
        self.cut_texts += len(first) + len(second) > room
        first = first[: max(room - len(second), (room + 1) // 2)]
        second = second[: room - len(first)]
        start, end = (self._tokenizer.token_to_id(mark) or 0 for mark in ("[CLS]", "[SEP]"))
        types = [0] * (len(first) + 2) + [1] * (len(second) + 1)
        return _Sequence([start, *first, end, *second, end], types)

    def _encoded(self, sequences: Sequence[_Sequence]) -> list[States]:
        """Packs the sequences into rows of two widths, so that at most two shapes are compiled."""
        found: dict[int, States] = {}
        lengths = {place: len(each.tokens) for place, each in enumerate(sequences)}
        short = {place: length for place, length in lengths.items() if length <= _SHORT_ROW}
        long = {place: length for place, length in lengths.items() if place not in short}
        for width, members in (_SHORT_ROW, short), (self.max_tokens, long):
            rows, height = _packed(members, width), max(1, _BATCH_TOKENS // width)
            while batch := list(islice(rows, height)):
                tokens, positions, types, segments = np.zeros((4, height, width), np.int32)
                spans = {
                    place: (row, span) for row, each in enumerate(batch) for place, span in each
                }
                for place, span in spans.items():
                    tokens[span], types[span] = sequences[place]
                    positions[span], segments[span] = np.arange(lengths[place]), place + 1
                x = _embed(self._config, self._params["embedder"], tokens, positions, types)
                for layer in self._params["layers"]:
                    x = _transform(self._config, layer, x, segments)
                states = np.asarray(x)
                found |= {place: states[span] for place, span in spans.items()}
        return [found[place] for place in range(len(sequences))]


def _packed(lengths: dict[int, int], width: int) -> Iterator[list[tuple[int, slice]]]:
    """Fills each row with the longest sequences that still fit."""
    by_length: list[list[int]] = [[] for _ in range(width + 1)]
    for place, length in lengths.items():
        by_length[length].append(place)
    while any(by_length):
        row, used = [], 0
        for length in range(width, 0, -1):
            while by_length[length] and used + length <= width:
                row.append((by_length[length].pop(), slice(used, used := used + length)))
        yield row


@partial(jax.jit, static_argnums=0)
def _embed(config: BertConfig, params: Params, *ids: np.ndarray) -> Any:
    return BertEmbedder(config).apply({"params": params}, *ids)


@partial(jax.jit, static_argnums=0)
def _transform(config: BertConfig, params: Params, x: jax.Array, segments: jax.Array) -> Any:
    """All layers are alike, so one compiled layer serves a network of any depth."""
    bias = visibility_bias(same_segment(segments, segments))
    return EncoderLayer(config).apply({"params": params}, x, bias, NO_DROPOUT)
