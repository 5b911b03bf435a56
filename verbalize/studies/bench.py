"""Trains one of a study's models, and writes the test set with it."""

import json
import logging
import os
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import verbalize
from verbalize.decoding.generator import load
from verbalize.methods.pairs import Chance
from verbalize.metrics.outputs import read_examples
from verbalize.models.atomic import write_atomically
from verbalize.models.folder import save_model
from verbalize.records.columns import Columns
from verbalize.records.examples import Example, fingerprint
from verbalize.studies.study import Study
from verbalize.training.corpus import Corpus
from verbalize.training.gin_files import read_recipe
from verbalize.training.recipe import Recipe
from verbalize.training.starting import starting_model
from verbalize.training.train import Trained, train

log = logging.getLogger(__name__)

_FEW_DEV_INPUTS = 100
_NO_PRETRAINING: dict[str, Any] = {"gaps": None, "masked_words": 0, "steps": None, "minutes": None}


class Outcome(NamedTuple):
    run: str
    seed: int
    trained: Trained | None
    outputs: Mapping[str, Path]
    """Of each condition that has this run's model."""


@dataclass(frozen=True)
class Bench:
    plan: Study
    folder: Path
    data: str | os.PathLike[str]
    columns: Columns
    bindings: tuple[str, ...]
    settings: Mapping[str, Any]

    @cached_property
    def test(self) -> list[Example]:
        return read_examples(self.data, self.columns)

    def model(self, run: str, seed: int) -> Path:
        return self.folder / f"models/{run}-{seed}"

    def recipe(self, run: str, seed: int) -> Recipe:
        if later := self.plan.fine_tunings.get(run):
            base = self.recipe(later.run or [*self.plan.runs][-1], seed).model
            start = self.model(later.run, seed) if later.run else base
            own = {**_NO_PRETRAINING, **later.settings, "model": start, "seed": seed}
            return read_recipe(later.recipe, bindings=self.bindings, **own)
        on_budget = self.settings.get("minutes") or self.settings.get("steps")
        files = self.plan.budget_recipe if on_budget else self.plan.recipe
        own = {**self.settings, **self.plan.runs[run], "seed": seed}
        return read_recipe(*(file.format(run=run) for file in files), bindings=self.bindings, **own)

    def run(self, run: str, seed: int) -> Outcome:
        """Does only what is left. A fine-tuning needs the run that it starts from."""
        log.info("Run %s, seed %d.", run, seed)
        recipe, model = self.recipe(run, seed), self.model(run, seed)
        if later := self.plan.fine_tunings.get(run):
            trained = self._fine_tuned(later.examples, recipe, model)
        else:
            roles = Columns(input=self.columns.input) if recipe.gaps else self.columns
            trained = train(self.data, model, recipe, columns=roles)
        return Outcome(run, seed, trained, self._written(run, seed))

    def _fine_tuned(self, examples: int, recipe: Recipe, out: Path) -> Trained | None:
        """With no examples, the model that a training would start from stands in."""
        corpus = Corpus.read(self.data, None, self.columns, recipe.seed)
        if not examples:
            out.mkdir(parents=True, exist_ok=True)
            save_model(starting_model(recipe, corpus.train), out)
            return None
        # At random, since files are often sorted by their author or topic.
        places = Chance(recipe.seed, "train", 0).once("few").permutation(len(corpus.train))
        dev = corpus.dev[:: 1 + len(corpus.dev) // _FEW_DEV_INPUTS]
        return train([corpus.train[place] for place in places[:examples]], out, recipe, dev=dev)

    def _written(self, run: str, seed: int) -> Mapping[str, Path]:
        """A file's name tells its weights, inputs and release, so that no stale one is scored."""
        model = self.model(run, seed)
        weights = (model / "weights.safetensors").read_bytes()
        rest = f"{fingerprint(self.test)} {verbalize.__version__}".encode()
        digest = f"{zlib.crc32(rest, zlib.crc32(weights)):08x}"
        paths = {
            name: self.folder / f"outputs/{name}-{seed}-{digest}.jsonl"
            for name, condition in self.plan.conditions.items()
            if condition.run == run
        }
        (self.folder / "outputs").mkdir(exist_ok=True)
        for name, path in paths.items():
            if not path.exists():
                log.info("Generating for %s.", name)
                outputs = load(model).generate(self.test, **self.plan.conditions[name].generation)
                kept = ({"text": each.text, "reranked_by": each.reranked_by} for each in outputs)
                lines = (json.dumps(each, ensure_ascii=False) for each in kept)
                write_atomically(path, "\n".join([*lines, ""]).encode())
        return paths
