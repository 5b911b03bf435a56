"""Shows what a model would be given, without training it."""

from dataclasses import dataclass
from itertools import repeat
from statistics import fmean
from typing import Any

from verbalize.errors import DataError
from verbalize.methods.features import Features, Featurizer
from verbalize.methods.gaps.masking import MASKED, WordMasking
from verbalize.methods.lattice.spelling import LATTICE, graph_of
from verbalize.methods.order import ORDERS, usual_order
from verbalize.methods.pairs import Chance, Pair, pair_of
from verbalize.models.locating import MANIFEST, NEW, kind_of, load_vocabulary, locate
from verbalize.records.columns import ANY_COLUMNS, Columns
from verbalize.records.documents import Documents
from verbalize.records.examples import Example
from verbalize.records.reading import Data, read
from verbalize.training.corpus import Corpus, dev_data
from verbalize.training.data import CorpusSource, TrainingData, corpus_of
from verbalize.training.recipe import DEFAULT_RECIPE, Recipe
from verbalize.training.starting import starting_model


@dataclass(frozen=True)
class Inspection:
    inputs: int
    pairs: int
    columns: Columns
    input_tokens: dict[str, float]
    target_tokens: dict[str, float]
    tables_cut: int
    """How many pairs have a table of which not all rows fit."""
    documents_cut: int
    """The same for documents and their sentences."""
    problems: list[str]
    """What would stop a training."""
    examples: list[dict[str, str | None]]
    """Each `input` and `target`, decoded back from their token ids, and any `lattice`."""


def inspect(
    data: TrainingData,
    recipe: Recipe = DEFAULT_RECIPE,
    *,
    dev: Data | None = None,
    columns: Columns = ANY_COLUMNS,
    show: int = 5,
    **settings: Any,
) -> Inspection:
    """Describes the training data, before any is held out and before names are substituted.

    Of documents that get gaps, it describes the first chunk.
    """
    recipe = recipe.updated(settings)
    if isinstance(data, CorpusSource | Documents) or recipe.gaps:
        corpus = corpus_of(data, dev, columns, recipe)
        limited = _featurizer(recipe := corpus.completed(recipe), corpus.train)
        corpus = corpus.suited_to(limited)
        pairs, problems = list(corpus.pairs_in(0)), _refusals(limited, corpus.dev)
        inputs = len({pair.origin for pair in pairs})
    else:
        dataset = read(data, columns, split="train")
        corpus, inputs = Corpus(dataset.examples, [], dataset.columns), len(dataset.examples)
        limited = _featurizer(recipe := corpus.completed(recipe), corpus.train)
        pairs = [pair_of(each, text) for each in corpus.train for text in each.references or ("",)]
        try:
            held_out = Corpus.split(dataset, dev_data(data, dev), recipe.seed).dev
            problems = _refusals(limited, held_out)
        except DataError as error:
            problems = [str(error)]
    arrange = ORDERS[recipe.order or usual_order(corpus.train)]
    masked, unlimited = WordMasking(limited.vocabulary, recipe.masked_words), limited.unlimited()
    chances = [Chance(recipe.seed, "train", item) for item in range(len(pairs))]
    pairs = list(map(arrange, pairs, chances))
    sources = list(map(unlimited.source, pairs))
    features = list(map(unlimited.marked, pairs, sources, map(unlimited.target, pairs)))
    for pair, (source, target, _) in zip(pairs, features, strict=True):
        if len(source) > limited.max_input_tokens or len(target) > limited.max_target_tokens:
            try:
                limited(pair)
            except DataError as error:
                problems.append(str(error))
    shown = range(min(show, len(pairs)))
    return Inspection(
        inputs=inputs,
        pairs=sum(bool(pair.text) for pair in pairs),
        columns=corpus.columns,
        input_tokens=_summary([len(each.source) for each in features]),
        target_tokens=_summary([len(each.target) for each in features if len(each.target) > 1]),
        tables_cut=sum(bool(source.rows_left_out) for source in sources),
        documents_cut=sum(bool(source.sentences_left_out) for source in sources),
        problems=list(dict.fromkeys(problems)),
        examples=[_shown(limited, pairs[n], masked(features[n], chances[n])) for n in shown],
    )


def _refusals(featurizer: Featurizer, dev: list[Example]) -> list[str]:
    try:
        for example in dev:
            featurizer.source(pair_of(example))
    except DataError as error:
        return [str(error)]
    return []


def _shown(featurizer: Featurizer, pair: Pair, features: Features) -> dict[str, str | None]:
    vocabulary, (source, target, marks) = featurizer.vocabulary, features
    source = [
        int(mask) or own for mask, own in zip(marks.get(MASKED, repeat(0)), source, strict=False)
    ]
    shown = {"input": vocabulary.display(source), "target": vocabulary.decode(target) or None}
    if featurizer.method.input == LATTICE:
        shown["lattice"] = graph_of(featurizer, pair).drawn()
    return shown


def _featurizer(recipe: Recipe, examples: list[Example]) -> Featurizer:
    """A published T5 takes every method and limit, so its weights need not be fetched."""
    method, name = recipe.method_for(examples), recipe.model
    if not (name.startswith(NEW) or recipe.paraphrase_settings or method.reads_paraphrases):
        folder = locate(name, weights=False)
        if kind_of(folder) == "t5" and not (folder / MANIFEST).exists():
            limits = recipe.max_input_tokens, recipe.max_target_tokens
            return Featurizer(load_vocabulary(name), *limits, method)
    model = starting_model(recipe, examples)
    (recipe := recipe.suited_to(model)).objective.check(model.config)
    return model.featurizer(recipe.max_input_tokens, recipe.max_target_tokens)


def _summary(lengths: list[int]) -> dict[str, float]:
    return {"mean": round(fmean(lengths), 1), "max": max(lengths)} if lengths else {}
