"""Opens a model in whichever format it has."""

import os

from verbalize.models.folder import open_model
from verbalize.models.hugging_face import import_folder
from verbalize.models.locating import MANIFEST, locate
from verbalize.models.model import Model


def load_model(name: str | os.PathLike[str]) -> Model:
    """`name` is a model folder, a Hugging Face folder, or a name on the Hub."""
    folder = locate(name)
    return open_model(folder) if (folder / MANIFEST).exists() else import_folder(folder)
