"""Opens a model in whichever format it has."""

import os

from verbalize.models.bert2bert_import import import_bert2bert
from verbalize.models.folder import open_model
from verbalize.models.hugging_face import import_folder
from verbalize.models.locating import MANIFEST, T5X_STATE, base_of, holds_bert, locate
from verbalize.models.model import Model
from verbalize.models.t5x_checkpoints import import_checkpoint


def load_model(name: str | os.PathLike[str]) -> Model:
    """`name` is a model folder, a Hugging Face folder, a T5X checkpoint, or a name on the Hub."""
    folder = locate(name)
    if (folder / T5X_STATE).is_dir():
        return import_checkpoint(folder, load_model(base_of(folder)))
    if (folder / MANIFEST).exists():
        return open_model(folder)
    return import_bert2bert(folder) if holds_bert(folder) else import_folder(folder)
