"""The model folder: a few files that need nothing else."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from safetensors.numpy import save

from verbalize.errors import ModelError
from verbalize.flax_models.networks import CONFIGS, name_of
from verbalize.methods.lattice.paraphraser import Paraphraser
from verbalize.models.atomic import write_atomically
from verbalize.models.locating import MANIFEST, read_vocabulary
from verbalize.models.model import Model, Usage
from verbalize.models.tensors import check_shapes, read_safetensors, shapes_of

FORMAT_VERSION = 1
WEIGHTS, PARAPHRASES = "weights.safetensors", "paraphrases.json"

T = TypeVar("T")


@dataclass(frozen=True)
class _Versioned:
    format_version: int


@dataclass(frozen=True)
class _Manifest(_Versioned):
    network: str
    config: dict[str, Any]
    usage: Usage


def save_model(model: Model, folder: Path) -> None:
    tensors = {k: np.ascontiguousarray(v) for k, v in flatten_dict(model.params, sep="/").items()}
    write_atomically(folder / WEIGHTS, save(tensors))
    write_atomically(folder / model.vocabulary.file_name, model.vocabulary.serialized)
    if model.paraphraser:
        write_atomically(folder / PARAPHRASES, msgspec.json.encode(model.paraphraser))
    # Last, since it is what makes the folder a model.
    network = name_of(model.config)
    write_json(
        folder / MANIFEST, _Manifest(FORMAT_VERSION, network, asdict(model.config), model.usage)
    )


def write_json(path: Path, content: object) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(content)) + b"\n")


def read_json(path: Path, schema: type[T], newest_version: int) -> T:
    """Reads a file with a `format_version`, unless a later release wrote it."""
    try:
        version = msgspec.json.decode(path.read_bytes(), type=_Versioned).format_version
        if version > newest_version:
            raise ModelError(
                f"{path} has format version {version}, and this release reads up to "
                f"{newest_version}. Upgrade verbalize."
            )
        return msgspec.json.decode(path.read_bytes(), type=schema)
    except msgspec.DecodeError as error:
        raise ModelError(f"{path} is damaged: {error}.") from None


def open_model(folder: Path) -> Model:
    manifest = read_json(folder / MANIFEST, _Manifest, FORMAT_VERSION)
    if not (folder / WEIGHTS).exists():
        raise ModelError(f"{folder} has no {WEIGHTS}. Copy the whole folder.")
    try:
        config = msgspec.convert(manifest.config, CONFIGS[manifest.network])
    except (KeyError, msgspec.ValidationError) as error:
        raise ModelError(f"{folder / MANIFEST} is damaged: {error}.") from None
    tensors = read_safetensors([folder / WEIGHTS])
    check_shapes(tensors, shapes_of(config), folder)
    vocabulary = read_vocabulary(folder)
    if len(vocabulary) > config.vocabulary_size:
        raise ModelError(
            f"{folder / vocabulary.file_name} is another model's. Copy the whole folder again."
        )
    params = unflatten_dict(tensors, sep="/")
    return Model(config, params, vocabulary, manifest.usage, read_paraphraser(folder))


def read_paraphraser(folder: Path) -> Paraphraser | None:
    if not (path := folder / PARAPHRASES).exists():
        return None
    try:
        return msgspec.json.decode(path.read_bytes(), type=Paraphraser)
    except msgspec.DecodeError as error:
        raise ModelError(f"{path} is damaged: {error}.") from None
