"""SeqIO's batches for an encoder and a decoder, with the marks that a task adds to its tokens."""

from collections.abc import Mapping
from typing import Any

import seqio
import tensorflow as tf

from verbalize.errors import SettingError
from verbalize.methods.gaps.masking import MASKED
from verbalize.methods.lattice.graph import LATTICE_FEATURES
from verbalize.tasks import tables

MARKS = *tables.MARKS, *LATTICE_FEATURES, MASKED
_SIDES = {"encoder": "inputs", "decoder": "targets"}


class MarkingConverter(seqio.EncDecFeatureConverter):  # type: ignore[misc]
    """Pads or packs a task's marks along with their tokens."""

    _marks: tuple[str, ...] = ()

    def __call__(self, ds: Any, task_feature_lengths: Mapping[str, int]) -> Any:
        specs = {name: spec for name, spec in ds.element_spec.items() if name in MARKS}
        if self.pack and any(spec.shape.rank > 1 for spec in specs.values()):
            raise SettingError("SeqIO cannot pack a lattice's edges. Set pack to False.")
        self._marks = tuple(specs)
        marks = {name: self.FeatureSpec(s.dtype, s.shape.rank) for name, s in specs.items()}
        self.MODEL_FEATURES = {**seqio.EncDecFeatureConverter.MODEL_FEATURES, **marks}
        # SeqIO's evaluator adds lengths for the marks, which must be those of their tokens.
        lengths = {name: n for name, n in task_feature_lengths.items() if name not in MARKS}
        return super().__call__(ds, lengths)

    def get_model_feature_lengths(self, task_feature_lengths: Mapping[str, int]) -> dict[str, int]:
        usual = super().get_model_feature_lengths(task_feature_lengths)
        return {**usual, **self._lengths_of_marks(task_feature_lengths)}

    def _convert_features(self, ds: Any, task_feature_lengths: Mapping[str, int]) -> Any:
        marks = self._lengths_of_marks(task_feature_lengths)
        raised = int(self.pack)  # Packing drops a 0.
        ds = ds.map(lambda each: each | {n: each[n] + raised for n in marks})
        return self._pack_or_pad(ds, {**task_feature_lengths, **marks}).map(
            lambda row: self._convert_example(row) | {n: tf.nn.relu(row[n] - raised) for n in marks}
        )

    def _lengths_of_marks(self, lengths: Mapping[str, int]) -> dict[str, int]:
        return {name: lengths[_SIDES[name.partition("_")[0]]] for name in self._marks}
