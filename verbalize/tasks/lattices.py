"""Source texts with their paraphrases in SeqIO."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import seqio
import tensorflow as tf

from verbalize.methods.features import Featurizer, Method
from verbalize.methods.lattice.graph import LATTICE_FEATURES, MOST_EDGES
from verbalize.methods.lattice.paraphraser import Paraphraser
from verbalize.methods.pairs import Pair
from verbalize.models.folder import read_paraphraser
from verbalize.models.locating import locate
from verbalize.records.examples import Fact
from verbalize.tasks.records import Records
from verbalize.training.recipe import DEFAULT_RECIPE
from verbalize.training.starting import paraphraser_for

_OF_EDGES = [None, MOST_EDGES]
_SPECS = (
    tf.TensorSpec(_OF_EDGES, tf.int32),
    tf.TensorSpec(_OF_EDGES, tf.float32),
    tf.TensorSpec([None], tf.float32),
)
LATTICE_OUTPUTS = {
    name: seqio.ContinuousFeature(dtype=spec.dtype, rank=spec.shape.rank)
    for name, spec in zip(LATTICE_FEATURES, _SPECS, strict=True)
}


@dataclass(frozen=True)
class Paraphrased:
    records: Records
    model: str
    input: str

    @cached_property
    def paraphraser(self) -> Paraphraser:
        stored = read_paraphraser(locate(self.model, weights=False))
        return stored or paraphraser_for(DEFAULT_RECIPE, self.records.corpus.train)

    def tokenize(
        self,
        dataset: Any,
        output_features: Mapping[str, Any],
        sequence_length: Mapping[str, int] | None,
    ) -> Any:
        """The paraphrases are chosen to fit the length, so this comes after any cache."""
        vocabulary = output_features["inputs"].vocabulary.lossless
        length = (sequence_length or {}).get("inputs", DEFAULT_RECIPE.max_input_tokens)
        featurizer = Featurizer(vocabulary, length, 0, Method(self.input), self.paraphraser)
        specs = dict.fromkeys(("inputs", "targets"), tf.TensorSpec([None], tf.int32))
        specs |= {
            n: s for n, s in zip(LATTICE_FEATURES, _SPECS, strict=True) if n in output_features
        }

        def encode(text: bytes, values: np.ndarray) -> list[np.ndarray]:
            facts = tuple(Fact("", "", value.decode()) for value in values)
            source, target, marks = featurizer.unlimited()(Pair(facts, text.decode(), ""))
            found = {"inputs": source, "targets": target, **marks}
            return [np.array(found[n], spec.dtype.as_numpy_dtype) for n, spec in specs.items()]

        def add_tokens(example: dict[str, Any]) -> dict[str, Any]:
            given, kinds = [example["text"], example["values"]], [s.dtype for s in specs.values()]
            arrays = zip(
                specs, tf.numpy_function(encode, given, kinds, stateful=False), strict=True
            )
            texts = {
                "inputs_pretokenized": tf.strings.reduce_join(example["values"], separator=" "),
                "targets_pretokenized": example["text"],
            }
            return example | {n: tf.ensure_shape(a, specs[n].shape) for n, a in arrays} | texts

        return dataset.map(add_tokens)
