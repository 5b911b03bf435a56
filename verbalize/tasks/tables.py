"""Tables with prefixes in SeqIO: their records, their tokens, and the batches that carry marks."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import tensorflow as tf

from verbalize.methods.features import Featurizer, Method
from verbalize.methods.pairs import Pair
from verbalize.methods.techniques import TECHNIQUES
from verbalize.methods.twt_data import Splits, cut_examples, divided
from verbalize.records.columns import ANY_COLUMNS
from verbalize.records.examples import Example, table_example
from verbalize.records.tables import Table
from verbalize.records.twt import twt_table
from verbalize.training.corpus import Corpus

MARKS = tuple(dict.fromkeys(name for each in TECHNIQUES.values() for name in each.features))
TABLE_FEATURES = "table", "prefix"


@dataclass(frozen=True)
class Cuts:
    """The splits and cuts that `verbalize cut` writes."""

    data: str
    seed: int
    test_splits = ("test",)

    @cached_property
    def corpus(self) -> Corpus:
        return Corpus(self._cut("train"), self._cut("dev"), ANY_COLUMNS)

    def test_examples(self) -> list[Example]:
        return self._cut("test")

    @cached_property
    def _splits(self) -> Splits:
        return divided(self.data, seed=self.seed)[0]

    def _cut(self, split: str) -> list[Example]:
        return cut_examples(self._splits[split], split, self.seed)


def example_in(element: Mapping[str, Any], references: list[str], origin: str) -> Example:
    return table_example(
        _table_in(element["table"]), references, origin, element["prefix"].decode()
    )


def tokenize_table(
    dataset: Any,
    output_features: Mapping[str, Any],
    sequence_length: Mapping[str, int] | None,
    input: str,
) -> Any:
    """Adds the tokens, and the marks of all techniques, of which a model takes its own.

    The rows are chosen to fit the length, so this comes after any cache.
    """
    vocabulary, length = (
        output_features["inputs"].vocabulary.lossless,
        (sequence_length or {}).get("inputs", 512),
    )
    featurizer = Featurizer(vocabulary, length, 0, Method(input, tuple(TECHNIQUES))).unlimited()
    names = "inputs", "targets", *MARKS

    def encode(text: bytes, table: bytes, prefix: bytes) -> list[Any]:
        source, target, marks = featurizer(
            Pair((), text.decode(), "", _table_in(table), prefix.decode())
        )
        arrays = [np.array(each, np.int32) for each in (source, target, *map(marks.get, MARKS))]
        return [vocabulary.display(source).encode(), *arrays]

    def add_tokens(example: dict[str, Any]) -> dict[str, Any]:
        given = [example[name] for name in ("text", *TABLE_FEATURES)]
        kinds = [tf.string, *[tf.int32] * len(names)]
        spelled, *arrays = tf.numpy_function(encode, given, kinds, stateful=False)
        shaped = (tf.ensure_shape(array, [None]) for array in arrays)
        texts = {
            "inputs_pretokenized": tf.ensure_shape(spelled, []),
            "targets_pretokenized": example["text"],
        }
        return example | dict(zip(names, shaped, strict=True)) | texts

    return dataset.map(add_tokens)


@lru_cache(maxsize=256)
def _table_in(stored: bytes) -> Table:
    return twt_table(json.loads(stored), "a task's table")
