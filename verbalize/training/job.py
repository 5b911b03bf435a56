"""Reads and checks everything that a run needs, before anything is written."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from verbalize.checks.checker import Checker
from verbalize.errors import SettingError
from verbalize.methods.cuts import CUTS, for_evaluation
from verbalize.methods.order import ORDERS, PLANNED, reorder
from verbalize.methods.pairs import Variation, pair_of
from verbalize.methods.planning import NO_PLANNER, Planner
from verbalize.methods.renaming import Renaming
from verbalize.methods.substitution import Substitution
from verbalize.metrics.scorer import Scorer, options_in
from verbalize.models.methods import with_method
from verbalize.models.model import Model, Usage
from verbalize.records.examples import Example, fingerprint
from verbalize.training.corpus import Corpus
from verbalize.training.recipe import Recipe
from verbalize.training.stream import Stream

log = logging.getLogger(__name__)

_LEAST_OUTPUT_TOKENS = 128


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    model: Model
    """The starting weights, with the usage that the trained model will have."""
    stream: Stream
    dev: list[Example]
    scorer: Scorer
    identity: dict[str, Any]
    """What must be the same for a folder's run to be this one."""

    @classmethod
    def prepare(cls, corpus: Corpus, base: Model, recipe: Recipe) -> "Job":
        recipe = recipe.suited_to(base)
        options = options_in(filter(None, recipe.dev_options.split(",")))
        scorer = Scorer([recipe.dev_metric, "bleu", "chrf"], recipe.dev_protocol, options)
        scorer.metrics[recipe.dev_metric].check()
        if recipe.dev_metric == "cider" and len(corpus.dev) < 2:
            raise SettingError("CIDEr is 0 for one dev input. Give more, or another DEV_METRIC.")
        model = with_method(base, method := recipe.method_for(corpus.train, base.usage.method))
        recipe.objective.check(model.config)
        featurizer = model.featurizer(recipe.max_input_tokens, recipe.max_target_tokens)
        order = recipe.order or corpus.usual_order
        later_order = PLANNED if order == PLANNED else "file"
        variations: list[Variation] = [CUTS[recipe.cuts]]
        if not method.reads_tables:
            variations = [
                ORDERS[order],
                Substitution.from_vocabulary(base.vocabulary, recipe.substitution),
                Renaming.from_vocabulary(base.vocabulary, recipe.renaming),
            ]
        stream = Stream(corpus.pairs_in, featurizer, variations, recipe.batch_size, recipe.seed)
        planner = NO_PLANNER if method.reads_tables else Planner.fit(stream.first.pairs)
        dev = reorder(corpus.dev, recipe.dev_order or later_order, recipe.seed, "dev", planner)
        dev = list(for_evaluation(dev)) if method.reads_tables else dev
        if large := sum(bool(featurizer.source(pair_of(each)).rows_left_out) for each in dev):
            log.info("%d of %d dev inputs have a table of which not all rows fit.", large, len(dev))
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
            method=model.usage.method,
        )
        identity = recipe.identity() | {
            "starting weights": base.fingerprint(),
            "data": fingerprint(corpus.train),
            "dev data": fingerprint(corpus.dev),
        }
        return cls(recipe, replace(model, usage=usage), stream, dev, scorer, identity)
