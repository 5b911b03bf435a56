"""Training, as users call it."""

import logging
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import jax
import numpy as np

from verbalize import hosts, machine
from verbalize.records.columns import ANY_COLUMNS, Columns
from verbalize.records.examples import Example
from verbalize.records.reading import Data
from verbalize.training.data import TrainingData, corpus_of
from verbalize.training.job import Job
from verbalize.training.layout import Layout
from verbalize.training.loop import Loop
from verbalize.training.recipe import DEFAULT_RECIPE, Recipe
from verbalize.training.run_folder import RunFolder
from verbalize.training.starting import starting_model

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    folder: Path
    steps: int
    examples: int
    """How many the run has trained on, counting every epoch."""
    minutes: float = field(compare=False)
    best_step: int
    scores: dict[str, float]
    """Of the kept weights on the dev data, with greedy search."""
    held_out: list[tuple[Example, str]]
    """Each dev input with the text that the kept weights wrote. By perplexity, only a few."""
    dev_inputs: int


def train(
    data: TrainingData,
    out: str | os.PathLike[str],
    recipe: Recipe = DEFAULT_RECIPE,
    *,
    dev: Data | None = None,
    columns: Columns = ANY_COLUMNS,
    **settings: Any,
) -> Trained:
    """Trains and leaves a model folder at `out`. Called again, it resumes.

    `settings` change fields of the recipe: `train("cafes.csv", "cafes", minutes=5)`.
    """
    machine.prepare()
    with hosts.together():
        recipe = recipe.updated(settings)
        dtype = np.dtype(machine.product_dtype(recipe.precision))
        corpus = corpus_of(data, dev, columns, recipe)
        recipe = corpus.completed(recipe)
        job = Job.prepare(corpus, starting_model(recipe, corpus.train), recipe)
        layout = Layout.over(jax.devices(), job.model.config, recipe)
    hosts.require_same(
        (replace(recipe, model="", paraphrases=None, language_model=None), dtype, str(layout))
    )
    with RunFolder.claim(Path(out), job.identity) as folder:
        log.info(
            "Training %s on %d pairs, with %d inputs held out, in %s on %s.",
            *(recipe.model, job.pairs, len(job.dev), dtype, layout),
        )
        loop = Loop(job, layout, folder)
        best = loop.run()
    held_out = list(zip(job.validation.written, best.texts, strict=True))
    length = loop.history.step, loop.history.examples, loop.history.seconds / 60
    return Trained(Path(out), *length, best.step, best.scores, held_out, len(job.dev))
