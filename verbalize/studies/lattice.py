"""Reading a sentence with its paraphrases (Nishihara, Kajiwara, Arase and Fujita)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from verbalize.decoding.generator import Generator, load
from verbalize.decoding.strategies import Beam
from verbalize.methods.lattice.graph import Graph
from verbalize.methods.lattice.paraphraser import Paraphraser
from verbalize.methods.lattice.spelling import source_text
from verbalize.methods.lattice.words import words_in
from verbalize.methods.pairs import Chance
from verbalize.metrics.scorer import Scorer
from verbalize.models.folder import read_paraphraser
from verbalize.models.loading import load_model
from verbalize.records.examples import Example, Fact
from verbalize.records.paraphrases import PPDB_THRESHOLD
from verbalize.reports.findings import Draft
from verbalize.reports.tables import Table
from verbalize.studies.comparing import add_section
from verbalize.studies.study import Condition, Material, Section, Study
from verbalize.training.corpus import Corpus
from verbalize.training.starting import PIVOTED

_PROTOCOL = "tokenized"
_SEARCH: dict[str, Any] = {"strategy": Beam(5), "revise": False}
_SYSTEMS = {"baseline": "facts", "multi-source": "multi_source", "lattice": "lattice"}
_THRESHOLDS = {"lattice-5.0": 5.0, "lattice": PPDB_THRESHOLD, "lattice-5.6": 5.6}
_RUNS = {
    name: {"input": _SYSTEMS[name]}
    if name in _SYSTEMS
    else {"input": "lattice", "paraphrase_threshold": _THRESHOLDS[name]}
    for name in ("lattice", *_SYSTEMS, *_THRESHOLDS)  # First, since its dictionary may be at fault.
}
_PUBLISHED = {"baseline": 37.89, "multi-source": 37.88, "lattice": 40.01}


def reworded(examples: Sequence[Example], paraphraser: Paraphraser) -> dict[int, Example]:
    """By their places, those that a rule matches, each with one random substitution."""
    found = {}
    for place, example in enumerate(examples):
        if routes := paraphraser.routes(words := words_in(source_text(example))):
            route = routes[Chance(0, "test", place).once("rewording").integers(len(routes))]
            found[place] = replace(example, facts=(Fact("", "", route.within(words)),))
    return found


def _append(draft: Draft, material: Material, texts: Mapping[str, Sequence[str]]) -> None:
    if "lattice" not in material.models:
        return
    _add_robustness(draft, material, texts)
    columns = load(material.models["lattice"]).usage.columns
    dev = Corpus.read(material.data, None, columns, 0).dev
    header = ["threshold", "dev BLEU", "nodes per sentence", "sentences with a paraphrase, %"]
    runs = filter(material.models.__contains__, _THRESHOLDS)
    rows = [[str(_THRESHOLDS[run]), *_on_dev(material, run, dev)] for run in runs]
    draft.tables["thresholds"] = Table(header, rows)


def _add_robustness(draft: Draft, material: Material, texts: Mapping[str, Sequence[str]]) -> None:
    paraphraser = read_paraphraser(material.models["lattice"])
    assert paraphraser
    recipe, rules = material.recipe, sum(map(len, paraphraser.rules.values()))
    origin = recipe.paraphrases if recipe.paraphrases != PIVOTED else None
    draft.notes.append(
        f"The dictionary has {rules} rules from {origin or 'pivoting through the training pairs'}, "
        f"and the bigrams are from {recipe.language_model or 'the training inputs'}."
    )
    changed = reworded(material.test, paraphraser)
    draft.notes.append(
        f"For robustness, {len(changed)} of the {len(material.test)} test inputs have one random "
        "substitution, and the others allow none. It is from the lattice's own dictionary, which "
        "favours the lattice. A constant output would be perfectly robust, so read BLEU too."
    )
    if not changed:
        return
    same, quality, inputs = {}, {}, list(changed.values())
    for name in filter(texts.__contains__, _SYSTEMS):
        again = [each.text for each in load(material.models[name]).generate(inputs, **_SEARCH)]
        before = [replace(each, references=(texts[name][n],)) for n, each in changed.items()]
        same[name] = [Scorer("same_output").measure(again, before)]
        quality[name] = [Scorer("bleu", _PROTOCOL).measure(again, inputs)]
    add_section(draft, "robustness", {"reworded": same}, {})
    add_section(draft, "reworded", {"reworded": quality}, {})


def _on_dev(material: Material, run: str, dev: Sequence[Example]) -> list[str]:
    model = load_model(material.models[run])
    assert model.paraphraser
    outputs = [each.text for each in Generator(model).generate(dev, **_SEARCH)]
    bleu = Scorer("bleu", _PROTOCOL).measure(outputs, dev).scores["bleu"]
    building = model.paraphraser, model.vocabulary.encode, model.usage.max_input_tokens
    graphs = [Graph.of(source_text(each), *building) for each in dev]
    nodes = fmean(len(graph.ids) for graph in graphs)
    paraphrased = 100 * fmean(
        any(len(edges) > 1 for edges in (g.entries, *g.edges)) for g in graphs
    )
    return [f"{bleu:.2f}", f"{nodes:.1f}", f"{paraphrased:.1f}"]


LATTICE = Study(
    title="Reading a sentence with its paraphrases",
    data=lambda folder: "enja",
    recipe=("lattice_paper.gin",),
    budget_recipe=("lattice.gin",),
    runs=_RUNS,
    conditions={name: Condition(name, _SEARCH) for name in _SYSTEMS | _THRESHOLDS},
    protocol=_PROTOCOL,
    sections={"scores": Section(("bleu", "chrf"))},
    published=lambda model, name, group, metric: _PUBLISHED.get(name) if metric == "bleu" else None,
    notes=("The published figures are for English to Japanese, with PPDB and bigrams of CC100.",),
    append=_append,
)
