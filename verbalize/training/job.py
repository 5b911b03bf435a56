"""Reads and checks everything that a run needs, before anything is written."""

import logging
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from verbalize.checks.checker import Checker
from verbalize.methods.cuts import CUTS, for_evaluation
from verbalize.methods.features import DOCUMENT, Featurizer
from verbalize.methods.order import ORDERS, PLANNED, reorder, usual_order
from verbalize.methods.pairs import Chance, Pair, Variation, pair_of, pairs_of
from verbalize.methods.planning import NO_PLANNER, Planner
from verbalize.methods.renaming import Renaming
from verbalize.methods.substitution import Substitution
from verbalize.models.model import Model, Usage
from verbalize.records.examples import Example, fingerprint
from verbalize.training.corpus import Corpus
from verbalize.training.recipe import PERPLEXITY, Recipe
from verbalize.training.stream import Stream
from verbalize.training.validation import SHOWN_OUTPUTS, ByPerplexity, ByTexts, Validation

log = logging.getLogger(__name__)

_LEAST_OUTPUT_TOKENS = 128


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    model: Model
    """The starting weights, with the usage that the trained model will have."""
    stream: Stream
    pairs: int
    chunks: float
    """Both in one pass over the data."""
    dev: list[Example]
    validation: Validation
    identity: dict[str, Any]
    """What must be the same for a folder's run to be this one."""

    @classmethod
    def prepare(cls, corpus: Corpus, model: Model, recipe: Recipe) -> "Job":
        """`model` has its method already."""
        recipe, method = recipe.suited_to(model), model.usage.method
        recipe.objective.check(model.config)
        featurizer = model.featurizer(recipe.max_input_tokens, recipe.max_target_tokens)
        corpus = corpus.suited_to(featurizer)
        order = recipe.order or usual_order(corpus.train)
        later_order = PLANNED if order == PLANNED else "file"
        variations: list[Variation] = [CUTS[recipe.cuts]]
        if not method.reads_tables:
            variations = [
                ORDERS[order],
                Substitution.from_vocabulary(model.vocabulary, recipe.substitution),
                Renaming.from_vocabulary(model.vocabulary, recipe.renaming),
            ]
        stream = Stream(corpus.pairs_in, featurizer, variations, recipe)
        planner = NO_PLANNER if method.reads_tables else Planner.fit(stream.first.pairs)
        dev = reorder(corpus.dev, recipe.dev_order or later_order, recipe.seed, "dev", planner)
        dev = list(for_evaluation(dev)) if method.reads_tables else dev
        if large := sum(bool(featurizer.source(pair_of(each)).rows_left_out) for each in dev):
            log.info("%d of %d dev inputs have a table of which not all rows fit.", large, len(dev))
        if method.input == DOCUMENT:
            _tell_what_is_left_out(stream.first.pairs, featurizer)
        dev_features = (
            stream.masked(featurizer(pair), Chance(recipe.seed, "dev", item))
            for item, pair in enumerate(pairs_of(dev))
        )
        validation: Validation = (
            ByPerplexity(dev[:SHOWN_OUTPUTS], list(dev_features))
            if recipe.dev_metric == PERPLEXITY
            else ByTexts.of(dev, recipe)
        )
        sources, targets = np.array([each.lengths for each in stream.first.plain]).T
        usage = Usage(
            corpus.columns,
            recipe.max_input_tokens,
            max_output_tokens=min(
                max(_LEAST_OUTPUT_TOKENS, 2 * int(targets.max())), model.longest_text
            ),
            output_ratio=round(float(targets.sum() / sources.sum()), 2),
            order=later_order,
            checker=Checker.fit(corpus.train),
            planner=planner,
            method=method,
        )
        identity = recipe.identity() | {
            "starting weights": model.fingerprint(),
            "paraphrase dictionary": zlib.crc32(msgspec.json.encode(model.paraphraser)),
            "data": corpus.fingerprint,
            "dev data": fingerprint(corpus.dev),
        }
        model = replace(model, usage=usage)
        return cls(recipe, model, stream, corpus.size, corpus.chunks, dev, validation, identity)


def _tell_what_is_left_out(pairs: Sequence[Pair], featurizer: Featurizer) -> None:
    if counts := [n for pair in pairs if (n := featurizer.source(pair).sentences_left_out)]:
        log.info(
            "%d of %d documents do not fit whole, and %d of their sentences are left out.",
            *(len(counts), len(pairs), sum(counts)),
        )
