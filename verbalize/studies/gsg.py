"""Which gaps make the best summariser from few examples (Zhang, Zhao, Saleh and Liu 2020)."""

from collections.abc import Mapping, Sequence
from typing import Any

from verbalize.decoding.strategies import Beam
from verbalize.methods.gaps.selection import NO_GAPS, STRATEGIES
from verbalize.metrics.protocols import METRICS
from verbalize.reports import plots
from verbalize.reports.findings import Draft
from verbalize.reports.tables import Table
from verbalize.studies.study import Condition, FineTuning, Material, Section, Study
from verbalize.text.sentences import sentences_in

_RUNS: dict[str, dict[str, Any]] = {
    **{name.replace("_", "-"): {"gaps": name} for name in STRATEGIES if name != NO_GAPS},
    **{f"ratio-{percent}": {"gap_ratio": percent / 100} for percent in (15, 45, 60, 75)},
    "ind-orig-mlm": {"masked_words": 0.15},
    "mlm": {"gaps": NO_GAPS, "masked_words": 0.15},
}
_SIZES = 0, 10, 100, 1000
_UNTIL_NO_BETTER = {"dev_metric": "perplexity", "eval_period": 5, "patience": 3, "epochs": 50}
_FINE_TUNINGS = {
    f"{run or 'none'}-{size}": FineTuning(run, size, "summarize.gin", _UNTIL_NO_BETTER)
    for run in (None, *_RUNS)
    for size in _SIZES
}
_SEARCH = {"strategy": Beam(1), "revise": False, "max_output_tokens": 32}
_CURVE = METRICS["rouge1"].label


def _first_sentences(material: Material) -> list[str]:
    return [sentences_in(each.facts[0].value)[0] for each in material.test]


def _add_curve(draft: Draft, material: Material, texts: Mapping[str, Sequence[str]]) -> None:
    scores = {row[2]: row[3] for row in draft.tables["scores"].rows if row[1] == _CURVE}
    lines = {run: [scores[f"{run}-{n}"] for n in _SIZES] for run in ("none", *material.models)}
    sizes = list(map(str, _SIZES))
    draft.tables["curve"] = Table([_CURVE, *sizes], [[run, *own] for run, own in lines.items()])
    points = {run: list(map(float, own)) for run, own in lines.items()}
    draft.charts["curve"] = plots.profiles(points, sizes, xlabel="examples", ylabel=_CURVE)


GSG = Study(
    title="Pre-training with gap sentences",
    data=lambda folder: "aeslc",
    recipe=("gsg.gin",),
    budget_recipe=("gsg.gin",),
    runs=_RUNS,
    fine_tunings=_FINE_TUNINGS,
    conditions={
        "first-sentence": Condition(_first_sentences),
        **{
            name: Condition(name, _SEARCH, f"none-{own.examples}" if own.run else None)
            for name, own in _FINE_TUNINGS.items()
        },
    },
    protocol="default",
    sections={"scores": Section(("rouge1", "rouge2", "rougeL"))},
    notes=("A condition names the pre-training, and the number of labelled examples after it.",),
    append=_add_curve,
)
