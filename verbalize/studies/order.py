"""Whether T5 depends on the order of WebNLG's triples (Yano, Sudoh and Nakamura)."""

import csv
from functools import cache
from pathlib import Path

from verbalize.decoding.strategies import Beam
from verbalize.studies.study import Condition, Section, Study

_TEST_ORDERS = {"def": "file", "shuf": "shuffled"}
_TRAINING_ORDERS = _TEST_ORDERS | {"epoch": "shuffled_each_epoch"}


def _published(model: str, condition: str, group: str, metric: str) -> float | None:
    return _figures().get((model.rpartition("/")[2], condition, group, metric))


@cache
def _figures() -> dict[tuple[str, ...], float]:
    with Path(__file__).with_name("order.csv").open() as lines:
        rows = list(csv.DictReader(lines))
    return {
        (row["model"], row["condition"], row["group"], metric): float(row[metric])
        for row in rows
        for metric in _METRICS
        if row[metric]
    }


_METRICS = "bleu", "nist", "meteor", "rouge_l", "cider"

ORDER = Study(
    title="The order of the input",
    data=lambda folder: "webnlg-2017",
    recipe=("order_paper.gin",),
    budget_recipe=("order_budget.gin",),
    runs={name: {"order": order} for name, order in _TRAINING_ORDERS.items()},
    conditions={
        f"{run}-{test}": Condition(run, {"strategy": Beam(1), "order": order, "revise": False})
        for run in _TRAINING_ORDERS
        for test, order in _TEST_ORDERS.items()
    },
    protocol="e2e",
    sections={
        "scores": Section(_METRICS, lambda example: example.tags.get("subset", "all")),
        "by-triples": Section(
            ("bleu",), lambda example: f"{example.tags.get('subset', 'all')} {len(example.facts)}"
        ),
    },
    published=_published,
    notes=("Until their first pass over the data ends, epoch and shuf are the same training.",),
)
