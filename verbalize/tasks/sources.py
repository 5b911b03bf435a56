"""Records as a SeqIO source."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import seqio
import tensorflow as tf

from verbalize.errors import DataError
from verbalize.records.examples import Example
from verbalize.records.twt import stored_table
from verbalize.tasks.records import Records

FACT_FEATURES = ("subjects", "attributes", "values")


class RecordSource(seqio.DataSource):  # type: ignore[misc]
    """The training split has an element per reference; the others have one per input."""

    def __init__(self, records: Records) -> None:
        self.records = records
        super().__init__(splits=("train", "validation", *records.test_splits))

    @property
    def supports_arbitrary_sharding(self) -> bool:
        return True

    def list_shards(self, split: str) -> Sequence[str]:
        return [split]

    def num_input_examples(self, split: str) -> None:
        """Untold, or SeqIO would keep a small split in memory in its first shuffled order."""

    def get_dataset(
        self,
        split: str = "train",
        shuffle: bool = True,
        seed: int | None = None,
        shard_info: Any = None,
        **unused: Any,
    ) -> Any:
        examples = self._examples(split)
        texts = [each.references if split == "train" else each.references[:1] for each in examples]
        rows = [(each, text) for each, own in zip(examples, texts, strict=True) for text in own]
        features = {
            name: _ragged([[fact[part] for fact in each.facts] for each, _ in rows])
            for part, name in enumerate(FACT_FEATURES)
        }
        if tables := {each.table for each in examples if each.table and not each.facts}:
            stored = {table: json.dumps(stored_table(table)) for table in tables}
            features["table"] = [stored[each.table] for each, _ in rows if each.table]
            features["prefix"] = [each.prefix for each, _ in rows]
        dataset = tf.data.Dataset.from_tensor_slices(
            features
            | {
                "text": [text for _, text in rows],
                "references": _ragged([each.references for each, _ in rows]),
                "origin": [each.origin for each, _ in rows],
                "item": np.arange(len(rows)),
                "split": [{"validation": "dev"}.get(split, split.partition("_")[0])] * len(rows),
            }
        ).map(lambda example: example)  # Gives the slices of ragged tensors a plain tensor's spec.
        if shard_info:
            dataset = dataset.shard(shard_info.num_shards, shard_info.index)
        return dataset.shuffle(len(rows), seed=seed) if shuffle else dataset

    def _examples(self, split: str) -> list[Example]:
        if split not in self.splits:
            raise DataError(f"The task has no split '{split}'. It has: {', '.join(self.splits)}.")
        if split not in self.records.test_splits:
            return self.records.corpus.train if split == "train" else self.records.corpus.dev
        subset, test = split.partition("_")[2], self.records.test_examples()
        return [each for each in test if not subset or each.tags["subset"] == subset]


def _ragged(lists: Sequence[Sequence[str]]) -> Any:
    values = tf.constant([text for texts in lists for text in texts], tf.string)
    return tf.RaggedTensor.from_row_lengths(values, list(map(len, lists)))
