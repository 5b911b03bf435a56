"""How well each metric tells the entailed pairs of a corpus from the others."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from verbalize.errors import DataError
from verbalize.metrics.agreement import Values, auc, estimated, spearman
from verbalize.metrics.learned.entailed import Entailed
from verbalize.metrics.scorer import Scorer
from verbalize.records.entailment import ENTAILMENT, LABELS, NEUTRAL, NOT_ENTAILED, Labelled
from verbalize.records.reading import Data, read_labelled
from verbalize.reports.findings import Draft, Findings
from verbalize.reports.tables import Table
from verbalize.studies.pair_scores import (
    add_estimates,
    add_profiles,
    pair_scorer,
    pair_scores,
)

_RANKS = {ENTAILMENT: 2, NEUTRAL: 1}
_NOTE = (
    "AUC is how often an entailed pair scores above a pair with the other label; 0.5 is chance. "
    "Spearman's correlation is with entailment 2, neutral 1 and the rest 0. Intervals resample "
    "premises."
)


def labels(
    data: Data,
    out: str | os.PathLike[str],
    *,
    metrics: str | Iterable[str] | None = None,
    options: Mapping[str, Any] | None = None,
) -> Findings:
    """Sets each metric, and the judge's verdicts, beside the labels of DATA's pairs."""
    add_labels(draft := Draft(), pair_scorer(metrics, options), read_labelled(data))
    return draft.publish("Metrics and labels", Path(out))


def add_labels(draft: Draft, scorer: Scorer, pairs: Sequence[Labelled]) -> None:
    kinds = [pair.label for pair in pairs]
    order = [label for label in (*LABELS, NOT_ENTAILED) if label in kinds]
    if ENTAILMENT not in order or len(order) < 2:
        raise DataError(f"Give entailed pairs and others. All are labelled {' or '.join(order)}.")
    scores = pair_scores(scorer, [pair[:2] for pair in pairs], draft)
    ranks = np.array([_RANKS.get(kind, 0) for kind in kinds])
    draft.notes.append(_NOTE)
    _add_separation(draft, pairs, scores, ranks, order[1:])
    add_profiles(draft, ranks, scores, kinds, order)
    for metric in scorer.metrics.values():
        if isinstance(metric, Entailed) and metric.label in scores:
            draft.tables["judge"] = _verdicts(metric, pairs, order)


def _add_separation(
    draft: Draft,
    pairs: Sequence[Labelled],
    scores: Mapping[str, Values],
    ranks: Values,
    others: Sequence[str],
) -> None:
    premises, kinds = [pair.premise for pair in pairs], np.array([pair.label for pair in pairs])
    found = {}
    for other in others:
        places = np.flatnonzero(np.isin(kinds, [ENTAILMENT, other]))
        is_entailed, own = kinds[places] == ENTAILMENT, [premises[place] for place in places]
        found[f"AUC against {other}"] = {
            name: estimated(auc, values[places], is_entailed, own)
            for name, values in scores.items()
        }
    found["Spearman"] = {n: estimated(spearman, v, ranks, premises) for n, v in scores.items()}
    add_estimates(draft, "separation", found)


def _verdicts(judge: Entailed, pairs: Sequence[Labelled], order: Sequence[str]) -> Table:
    """It has judged these pairs already, in lower case."""
    lowered = [
        p._replace(premise=p.premise.lower(), hypothesis=p.hypothesis.lower()) for p in pairs
    ]
    shares = judge.shares([p.hypothesis for p in lowered], [p.example for p in lowered])
    verdicts = [LABELS[place] for place in shares.argmax(axis=1)]
    rows = []
    for label in *order, "all":
        own = [
            (p.label, v) for p, v in zip(pairs, verdicts, strict=True) if label in (p.label, "all")
        ]
        counts = Counter(verdict for _, verdict in own)
        right = sum(v == due or (due == NOT_ENTAILED and v != ENTAILMENT) for due, v in own)
        rows.append(
            [label, *(str(counts[each]) for each in LABELS), f"{100 * right / len(own):.1f}"]
        )
    return Table(["label", *(f"judged {each}" for each in LABELS), "accuracy %"], rows)
