"""Registers tasks with gap sentences, and tasks of summarising."""

import os
from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

import seqio

from verbalize.errors import SettingError
from verbalize.methods.gaps.masking import MASKED
from verbalize.records.columns import ANY_COLUMNS, Columns
from verbalize.records.documents import Documents, DocumentsIn
from verbalize.tasks import preprocessors
from verbalize.tasks.documents import DocumentSource, Gapping, Joined, TfdsDocuments
from verbalize.tasks.records import TFDS_PREFIX, Files, Location
from verbalize.tasks.scoring import all_references, metric_fn
from verbalize.tasks.sources import RecordSource
from verbalize.tasks.summaries import PUBLISHED, Fitting
from verbalize.tasks.vocabulary import LosslessVocabulary
from verbalize.text.sentences import ENGLISH
from verbalize.training.recipe import DEFAULT_RECIPE, Recipe

WEB, NEWS = "tfds:c4/en", "tfds:c4/realnewslike"
ROUGE = "rouge1", "rouge2", "rougeL"
PRETRAINING = WeakKeyDictionary[Any, tuple[Documents, Recipe]]()
"""By task or mixture. The built-in trainer streams these documents itself."""


def documents_in(data: Location, column: str | None = None) -> Documents:
    if isinstance(data, str) and data.startswith(TFDS_PREFIX):
        return TfdsDocuments(data.removeprefix(TFDS_PREFIX))
    return DocumentsIn(data, column)


def register_documents(
    name: str,
    data: Location | Mapping[str, Location],
    recipe: Recipe = DEFAULT_RECIPE,
    *,
    column: str | None = None,
    **settings: Any,
) -> Any:
    """Adds a task with the recipe's gaps, limits and vocabulary. Reads nothing yet.

    Several corpora by name give a task for each, and a mixture that weights them by their sizes.
    """
    recipe = recipe.updated(settings)
    if isinstance(data, Mapping):
        tasks = [
            register_documents(f"{name}_{n}", d, recipe, column=column) for n, d in data.items()
        ]
        mixture = seqio.MixtureRegistry.add(name, [t.name for t in tasks], default_rate=_size)
        PRETRAINING[mixture] = Joined([PRETRAINING[task][0] for task in tasks]), recipe
        return mixture
    documents = documents_in(data, column)
    tokens = seqio.Feature(LosslessVocabulary(recipe.model))
    marks = [MASKED, "decoder_known"] if recipe.masked_words else []
    task = seqio.TaskRegistry.add(
        name,
        source=DocumentSource(documents, recipe.seed),
        output_features={"inputs": tokens, "targets": tokens}
        | dict.fromkeys(marks, seqio.Feature(seqio.PassThroughVocabulary(0), add_eos=False)),
        preprocessors=[
            Gapping(recipe).__call__,
            seqio.CacheDatasetPlaceholder(),
            preprocessors.refuse_overlong,
        ],
        metric_fns=[],
    )
    PRETRAINING[task] = documents, recipe
    return task


def register_summaries(
    name: str,
    data: Location,
    *,
    dev: Location | None = None,
    test: Location | None = None,
    columns: Columns = ANY_COLUMNS,
    model: Location = DEFAULT_RECIPE.model,
    language: str = ENGLISH,
    seed: int = 0,
) -> Any:
    """Adds a task whose documents are fitted by whole sentences. Reads nothing yet.

    `data` may also be one of the paper's twelve, such as `tfds:xsum`.
    """
    source, steps = RecordSource(Files.of(data, dev, test, columns, seed)), []
    if isinstance(data, str) and data.startswith(TFDS_PREFIX):
        if not (published := PUBLISHED.get(data.removeprefix(TFDS_PREFIX))) or dev or test:
            raise SettingError(
                f"Give, with no dev or test, tfds: and one of {', '.join(PUBLISHED)}."
            )
        source, steps = published.source(), [published.as_records]
    tokens = seqio.Feature(LosslessVocabulary(os.fspath(model)))
    return seqio.TaskRegistry.add(
        name,
        source=source,
        output_features={"inputs": tokens, "targets": tokens},
        preprocessors=[*steps, seqio.CacheDatasetPlaceholder(), Fitting(language).__call__],
        postprocess_fn=all_references,
        metric_fns=[metric_fn(ROUGE)],
    )


def task_on_documents(data: str, recipe: Recipe) -> str:
    """For T5X, the name of a task with the recipe's gaps, or without gaps of summarising."""
    name = f"verbalize_{'gsg' if recipe.gaps else 'summaries'}_of_recipe"
    if name not in seqio.TaskRegistry.names():
        if recipe.gaps:
            register_documents(name, data, recipe)
        else:
            register_summaries(name, data, model=recipe.model, language=recipe.language or ENGLISH)
    return name


def _size(task: Any) -> int:
    return int(task.source.num_input_examples("train"))
