"""Finds a model's files, on disk or on the Hugging Face Hub. Needs no JAX."""

import ast
import json
import os
import re
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from verbalize.errors import ModelError
from verbalize.text.byte_pairs import Gpt2Pairs, GptPairs
from verbalize.text.sentence_pieces import SentencePieces
from verbalize.text.vocabulary import Vocabulary
from verbalize.text.word_pieces import WordPieces

MANIFEST, CONFIG = "verbalize.json", "config.json"
T5X_STATE = "state"
SAFETENSORS, MSGPACK = "model*.safetensors", "flax_model*.msgpack"
NEW = "new:"
"""Begins the name of a model that has no files."""
_VOCABULARIES: dict[str, type[Vocabulary]] = {
    "bert": WordPieces,
    "bert2bert": WordPieces,
    "gpt": GptPairs,
    "openai-gpt": GptPairs,
    "gpt2": Gpt2Pairs,
}


def fetch(name: str | os.PathLike[str], files: list[str], *, weights: bool) -> Path:
    """The folder of that name, or else a copy of those files from the Hub."""
    if Path(name).exists():
        return Path(name)
    try:
        return _download(os.fspath(name), files, weights)
    except Exception as error:  # The Hub's client raises its HTTP library's errors too.
        reason = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"{name} is not a folder, and the Hugging Face Hub gave no model of that name "
            f"({reason})."
        ) from None


def locate(name: str | os.PathLike[str], *, weights: bool = True) -> Path:
    """The folder of a model that generates."""
    if os.fspath(name).startswith(NEW):
        raise ModelError(
            f"{name} has no vocabulary before it is given data. Train it, or for T5X run: "
            f"verbalize export {name} --data DATA --format t5x --out DIR"
        )
    kind = _vocabulary_kind(fetch(name, [CONFIG], weights=False))
    folder = fetch(name, [CONFIG, kind.file_name], weights=weights)
    if not any((folder / name).exists() for name in (MANIFEST, CONFIG, T5X_STATE)):
        if saved := sorted(folder.glob("checkpoint_*"), key=lambda p: (len(p.name), p.name)):
            raise ModelError(f"{folder} is a T5X run. Name a checkpoint, such as {saved[-1]}.")
        raise ModelError(
            f"{folder} holds no model: it has neither {MANIFEST} nor {CONFIG}. If its training "
            "was cut short, run the same train command again."
        )
    return folder


def read_settings(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        raise ModelError(f"{path.parent} has no {path.name}.") from None
    except ValueError as error:
        raise ModelError(f"{path} is not valid JSON: {error}.") from None


def kind_of(folder: Path) -> str:
    """The network's name here or in transformers."""
    described = (read_settings(p) for p in (folder / MANIFEST, folder / CONFIG) if p.exists())
    settings: Any = next(described, {})
    settings = settings if isinstance(settings, dict) else {}
    return str(settings.get("network", settings.get("model_type", "t5")))


def _vocabulary_kind(folder: Path) -> type[Vocabulary]:
    return _VOCABULARIES.get(kind_of(folder), SentencePieces)


def read_vocabulary(folder: Path) -> Vocabulary:
    kind = _vocabulary_kind(folder)
    if not (path := folder / kind.file_name).exists():
        raise ModelError(f"{folder} has no {path.name}. Copy it from the original model.")
    try:
        is_adapted = kind is not SentencePieces or (folder / MANIFEST).exists()
        return (kind if is_adapted else SentencePieces.lossless)(path.read_bytes())
    except (DecodeError, RuntimeError, ValueError):
        raise ModelError(f"{path} is damaged. Copy or download it again.") from None


def load_vocabulary(name: str | os.PathLike[str]) -> Vocabulary:
    folder = locate(name, weights=False)
    is_checkpoint = (folder / T5X_STATE).is_dir()
    return load_vocabulary(base_of(folder)) if is_checkpoint else read_vocabulary(folder)


def macro_beside(checkpoint: Path, name: str) -> str | None:
    """A text that the config.gin of a T5X run gives to a macro."""
    path = checkpoint.resolve().parent / "config.gin"
    # Gin wraps a long value after a backslash, and a still longer one in parentheses.
    pattern = rf"""(?ms)^{name} = \\?\s*(\(.*?['"]\)|['"].*?['"])$"""
    named = re.search(pattern, path.read_text() if path.exists() else "")
    return str(ast.literal_eval(named[1])) if named else None


def base_of(checkpoint: Path) -> str:
    """The model that describes a T5X checkpoint, which itself holds only arrays."""
    run = checkpoint.resolve().parent
    if (run / MANIFEST).exists():
        return str(run)
    if named := macro_beside(checkpoint, "BASE_MODEL"):
        return named
    raise ModelError(
        f"{checkpoint} is a T5X checkpoint, but no config.gin beside it names its BASE_MODEL. "
        "Keep the checkpoint in the folder that T5X wrote."
    )


def _download(name: str, small: list[str], weights: bool) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache  # Slow to import.

    # A copy in the cache spares the round trips, and works without a network.
    cached = [
        try_to_load_from_cache(name, file) for file in small + ["model.safetensors"] * weights
    ]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[0])).parent
    folder = Path(snapshot_download(name, allow_patterns=small + [SAFETENSORS] * weights))
    if weights and not any(folder.glob(SAFETENSORS)):
        snapshot_download(name, allow_patterns=[MSGPACK])
    return folder
