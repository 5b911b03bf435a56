"""Opens a model in whichever format it has."""

import os
from collections.abc import Callable
from pathlib import Path

from verbalize.models.bert2bert_import import import_bert2bert
from verbalize.models.folder import open_model
from verbalize.models.gpt_folders import import_gpt
from verbalize.models.hugging_face import import_folder
from verbalize.models.locating import MANIFEST, T5X_STATE, base_of, kind_of, locate
from verbalize.models.model import Model
from verbalize.models.pegasus_folders import import_pegasus
from verbalize.models.t5x_checkpoints import import_checkpoint

_IMPORTS: dict[str, Callable[[Path], Model]] = {
    "bert": import_bert2bert,
    "openai-gpt": import_gpt,
    "gpt2": import_gpt,
    "pegasus": import_pegasus,
}


def load_model(name: str | os.PathLike[str]) -> Model:
    """`name` is a model folder, a Hugging Face folder, a T5X checkpoint, or a name on the Hub."""
    folder = locate(name)
    if (folder / T5X_STATE).is_dir():
        return import_checkpoint(folder, load_model(base_of(folder)))
    if (folder / MANIFEST).exists():
        return open_model(folder)
    return _IMPORTS.get(kind_of(folder), import_folder)(folder)
