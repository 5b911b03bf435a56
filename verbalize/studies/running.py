"""Runs a study: trains, generates and reports. Called again, it does only what is left."""

import json
import logging
import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import verbalize
from verbalize.decoding.generator import load
from verbalize.errors import DataError, SettingError, choose
from verbalize.methods.pairs import Chance
from verbalize.metrics.outputs import read_examples, texts_for
from verbalize.metrics.scorer import Scorer
from verbalize.models.atomic import write_atomically
from verbalize.models.folder import save_model
from verbalize.records.columns import ANY_COLUMNS, Columns
from verbalize.records.examples import Example, fingerprint
from verbalize.records.reading import has_split
from verbalize.reports.findings import Findings
from verbalize.studies.comparing import compared
from verbalize.studies.entailment import ENTAILMENT
from verbalize.studies.faithfulness import FAITHFULNESS
from verbalize.studies.gsg import GSG
from verbalize.studies.lattice import LATTICE
from verbalize.studies.order import ORDER
from verbalize.studies.study import FineTuning, Material, Study
from verbalize.studies.twt import TWT
from verbalize.training.corpus import Corpus
from verbalize.training.gin_files import read_recipe
from verbalize.training.recipe import DEFAULT_RECIPE, Recipe
from verbalize.training.starting import starting_model
from verbalize.training.train import Trained, train

log = logging.getLogger(__name__)

STUDIES = {
    "order": ORDER,
    "faithfulness": FAITHFULNESS,
    "twt": TWT,
    "entailment": ENTAILMENT,
    "lattice": LATTICE,
    "gsg": GSG,
}
_FEW_DEV_INPUTS = 100
_NO_PRETRAINING: dict[str, Any] = {"gaps": None, "masked_words": 0, "steps": None, "minutes": None}


def study(
    name: str,
    out: str | os.PathLike[str],
    *,
    seeds: int = 1,
    only: Sequence[str] = (),
    data: str | os.PathLike[str] | None = None,
    columns: Columns = ANY_COLUMNS,
    bindings: Iterable[str] = (),
    **settings: Any,
) -> Findings:
    """`settings` and `bindings` apply to every run. `minutes` or `steps` is each run's budget."""
    plan, folder, bindings = choose("study", name, STUDIES), Path(out), list(bindings)
    plan = plan.only(only) if only else plan
    if seeds < 1:
        raise SettingError(f"A study needs at least 1 seed, not {seeds}.")
    if not has_split(data := data or plan.data(folder), "test"):
        raise DataError(f"{data} has no test split. Give a folder with files named train and test.")
    on_budget = settings.get("minutes") or settings.get("steps")
    files = plan.budget_recipe if on_budget else plan.recipe
    test, runs, recipe = read_examples(data, columns), dict[str, Trained](), DEFAULT_RECIPE
    material = Material(data, test, folder, {run: folder / f"models/{run}-0" for run in plan.runs})
    texts = {
        name: [condition.run(material)] * seeds if callable(condition.run) else []
        for name, condition in plan.conditions.items()
    }
    corpus = cache(partial(Corpus.read, data, None, columns))
    for seed in range(seeds):
        models = {run: folder / f"models/{run}-{seed}" for run in (*plan.runs, *plan.fine_tunings)}
        for run, place in models.items():
            log.info("Run %s, seed %d.", run, seed)
            if later := plan.fine_tunings.get(run):
                start = models[later.run] if later.run else recipe.model
                own = {**_NO_PRETRAINING, **later.settings, "model": start, "seed": seed}
                trained = _fine_tuned(
                    later, read_recipe(later.recipe, bindings=bindings, **own), corpus(seed), place
                )
            else:
                own_files = (file.format(run=run) for file in files)
                own = {**settings, **plan.runs[run], "seed": seed}
                recipe = read_recipe(*own_files, bindings=bindings, **own)
                roles = Columns(input=columns.input) if recipe.gaps else columns
                trained = train(data, place, recipe, columns=roles)
            runs |= {place.name: trained} if trained else {}
            for condition, path in _written(plan, run, place, test, folder, seed).items():
                texts[condition].append(texts_for(test, path))
    metrics = [name for section in plan.sections.values() for name in section.metrics]
    scorer = Scorer(metrics, plan.protocol, plan.options)
    found = iter(scorer.measure_all([each for own in texts.values() for each in own], test))
    measured = {name: list(islice(found, seeds)) for name in texts}
    signatures = scorer.signatures(next(iter(measured.values()))[0])
    draft = compared(plan, recipe.model, runs, measured, test, signatures)
    plan.append(
        draft, material._replace(recipe=recipe), {name: own[0] for name, own in texts.items()}
    )
    return draft.publish(plan.title, folder)


def _fine_tuned(plan: FineTuning, recipe: Recipe, corpus: Corpus, out: Path) -> Trained | None:
    """With no examples, the model that a training would start from stands in."""
    if not plan.examples:
        out.mkdir(parents=True, exist_ok=True)
        save_model(starting_model(recipe, corpus.train), out)
        return None
    # At random, since files are often sorted by their author or topic.
    places = (
        Chance(recipe.seed, "train", 0).once("few").permutation(len(corpus.train))[: plan.examples]
    )
    dev = corpus.dev[:: 1 + len(corpus.dev) // _FEW_DEV_INPUTS]
    return train([corpus.train[place] for place in places], out, recipe, dev=dev)


def _written(
    plan: Study, run: str, model: Path, test: Sequence[Example], folder: Path, seed: int
) -> Mapping[str, Path]:
    """A file's name tells its weights, inputs and release, so that no stale one is scored."""
    weights = (model / "weights.safetensors").read_bytes()
    rest = f"{fingerprint(test)} {verbalize.__version__}".encode()
    digest = f"{zlib.crc32(rest, zlib.crc32(weights)):08x}"
    paths = {
        name: folder / f"outputs/{name}-{seed}-{digest}.jsonl"
        for name, condition in plan.conditions.items()
        if condition.run == run
    }
    (folder / "outputs").mkdir(exist_ok=True)
    for name, path in paths.items():
        if not path.exists():
            log.info("Generating for %s.", name)
            outputs = load(model).generate(test, **plan.conditions[name].generation)
            kept = ({"text": each.text, "reranked_by": each.reranked_by} for each in outputs)
            lines = (json.dumps(each, ensure_ascii=False) for each in kept)
            write_atomically(path, "\n".join([*lines, ""]).encode())
    return paths
