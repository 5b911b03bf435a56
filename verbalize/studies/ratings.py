"""What raters made of a sheet, how far they agree, and which metric follows them."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, product
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from verbalize.errors import SettingError
from verbalize.metrics.agreement import estimated, kendall, pearson, spearman, weighted_kappa
from verbalize.metrics.outputs import chosen_by
from verbalize.metrics.scorer import Scorer
from verbalize.reports import plots
from verbalize.reports.findings import Draft, Findings
from verbalize.reports.tables import Table
from verbalize.studies.pair_scores import (
    add_estimates,
    add_profiles,
    figure,
    figures,
    pair_scorer,
    pair_scores,
)
from verbalize.studies.sheets import SCALES, Key, Ratings, read_key, read_ratings

_CORRELATIONS = {"Pearson": pearson, "Spearman": spearman, "Kendall": kendall}
_NOTE = (
    "The human score of a pair is the mean of its ratings of entailment. Low and high bound a 95% "
    "interval from resampling premises. Kappa has quadratic weights."
)


def ratings(
    key: str | os.PathLike[str],
    *sheets: str | os.PathLike[str],
    out: str | os.PathLike[str],
    metrics: str | Iterable[str] | None = None,
    options: Mapping[str, Any] | None = None,
) -> Findings:
    """Each sheet is one rater's, and names that rater."""
    paths, scorer = list(map(Path, sheets)), pair_scorer(metrics, options)
    if not paths or len({path.resolve() for path in paths}) < len(paths):
        raise SettingError("Give each rater's sheet once.")
    if Path(out).resolve() in {path.resolve().parent for path in paths}:
        raise SettingError(f"A table could overwrite a sheet in {out}. Choose another --out.")
    stems, known = Counter(path.stem for path in paths), read_key(Path(key))
    raters = {p.stem if stems[p.stem] == 1 else str(p): read_ratings(p, known) for p in paths}
    draft = Draft(notes=[_NOTE])
    _add_distributions(draft, known, raters)
    if len(raters) > 1:
        draft.tables["agreement"] = _agreement(known, raters)
    _add_metrics(draft, scorer, known, [own["entailment"] for own in raters.values()])
    return draft.publish("Ratings", Path(out))


def _add_distributions(draft: Draft, key: Key, raters: Mapping[str, Ratings]) -> None:
    for scale, levels in SCALES.items():
        rows, panels = [], dict[str, dict[str, list[int]]]()
        for (rater, own), kind in product(raters.items(), key.kinds):
            given = [own[scale][i.id] for i in key.items if i.kind == kind and i.id in own[scale]]
            counts = [given.count(level) for level in range(1, levels + 1)]
            panels.setdefault(rater, {})[kind] = counts
            rows.append([rater, kind, *map(str, counts), figure(fmean(given or [np.nan]))])
        header = ["rater", "kind", *map(str, range(1, levels + 1)), "mean"]
        draft.tables[scale], draft.charts[scale] = (
            Table(header, rows, 2),
            plots.distributions(panels),
        )


def _agreement(key: Key, raters: Mapping[str, Ratings]) -> Table:
    rows = []
    for scale, (one, other) in product(SCALES, combinations(raters, 2)):
        first, second = raters[one][scale], raters[other][scale]
        both = [item for item in key.items if item.id in first and item.id in second]
        x, y = (np.array([own[item.id] for item in both]) for own in (first, second))
        kappa = estimated(weighted_kappa, x, y, [item.premise for item in both])
        rows.append([scale, f"{one} and {other}", str(len(both)), *figures(kappa)])
    return Table(["scale", "raters", "pairs", "kappa", "low", "high"], rows, 2)


def _add_metrics(
    draft: Draft, scorer: Scorer, key: Key, raters: Sequence[Mapping[str, int]]
) -> None:
    items = [item for item in key.items if any(item.id in own for own in raters)]
    human = np.array([fmean(own[i.id] for own in raters if i.id in own) for i in items])
    scores = pair_scores(
        scorer, [(i.premise, chosen_by(i.reranked_by, i.sentence)) for i in items], draft
    )
    kinds, premises = [item.kind for item in items], [item.premise for item in items]
    add_profiles(draft, human, scores, kinds, [kind for kind in key.kinds if kind in kinds])
    add_estimates(
        draft,
        "correlations",
        {
            title: {
                n: estimated(statistic, values, human, premises) for n, values in scores.items()
            }
            for title, statistic in _CORRELATIONS.items()
        },
    )
