"""Writing what follows from a premise (Kashihara, Raytchev, Kaneda and Higaki)."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence

from verbalize.decoding.reranking import Entailing
from verbalize.decoding.strategies import Beam
from verbalize.metrics.premises import premise_of
from verbalize.metrics.protocols import SIMILARITIES, TRIVIALITY
from verbalize.records.entailment import CONTRADICTION
from verbalize.records.reading import read, read_labelled
from verbalize.reports.findings import Draft
from verbalize.reports.tables import Table
from verbalize.studies.labels import add_labels
from verbalize.studies.pair_scores import pair_scorer
from verbalize.studies.sheets import sheet
from verbalize.studies.study import Condition, Material, Section, Study

log = logging.getLogger(__name__)

_RUNS = "gru", "transformer", "gpt", "gpt2", "t5"
_RATED = "gru", "transformer"
_GREEDY = {"strategy": Beam(1), "revise": False, "max_output_tokens": 20}
_RERANKED = _GREEDY | {"strategy": Beam(4), "rerank": Entailing()}
_OPTIONS = {"bertscore.model": "FacebookAI/roberta-base"}
_SAMPLES = 6


def _commonest(material: Material) -> list[str]:
    examples = read(material.data, split="train").examples
    ((text, _),) = Counter(text for each in examples for text in each.references).most_common(1)
    return [text] * len(material.test)


def _append(draft: Draft, material: Material, texts: Mapping[str, Sequence[str]]) -> None:
    data, test, folder, *_ = material
    places = range(0, len(test), -(-len(test) // _SAMPLES))
    rows = [[premise_of(test[n]), name, own[n]] for n in places for name, own in texts.items()]
    draft.tables["samples"] = Table(["premise", "condition", "text"], rows, 3)
    pairs = read_labelled(data)
    if len(labels := {pair.label for pair in pairs}) > 1:
        add_labels(draft, pair_scorer(None, _OPTIONS), pairs)
    if (folder / "sheet").exists():
        log.info("The sheet stays, since raters may have it. For one with today's texts, move it.")
    elif CONTRADICTION in labels and texts.keys() >= set(_RATED):
        sheet(data, {name: texts[name] for name in _RATED}, folder / "sheet")


ENTAILMENT = Study(
    title="Writing what follows from a premise",
    data=lambda folder: "snli",
    recipe=("entailment_{run}.gin",),
    budget_recipe=("entailment_{run}.gin",),
    runs={run: {} for run in _RUNS},
    conditions={
        "references": Condition(lambda given: [each.references[0] for each in given.test]),
        **{run: Condition(run, _GREEDY) for run in _RUNS},
        "t5-reranked": Condition("t5", _RERANKED, "t5"),
        "copy": Condition(lambda given: list(map(premise_of, given.test))),
        "constant": Condition(_commonest),
    },
    protocol="entailment",
    sections={
        "scores": Section(("entailed", *TRIVIALITY)),
        "vs-reference": Section(SIMILARITIES, without=("references",)),
        "vs-premise": Section(tuple(f"{name}_vs_premise" for name in SIMILARITIES)),
    },
    options=_OPTIONS,
    notes=(
        "Flan-T5-small reranks, and Flan-T5-base judges. They are of one family, and both were "
        "tuned on SNLI's training set, as Sentence-BERT was.",
    ),
    append=_append,
)
