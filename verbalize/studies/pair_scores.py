"""Each metric's score for single pairs of a premise and a sentence, to set beside human ones."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from verbalize.metrics.agreement import Values, min_max
from verbalize.metrics.protocols import SIMILARITIES
from verbalize.metrics.resampling import Interval
from verbalize.metrics.scorer import Scorer
from verbalize.records.examples import Example, Fact
from verbalize.reports import plots
from verbalize.reports.findings import Draft
from verbalize.reports.tables import Table

PAIR_METRICS = (
    "sentence_bleu_vs_premise",
    *(f"{name}_vs_premise" for name in SIMILARITIES if name != "bleu"),
    "entailment_probability",
)


def pair_scorer(metrics: str | Iterable[str] | None, options: Mapping[str, Any] | None) -> Scorer:
    """A pair has no reference, so a metric that needs one is given the premise."""
    return Scorer(metrics or PAIR_METRICS, "entailment", options)


def pair_scores(
    scorer: Scorer, pairs: Sequence[tuple[str, str]], draft: Draft
) -> dict[str, Values]:
    """By the metrics' labels. More is always better."""
    examples = [Example((Fact("", "", premise),), (premise,)) for premise, _ in pairs]
    measured = scorer.measure([sentence for _, sentence in pairs], examples)
    draft.signatures = scorer.signatures(measured) | draft.signatures
    draft.unavailable |= set(measured.unavailable.values())
    scores = {}
    for name in measured.rows:
        metric, values = scorer.metrics[name], np.array(measured.scores_per_input(name))
        scores[metric.label + ", negated" * metric.lower_is_better] = (
            -values if metric.lower_is_better else values
        )
    return scores


def add_profiles(
    draft: Draft,
    human: Values,
    scores: Mapping[str, Values],
    kinds: Sequence[str],
    order: list[str],
) -> None:
    """Each column normalised over all pairs and averaged within each kind, in the paper's plots."""
    kind_of = np.array(kinds)

    def profile(values: Values) -> list[float]:
        return [float(min_max(values)[kind_of == kind].mean()) for kind in order]

    for name, is_rouge in ("profiles", False), ("rouge-profiles", True):
        own = {n: values for n, values in scores.items() if n.startswith("ROUGE") == is_rouge}
        if lines := {label: profile(values) for label, values in own.items()}:
            lines = {"human": profile(human)} | lines
            rows = [
                [label, *map(figure, (*line, np.abs(np.subtract(line, lines["human"])).mean()))]
                for label, line in lines.items()
            ]
            draft.tables[name] = Table(["score", *order, "mean distance from human"], rows)
            draft.charts[name] = plots.profiles(lines, order)


def add_estimates(
    draft: Draft, name: str, found: Mapping[str, Mapping[str, tuple[float, Interval]]]
) -> None:
    """`found` is by measure, and then by metric."""
    rows = [[title, n, *figures(each)] for title, own in found.items() for n, each in own.items()]
    draft.tables[name] = Table(["measure", "metric", "value", "low", "high"], rows, 2)
    draft.charts[name] = plots.estimates(
        {title: {n: plots.Estimate(*e) for n, e in own.items()} for title, own in found.items()}
    )


def figure(value: float) -> str:
    return "undefined" if math.isnan(value) else f"{value:z.3f}"


def figures(estimate: tuple[float, Interval]) -> list[str]:
    return [figure(estimate[0]), *map(figure, estimate[1])]
