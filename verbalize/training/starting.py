"""The model with which a run starts: loaded or new, and fitted to the recipe's method."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from verbalize.errors import DataError, SettingError
from verbalize.methods.features import PLAIN
from verbalize.methods.lattice.paraphraser import FLOOR, PER_SPAN, Paraphraser
from verbalize.methods.lattice.pivoting import pivoted_rules
from verbalize.methods.lattice.spelling import source_text
from verbalize.methods.lattice.words import words_in
from verbalize.models.loading import load_model
from verbalize.models.locating import NEW
from verbalize.models.methods import with_method
from verbalize.models.model import Model
from verbalize.models.scratch import config_named, new_model, vocabulary_for
from verbalize.records.columns import ANY_COLUMNS, Columns
from verbalize.records.examples import Example
from verbalize.records.paraphrases import PPDB_THRESHOLD, Rule, at_least, read_rules
from verbalize.records.reading import Data
from verbalize.training.corpus import Corpus
from verbalize.training.recipe import Recipe

log = logging.getLogger(__name__)

PIVOTED = "pivoted"


def starting_model(recipe: Recipe, examples: Sequence[Example]) -> Model:
    base = None if recipe.model.startswith(NEW) else load_model(recipe.model)
    config_for = None if base else config_named(recipe.model)
    method = recipe.method_for(examples, base.usage.method if base else PLAIN)
    paraphraser, matched = None, set[str]()
    if method.reads_paraphrases:
        kept = base.paraphraser if base and not recipe.paraphrases else None
        if kept and recipe.paraphrase_settings:
            raise SettingError(
                f"{recipe.paraphrase_settings[0]} would make a new dictionary in place of the "
                "model's. Name it with --paraphrases, with any LANGUAGE_MODEL again."
            )
        paraphraser = kept or paraphraser_for(recipe, examples)
        matched = _matched(paraphraser, examples)
    elif not recipe.input and (recipe.paraphrase_settings or method.lattice_attention):
        name = [*recipe.paraphrase_settings, "LATTICE_ATTENTION"][0]
        raise SettingError(f"{name} applies to lattices. Give --paraphrases too.")
    if config_for:
        settings = recipe.vocabulary_size, recipe.vocabulary
        vocabulary = vocabulary_for(examples, *settings, more=sorted(matched))
        base = new_model(config_for(len(vocabulary)), vocabulary, recipe.seed)
    assert base
    return with_method(replace(base, paraphraser=paraphraser), method)


def paraphraser_for(recipe: Recipe, examples: Sequence[Example]) -> Paraphraser:
    return Paraphraser.fit(
        _rules_for(recipe, examples),
        list(map(source_text, examples)),
        Path(recipe.language_model) if recipe.language_model else None,
        recipe.paraphrases_per_span or PER_SPAN,
        recipe.lattice_floor or FLOOR,
    )


def paraphrases(
    data: Data, *, threshold: float | None = None, columns: Columns = ANY_COLUMNS
) -> list[Rule]:
    """The dictionary that pivoting makes of the pairs on which `train` would train, best first."""
    rules = _rules_for(
        Recipe(paraphrase_threshold=threshold), Corpus.read(data, None, columns, 0).train
    )
    return sorted(rules, key=lambda rule: -rule.score)


def _rules_for(recipe: Recipe, examples: Iterable[Example]) -> Iterator[Rule]:
    threshold, labels = recipe.paraphrase_threshold, recipe.paraphrase_labels or ""
    if recipe.paraphrases and recipe.paraphrases != PIVOTED:
        return read_rules(Path(recipe.paraphrases), threshold, labels.replace(",", " ").split())
    if labels:
        raise SettingError("PARAPHRASE_LABELS needs PPDB. Name its file with --paraphrases.")
    pairs = [(source_text(each), text) for each in examples for text in each.references]
    threshold = PPDB_THRESHOLD if threshold is None else threshold
    return at_least(
        threshold, pivoted_rules(pairs), "the dictionary pivoted from the training data"
    )


def _matched(paraphraser: Paraphraser, examples: Sequence[Example]) -> set[str]:
    """The paraphrases that the training data has a use for."""
    found = [paraphraser.routes(words_in(source_text(each))) for each in examples]
    if not (matched := sum(map(bool, found))):
        raise DataError(
            f"None of the dictionary's {len(paraphraser.rules)} phrases, such as "
            f"'{next(iter(paraphraser.rules), '')}', is in a training input. Give another with "
            "--paraphrases, or lower --gin.PARAPHRASE_THRESHOLD."
        )
    log.info("%d of %d inputs have a paraphrase.", matched, len(examples))
    return {" ".join(route.words) for routes in found for route in routes}
