"""Finds a model's files, on disk or on the Hugging Face Hub. Needs no JAX."""

import ast
import os
import re
from pathlib import Path

from google.protobuf.message import DecodeError

from verbalize.errors import ModelError
from verbalize.text.vocabulary import Vocabulary

MANIFEST, VOCABULARY, CONFIG = "verbalize.json", "spiece.model", "config.json"
T5X_STATE = "state"
SAFETENSORS, MSGPACK = "model*.safetensors", "flax_model*.msgpack"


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
    folder = fetch(name, [CONFIG, VOCABULARY], weights=weights)
    if not any((folder / name).exists() for name in (MANIFEST, CONFIG, T5X_STATE)):
        if saved := sorted(folder.glob("checkpoint_*"), key=lambda p: (len(p.name), p.name)):
            raise ModelError(f"{folder} is a T5X run. Name a checkpoint, such as {saved[-1]}.")
        raise ModelError(
            f"{folder} holds no model: it has neither {MANIFEST} nor {CONFIG}. If its training "
            "was cut short, run the same train command again."
        )
    return folder


def read_vocabulary(folder: Path) -> Vocabulary:
    path = folder / VOCABULARY
    if not path.exists():
        raise ModelError(f"{folder} has no {VOCABULARY}. Copy it from the original model.")
    try:
        make = Vocabulary if (folder / MANIFEST).exists() else Vocabulary.lossless
        return make(path.read_bytes())
    except (DecodeError, RuntimeError):
        raise ModelError(f"{path} is damaged. Copy or download it again.") from None


def load_vocabulary(name: str | os.PathLike[str]) -> Vocabulary:
    folder = locate(name, weights=False)
    is_checkpoint = (folder / T5X_STATE).is_dir()
    return load_vocabulary(base_of(folder)) if is_checkpoint else read_vocabulary(folder)


def base_of(checkpoint: Path) -> str:
    """The model that describes a T5X checkpoint, which itself holds only arrays."""
    run = checkpoint.resolve().parent
    if (run / MANIFEST).exists():
        return str(run)
    config = (run / "config.gin").read_text() if (run / "config.gin").exists() else ""
    # Gin wraps a long value after a backslash, and a still longer one in parentheses.
    if named := re.search(r"""(?ms)^BASE_MODEL = \\?\s*(\(.*?['"]\)|['"].*?['"])$""", config):
        return str(ast.literal_eval(named[1]))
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
