"""Training, as users call it."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np

from verbalize import machine
from verbalize.models.loading import load_model
from verbalize.records.columns import ANY_COLUMNS, Columns
from verbalize.records.examples import Example
from verbalize.records.reading import Data
from verbalize.training.corpus import Corpus
from verbalize.training.job import Job
from verbalize.training.loop import Loop
from verbalize.training.recipe import DEFAULT_RECIPE, Recipe
from verbalize.training.run_folder import RunFolder

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    folder: Path
    steps: int
    examples: int
    """How many the run has trained on, counting every epoch."""
    best_step: int
    scores: dict[str, float]
    """Of the kept weights on the dev data, with greedy search."""
    held_out: list[tuple[Example, str]]
    """Each dev input with the text that the kept weights wrote."""


def train(
    data: Data,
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
    recipe = recipe.updated(settings)
    dtype = np.dtype(machine.product_dtype(recipe.precision))
    corpus = Corpus.read(data, dev, columns, recipe.seed)
    job = Job.prepare(corpus, load_model(recipe.model), recipe)
    devices = jax.local_devices()
    with RunFolder.claim(Path(out), job.identity) as folder:
        log.info(
            "Training %s on %d pairs, with %d inputs held out, in %s on %d %s.",
            *(recipe.model, len(job.stream.pairs), len(job.dev), dtype, len(devices)),
            devices[0].platform.upper() + "s" * (len(devices) > 1),
        )
        loop = Loop(job, folder)
        best = loop.run()
    held_out = list(zip(job.dev, best.texts, strict=True))
    return Trained(
        Path(out), loop.history.step, loop.history.examples, best.step, best.scores, held_out
    )
