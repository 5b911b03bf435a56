"""Registers DATA as a SeqIO task."""

import os
from functools import partial
from typing import Any

import seqio

from verbalize.errors import choose
from verbalize.records.columns import ANY_COLUMNS, Columns
from verbalize.tasks import preprocessors
from verbalize.tasks.scoring import all_references, text_scores
from verbalize.tasks.sources import RecordSource
from verbalize.tasks.vocabulary import LosslessVocabulary


def register(
    name: str,
    data: str | os.PathLike[str],
    *,
    dev: str | os.PathLike[str] | None = None,
    test: str | os.PathLike[str] | None = None,
    columns: Columns = ANY_COLUMNS,
    order: str = "file",
    model: str | os.PathLike[str] = "google-t5/t5-small",
    seed: int = 0,
) -> Any:
    """Adds a task with the splits and tokens that `verbalize train` would use. Reads nothing yet.

    `model` lends its vocabulary. All sizes of T5 and Flan-T5 have the same one.
    """
    cache, tokenize = seqio.CacheDatasetPlaceholder(), preprocessors.tokenize
    steps = {
        "file": [tokenize, cache],
        "shuffled": [partial(preprocessors.shuffle_facts, order_seed=seed), tokenize, cache],
        "shuffled_each_epoch": [cache, preprocessors.shuffle_facts_each_epoch, tokenize],
    }
    feature = seqio.Feature(LosslessVocabulary(os.fspath(model)))
    dev_path, test_path = (os.fspath(each) if each else None for each in (dev, test))
    return seqio.TaskRegistry.add(
        name,
        source=RecordSource(os.fspath(data), dev_path, test_path, columns, seed),
        output_features={"inputs": feature, "targets": feature},
        preprocessors=[*choose("order", order, steps), preprocessors.refuse_overlong],
        postprocess_fn=all_references,
        metric_fns=[text_scores],
    )
