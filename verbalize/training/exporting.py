"""Writes a model in another tool's format."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from verbalize.errors import ModelError, SettingError, choose
from verbalize.models.hugging_face_export import export_folder
from verbalize.models.loading import load_model
from verbalize.models.model import Model
from verbalize.models.t5x_checkpoints import export_checkpoint
from verbalize.records.columns import ANY_COLUMNS, Columns
from verbalize.records.files import staged
from verbalize.training.data import TrainingData, corpus_of
from verbalize.training.recipe import DEFAULT_RECIPE, Recipe
from verbalize.training.starting import starting_model

FORMATS: dict[str, Callable[[Model, Path], None]] = {
    "huggingface": export_folder,
    "t5x": export_checkpoint,
}


def export(
    model: str | os.PathLike[str],
    out: str | os.PathLike[str],
    format: str = "huggingface",
    *,
    data: TrainingData | None = None,
    columns: Columns = ANY_COLUMNS,
    recipe: Recipe = DEFAULT_RECIPE,
) -> Path:
    """Writes `model` into the new folder `out`, which appears whole or not at all.

    With training `data`, it is the model with which `recipe` would start to train on that data.
    """
    write, folder = choose("format", format, FORMATS), Path(out)
    if folder.is_file() or any(folder.glob("*")):
        raise ModelError(f"{folder} exists and is not an empty folder. Choose a new --out.")
    if folder.resolve() == Path.cwd():
        raise ModelError("An export cannot replace the working folder. Choose a new --out.")
    if data is None and recipe != DEFAULT_RECIPE:
        raise SettingError("A recipe applies to an export only with --data.")
    recipe = recipe.updated({"model": model})
    loaded = load_model(model) if data is None else _for_data(recipe, data, columns)
    with staged(folder) as partial:
        write(loaded, partial)
    return folder


def _for_data(recipe: Recipe, data: TrainingData, columns: Columns) -> Model:
    corpus = corpus_of(data, None, columns, recipe)
    model = starting_model(corpus.completed(recipe), corpus.train)
    return replace(model, usage=replace(model.usage, columns=corpus.columns))
