"""Writing from a table and a prefix (Li et al. 2021): baselines, full models and ablations."""

from pathlib import Path

from verbalize.decoding.strategies import Beam
from verbalize.methods.techniques import TECHNIQUES
from verbalize.methods.twt_data import cut
from verbalize.metrics.protocols import PROTOCOLS
from verbalize.studies.study import Condition, Section, Study

_BASELINE = {"input": "tagged_cells", "techniques": "none"}
_BERT = {"model": "google-bert/bert-base-uncased"}
_GREEDY = {"strategy": Beam(1), "revise": False}
_ABLATIONS = {
    f"no-{left_out}".replace("_", "-"): {
        "techniques": ",".join(n for n in TECHNIQUES if n != left_out)
    }
    for left_out in TECHNIQUES
}
_RUNS = {
    "t5": _BASELINE,
    "twt-t5": {},
    **_ABLATIONS,
    "bert2bert": _BASELINE | _BERT,
    "twt-bert2bert": _BERT,
}
_COMPARED_WITH = dict.fromkeys(_ABLATIONS, "twt-t5") | {"twt-bert2bert": "bert2bert"}


def _data(folder: Path) -> Path:
    if not (data := folder / "data").exists():
        cut("totto", "tabfact", "fetaqa", out=data)
    return data


TWT = Study(
    title="Writing from a table and a prefix",
    data=_data,
    recipe=("twt_paper.gin",),
    budget_recipe=("twt.gin",),
    runs=_RUNS,
    conditions={name: Condition(name, _GREEDY, _COMPARED_WITH.get(name)) for name in _RUNS},
    protocol="twt",
    sections={
        "scores": Section((*PROTOCOLS["twt"].metrics, "unsupported", "bertscore", "bleurt")),
        "by-source": Section(("fact_coverage",), lambda example: example.tags.get("source", "all")),
    },
)
