"""Runs a study: trains, generates and reports. Called again, it does only what is left."""

import os
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from verbalize.errors import DataError, SettingError, choose
from verbalize.metrics.outputs import texts_for
from verbalize.metrics.scorer import Scorer
from verbalize.records.columns import ANY_COLUMNS, Columns
from verbalize.records.reading import has_split
from verbalize.reports.findings import Findings
from verbalize.studies.bench import Bench, Outcome
from verbalize.studies.comparing import compared
from verbalize.studies.entailment import ENTAILMENT
from verbalize.studies.faithfulness import FAITHFULNESS
from verbalize.studies.gsg import GSG
from verbalize.studies.lattice import LATTICE
from verbalize.studies.order import ORDER
from verbalize.studies.study import Material
from verbalize.studies.twt import TWT

STUDIES = {
    "order": ORDER,
    "faithfulness": FAITHFULNESS,
    "twt": TWT,
    "entailment": ENTAILMENT,
    "lattice": LATTICE,
    "gsg": GSG,
}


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
    plan, folder = choose("study", name, STUDIES), Path(out)
    plan = plan.only(only) if only else plan
    if seeds < 1:
        raise SettingError(f"A study needs at least 1 seed, not {seeds}.")
    if not has_split(data := data or plan.data(folder), "test"):
        raise DataError(f"{data} has no test split. Give a folder with files named train and test.")
    bench = Bench(plan, folder, data, columns, tuple(bindings), settings)
    runs = *plan.runs, *plan.fine_tunings
    return report(bench, [bench.run(run, seed) for seed in range(seeds) for run in runs])


def report(bench: Bench, outcomes: Sequence[Outcome]) -> Findings:
    """`outcomes` are those of all runs, seed by seed."""
    plan, test, seeds = bench.plan, bench.test, 1 + outcomes[-1].seed
    models = {run: bench.model(run, 0) for run in plan.runs}
    material = Material(bench.data, test, bench.folder, models, bench.recipe([*plan.runs][-1], 0))
    texts = {
        name: [condition.run(material)] * seeds
        if callable(condition.run)
        else [texts_for(test, each.outputs[name]) for each in outcomes if name in each.outputs]
        for name, condition in plan.conditions.items()
    }
    metrics = [name for section in plan.sections.values() for name in section.metrics]
    scorer = Scorer(metrics, plan.protocol, plan.options)
    found = iter(scorer.measure_all([each for own in texts.values() for each in own], test))
    measured = {name: list(islice(found, seeds)) for name in texts}
    signatures = scorer.signatures(next(iter(measured.values()))[0])
    runs = {f"{each.run}-{each.seed}": each.trained for each in outcomes if each.trained}
    draft = compared(plan, material.recipe.model, runs, measured, test, signatures)
    plan.append(draft, material, {name: own[0] for name, own in texts.items()})
    return draft.publish(plan.title, bench.folder)
