"""Reads and checks everything that a run needs, before anything is written."""

import logging
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from verbalize.errors import DataError
from verbalize.methods.features import Featurizer
from verbalize.methods.order import ORDERS, reorder
from verbalize.methods.pairs import Chance, Variation, pairs_of
from verbalize.methods.substitution import Substitution
from verbalize.models.model import Model, Usage
from verbalize.records.columns import Columns
from verbalize.records.examples import Example, fingerprint
from verbalize.records.reading import Data, has_split, read
from verbalize.training.recipe import Recipe
from verbalize.training.stream import Stream

log = logging.getLogger(__name__)

_DEV_SHARE, _MAX_DEV_INPUTS = 0.1, 500
_LEAST_OUTPUT_TOKENS = 128


@dataclass(frozen=True)
class Corpus:
    train: list[Example]
    dev: list[Example]
    columns: Columns

    @classmethod
    def read(cls, data: Data, dev: Data | None, columns: Columns, seed: int) -> "Corpus":
        """Without dev data a tenth of the inputs is held out, each with all its references."""
        training = read(data, columns, split="train")
        training.require_references()
        if dev is None and has_split(data, "dev"):
            dev = data
        if dev is not None:
            held_out = read(dev, split="dev", trained=training.columns)
            held_out.require_references()
            return cls(training.examples, held_out.examples, training.columns)
        inputs = list(dict.fromkeys(frozenset(example.facts) for example in training.examples))
        if len(inputs) < 2:
            raise DataError("The data holds one input, so none can be held out. Give more rows.")
        count = min(math.ceil(_DEV_SHARE * len(inputs)), _MAX_DEV_INPUTS)
        places = Chance(seed, "dev", 0).once("split").choice(len(inputs), count, replace=False)
        chosen = {inputs[place] for place in places}
        return cls(
            [example for example in training.examples if frozenset(example.facts) not in chosen],
            [example for example in training.examples if frozenset(example.facts) in chosen],
            training.columns,
        )


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    model: Model
    """The starting weights, with the usage that the trained model will have."""
    stream: Stream
    dev: list[Example]
    identity: dict[str, Any]
    """What must be the same for a folder's run to be this one."""

    @classmethod
    def prepare(cls, corpus: Corpus, base: Model, recipe: Recipe) -> "Job":
        featurizer = Featurizer(base.vocabulary, recipe.max_input_tokens, recipe.max_target_tokens)
        substitution = Substitution.from_vocabulary(base.vocabulary, recipe.substitution)
        variations: list[Variation] = [ORDERS[recipe.order], substitution]
        pairs = pairs_of(corpus.train)
        stream = Stream(pairs, featurizer, variations, recipe.batch_size, recipe.seed)
        dev = reorder(corpus.dev, recipe.dev_order, recipe.seed, "dev")
        for example in dev:
            featurizer.source(example.facts, example.origin)
        sources, targets = np.array([(len(s), len(t)) for s, t in stream.plain]).T
        usage = Usage(
            corpus.columns,
            recipe.max_input_tokens,
            max_output_tokens=min(max(_LEAST_OUTPUT_TOKENS, 2 * int(targets.max())), 4096),
            output_ratio=round(float(targets.sum() / sources.sum()), 2),
        )
        start = Path(recipe.model)
        identity = recipe.identity() | {
            "model": str(start.resolve()) if start.exists() else recipe.model,
            "data": fingerprint(corpus.train),
            "dev data": fingerprint(corpus.dev),
        }
        return cls(recipe, replace(base, usage=usage), stream, dev, identity)
