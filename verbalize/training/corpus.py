"""The training and dev examples of a run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from verbalize.errors import DataError
from verbalize.methods.features import DOCUMENT, Featurizer
from verbalize.methods.pairs import Chance, Pair, pairs_of
from verbalize.records.columns import SUMMARY_COLUMNS, Columns
from verbalize.records.examples import Example, fingerprint
from verbalize.records.reading import Data, Dataset, has_split, read
from verbalize.training.recipe import Recipe

_DEV_SHARE, _MAX_DEV_INPUTS = 0.1, 500


@dataclass(frozen=True)
class Corpus:
    train: list[Example]
    dev: list[Example]
    columns: Columns

    def completed(self, recipe: Recipe) -> Recipe:
        """With the defaults that only the data's source knows."""
        is_open = not (recipe.input or recipe.paraphrases)
        has_documents = self.columns.input and self.columns.target in SUMMARY_COLUMNS
        return recipe.updated({"input": DOCUMENT}) if is_open and has_documents else recipe

    def suited_to(self, featurizer: Featurizer) -> "Corpus":
        """Documents become pairs only once it is known what fits."""
        return self

    @property
    def size(self) -> int:
        """The pairs of one pass."""
        return len(self.pairs_in(0))

    @property
    def chunks(self) -> float:
        """How many calls of `pairs_in` make one pass."""
        return 1

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.train)

    def pairs_in(self, epoch: int) -> Sequence[Pair]:
        return self._pairs

    @cached_property
    def _pairs(self) -> list[Pair]:
        return pairs_of(self.train)

    @classmethod
    def read(cls, data: Data, dev: Data | None, columns: Columns, seed: int) -> "Corpus":
        return cls.split(read(data, columns, split="train"), dev_data(data, dev), seed)

    @classmethod
    def split(cls, training: Dataset, dev: Data | None, seed: int) -> "Corpus":
        """Without dev data a tenth of the inputs is held out, each with all its references."""
        training.require_references()
        if dev is not None:
            held_out = read(dev, split="dev", trained=training.columns)
            held_out.require_references()
            return cls(training.examples, held_out.examples, training.columns)
        inputs = list(dict.fromkeys(example.identity for example in training.examples))
        if len(inputs) < 2:
            raise DataError("The data holds one input, so none can be held out. Give more rows.")
        count = min(math.ceil(_DEV_SHARE * len(inputs)), _MAX_DEV_INPUTS)
        places = Chance(seed, "dev", 0).once("split").choice(len(inputs), count, replace=False)
        chosen = {inputs[place] for place in places}
        return cls(
            [example for example in training.examples if example.identity not in chosen],
            [example for example in training.examples if example.identity in chosen],
            training.columns,
        )


def dev_data(data: Data, dev: Data | None) -> Data | None:
    return data if dev is None and has_split(data, "dev") else dev
