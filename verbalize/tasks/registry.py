"""Puts tasks into SeqIO's registry, and finds them there."""

import os
import sys
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import partial
from importlib import import_module
from typing import Any

import seqio

from verbalize.errors import SettingError, choose
from verbalize.methods.features import DOCUMENT
from verbalize.methods.lattice.spelling import LATTICE, MULTI_SOURCE
from verbalize.metrics.protocols import TRIVIALITY
from verbalize.models.folder import PARAPHRASES
from verbalize.models.locating import kind_of, locate
from verbalize.records.columns import ANY_COLUMNS, Columns
from verbalize.tasks import preprocessors
from verbalize.tasks.lattices import LATTICE_OUTPUTS, Paraphrased
from verbalize.tasks.pretraining import task_on_documents
from verbalize.tasks.records import TFDS_PREFIX, Files, Location, Records, Tfds
from verbalize.tasks.scoring import all_references, metric_fn
from verbalize.tasks.sources import RecordSource
from verbalize.tasks.tables import MARKS, Cuts, tokenize_table
from verbalize.tasks.vocabulary import LosslessVocabulary
from verbalize.training.recipe import Recipe

WEBNLG_TASKS = {
    "file": "verbalize_webnlg_default",
    "shuffled": "verbalize_webnlg_shuffled",
    "shuffled_each_epoch": "verbalize_webnlg_shuffled_each_epoch",
}
_T5 = "google-t5/t5-small"
SNLI_TASK, _SNLI = "verbalize_snli_entailment", "snli"
PARALLEL_TASKS = {
    (data, input): f"verbalize_{data}_{input}".removesuffix("_facts")
    for data in ("enja", "asset")
    for input in ("facts", LATTICE, MULTI_SOURCE)
}
_LENGTHS = {"webnlg-2017": (176, 128), _SNLI: (144, 96), "enja": (96, 48), "asset": (256, 256)}
TWT_MIXTURES = {"cells": "verbalize_twt", "tagged_cells": "verbalize_twt_tagged"}


def register(
    name: str,
    data: Location,
    *,
    dev: Location | None = None,
    test: Location | None = None,
    columns: Columns = ANY_COLUMNS,
    order: str = "file",
    model: Location = _T5,
    seed: int = 0,
    metric_fns: Sequence[Callable[..., Any]] | None = None,
) -> Any:
    """Adds a task with the splits and tokens that `verbalize train` would use. Reads nothing yet.

    `data` may also be `tfds:web_nlg`, `tfds:gem/web_nlg_en` or `tfds:snli`.
    `model` lends its vocabulary. All sizes of T5 and Flan-T5 have the same one.
    """
    cache, tokenize = seqio.CacheDatasetPlaceholder(), preprocessors.tokenize
    steps = {
        "file": [tokenize, cache],
        "shuffled": [partial(preprocessors.shuffle_facts, order_seed=seed), tokenize, cache],
        "shuffled_each_epoch": [cache, preprocessors.shuffle_facts_each_epoch, tokenize],
    }
    feature = seqio.Feature(LosslessVocabulary(os.fspath(model)))
    records: Records = Files.of(data, dev, test, columns, seed)
    if isinstance(data, str) and data.startswith(TFDS_PREFIX):
        if dev or test or columns != ANY_COLUMNS:
            raise SettingError(f"{data} has its own splits and no columns. Leave those out.")
        records = Tfds(data.removeprefix(TFDS_PREFIX))
    return seqio.TaskRegistry.add(
        name,
        source=RecordSource(records),
        output_features={"inputs": feature, "targets": feature},
        preprocessors=[*choose("order", order, steps), preprocessors.refuse_overlong],
        postprocess_fn=all_references,
        metric_fns=[metric_fn()] if metric_fns is None else metric_fns,
    )


def register_tables(
    name: str,
    data: Location,
    *,
    input: str = "cells",
    model: Location = _T5,
    seed: int = 0,
) -> Any:
    """Adds a task with the splits and cuts that `verbalize cut` would write. Reads nothing yet."""
    choose("input", input, TWT_MIXTURES)
    tokens = seqio.Feature(LosslessVocabulary(os.fspath(model)))
    marks = seqio.Feature(seqio.PassThroughVocabulary(2**16), add_eos=False)
    tokenize = partial(tokenize_table, input=input)
    return seqio.TaskRegistry.add(
        name,
        source=RecordSource(Cuts(os.fspath(data), seed)),
        output_features={"inputs": tokens, "targets": tokens} | dict.fromkeys(MARKS, marks),
        preprocessors=[seqio.CacheDatasetPlaceholder(), tokenize, preprocessors.refuse_overlong],
        postprocess_fn=all_references,
        metric_fns=[metric_fn(protocol="twt")],
    )


def register_lattices(
    name: str,
    data: Location,
    *,
    dev: Location | None = None,
    test: Location | None = None,
    input: str = LATTICE,
    columns: Columns = ANY_COLUMNS,
    model: Location = _T5,
    seed: int = 0,
    metric_fns: Sequence[Callable[..., Any]] | None = None,
) -> Any:
    """Adds a task whose source texts come with their paraphrases. Reads nothing yet.

    The dictionary is the one in `model`'s folder, or else pivoted from the training pairs.
    """
    marks = choose("input", input, {LATTICE: LATTICE_OUTPUTS, MULTI_SOURCE: {}})
    tokens = seqio.Feature(LosslessVocabulary(os.fspath(model)))
    records = Files.of(data, dev, test, columns, seed)
    tokenize = Paraphrased(records, os.fspath(model), input).tokenize
    return seqio.TaskRegistry.add(
        name,
        source=RecordSource(records),
        output_features={"inputs": tokens, "targets": tokens, **marks},
        preprocessors=[seqio.CacheDatasetPlaceholder(), tokenize, preprocessors.refuse_overlong],
        postprocess_fn=all_references,
        metric_fns=[metric_fn()] if metric_fns is None else metric_fns,
    )


def register_parallel(name: str, data: str, input: str, model: str = _T5) -> None:
    """ASSET has no training split, so its dev split stands in."""
    add = register if input == "facts" else partial(register_lattices, input=input)
    if data == "asset":
        add(name, "asset:dev", test="asset:test", model=model)
    else:
        add(name, data, model=model, metric_fns=[metric_fn(protocol="tokenized")])


def register_twt(name: str, input: str, model: str = _T5) -> None:
    tasks = [
        register_tables(f"{name}_{data}", data, input=input, model=model).name
        for data in ("totto", "tabfact")
    ]
    seqio.MixtureRegistry.add(name, tasks, default_rate=1)


def register_snli(name: str, model: str = _T5) -> None:
    scores = metric_fn(("bleu", "bleu_vs_premise", *TRIVIALITY), "entailment")
    register(name, _SNLI, model=model, metric_fns=[scores])


def usual_task(order: str, input: str, model: str, data: str, settings: dict[str, Any]) -> str:
    """The name of the task that has a recipe's T5X_DATA, INPUT and ORDER, and its vocabulary."""
    add: Callable[..., Any]
    if input == DOCUMENT:
        return task_on_documents(data, _recipe(settings | {"model": model}))
    choose("T5X_DATA", data, _LENGTHS)
    if data == _SNLI:
        name, add = SNLI_TASK, register_snli
    elif inputs := {own: name for (its, own), name in PARALLEL_TASKS.items() if its == data}:
        name, add = (
            choose("input", input, inputs),
            partial(register_parallel, data=data, input=input),
        )
    elif input in TWT_MIXTURES:
        name, add = TWT_MIXTURES[input], partial(register_twt, input=input)
    else:
        name, add = choose("order", order, WEBNLG_TASKS), partial(register, data=data, order=order)
    folder = locate(model, weights=False)
    is_t5 = kind_of(folder) == "t5" and not (folder / PARAPHRASES).exists()
    if is_t5 and LosslessVocabulary(model) == LosslessVocabulary(_T5):
        return name
    known = *seqio.TaskRegistry.names(), *seqio.MixtureRegistry.names()
    if (name := f"{name}_for_base_model") not in known:
        add(name, model=model)
    return name


def _recipe(settings: dict[str, Any]) -> Recipe:
    return Recipe(**{name: value for name, value in settings.items() if value is not None})


def usual_lengths(input: str, data: str, settings: dict[str, Any]) -> dict[str, int]:
    """The recipe's for documents, TWT's for tables, or what takes the data's longest example."""
    if input == DOCUMENT:
        recipe = _recipe(settings)
        return {"inputs": recipe.max_input_tokens, "targets": recipe.max_target_tokens}
    lengths = (512, 256) if input in TWT_MIXTURES else choose("T5X_DATA", data, _LENGTHS)
    return dict(zip(("inputs", "targets"), lengths, strict=True))


def batch_size(examples: int | None, tokens: int | None, lengths: dict[str, int]) -> int:
    """T5X counts examples, and its tokens include their padding."""
    if not (size := examples or (tokens or 0) // max(lengths.values())):
        raise SettingError("T5X needs a BATCH_SIZE, or BATCH_TOKENS for at least one example.")
    return size


def usual_period(data: str) -> int:
    """Steps between T5X's checkpoints, which it all keeps. For WebNLG it is an epoch."""
    return 36 if data == "webnlg-2017" else 1000


def find_task(name: str, module: str | None = None) -> Any:
    """The task or mixture of that name, once `module` has registered its own."""
    where = ""
    if module:
        if "" not in sys.path:
            sys.path.insert(0, "")  # As `python -m` does, and an installed command does not.
        try:
            where = f" after importing {import_module(module).__file__}"
        except (ModuleNotFoundError, TypeError) as error:  # The last is for `./name`.
            raise SettingError(
                f"MIXTURE_OR_TASK_MODULE is '{module}', but: {error}. Give a module's name without "
                ".py, and have it in the working folder or on PYTHONPATH."
            ) from None
    known = sorted([*seqio.TaskRegistry.names(), *seqio.MixtureRegistry.names()])
    if name not in known:
        raise SettingError(
            f"'{name}' is no file, and no task or mixture is registered by that name{where}. Name "
            f"the module that registers it in MIXTURE_OR_TASK_MODULE, or choose one like: "
            f"{', '.join(sorted(get_close_matches(name, known, 12, cutoff=0)))}."
        )
    return seqio.get_mixture_or_task(name)
