"""A run's folder: whose it is, its checkpoints, and the model that it leaves."""

import math
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import jax
import msgspec
import numpy as np
import orbax.checkpoint as ocp
from filelock import FileLock, Timeout

from verbalize import hosts
from verbalize.errors import ModelError, TrainingError
from verbalize.models.atomic import PARTIAL_SUFFIX
from verbalize.models.folder import read_json, save_model, write_json
from verbalize.models.locating import MANIFEST
from verbalize.models.model import Model, Params
from verbalize.training.history import History
from verbalize.training.learner import State
from verbalize.training.recipe import macro_of

FORMAT_VERSION = 1
_RUN, _LOCK, _CHECKPOINTS = "run.json", ".lock", "checkpoints"


@dataclass(frozen=True)
class _Run:
    format_version: int
    identity: dict[str, Any]


class Checkpoint(NamedTuple):
    state: State
    best_weights: Params | None
    history: History


class RunFolder:
    def __init__(self, path: Path, manager: ocp.CheckpointManager) -> None:
        self.path, self._manager = path, manager

    @classmethod
    @contextmanager
    def claim(cls, path: Path, identity: dict[str, Any]) -> Iterator["RunFolder"]:
        """Opens a new or empty folder, or one that holds this same run, for one job."""
        with ExitStack() as held:
            with hosts.together():
                if hosts.is_leader():
                    held.enter_context(_locked(path, identity))
            with hosts.together():
                if not (path / _RUN).exists():
                    raise ModelError(f"{path} must be on a file system that all hosts share.")
                _check_owner(path, identity)
            options = ocp.CheckpointManagerOptions(
                max_to_keep=1, enable_async_checkpointing=False, cleanup_tmp_directories=True
            )
            manager = ocp.CheckpointManager(path.resolve() / _CHECKPOINTS, options=options)
            yield cls(path, held.enter_context(closing(manager)))

    def restore(self, outline: State) -> Checkpoint | None:
        """The latest checkpoint, divided as `outline` is, whichever devices wrote it."""
        step = self._manager.latest_step()
        if step is None and (self.path / MANIFEST).exists():
            raise ModelError(
                f"{self.path} holds a trained model but no checkpoint to resume from. To train it "
                f"further, give --model {self.path} and a new --out."
            )
        if step is None:
            return None
        try:
            stored = self._restore(step, history=ocp.args.JsonRestore())["history"]
            history = msgspec.convert(stored, History)
            for_host = jax.tree.map(lambda like: np.empty(like.shape, like.dtype), outline.params)
            like = {"state": outline, "best": for_host if _has_own_best(history) else None}
            arrays = self._restore(step, arrays=ocp.args.StandardRestore(like))["arrays"]
        except Exception as error:  # Orbax has no error class of its own.
            raise ModelError(
                f"The checkpoint in {self.path} cannot be read: {_gist(error)} To go on from the "
                f"folder's model, give --model {self.path} and a new --out."
            ) from None
        is_current = history.best is not None and not _has_own_best(history)
        best = hosts.on_host(arrays["state"].weights) if is_current else arrays["best"]
        return Checkpoint(arrays["state"], best, history)

    def save(self, checkpoint: Checkpoint) -> None:
        """The previous checkpoint is deleted only once this one is whole."""
        state, best, history = checkpoint
        arrays = {"state": state, "best": best if _has_own_best(history) else None}
        items = ocp.args.Composite(
            arrays=ocp.args.StandardSave(arrays),
            history=ocp.args.JsonSave(msgspec.to_builtins(history)),
        )
        with hosts.together(), self._writing():
            # Orbax survives a full disk, but buries the message under its threads' tracebacks.
            needed = sum(array.nbytes for array in jax.tree.leaves(arrays))
            if shutil.disk_usage(self.path).free < needed:
                raise OSError(f"a checkpoint needs {math.ceil(needed / 1e6)} MB of free space")
        with self._writing():
            # Numbered in series, since one step may be saved before and after its evaluation.
            self._manager.save((self._manager.latest_step() or 0) + 1, args=items)

    def publish(self, model: Model) -> None:
        with hosts.together(), self._writing():
            if hosts.is_leader():
                save_model(model, self.path)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:  # TensorStore reports a full disk as a ValueError.
            raise TrainingError(
                f"Could not write to {self.path}: {_gist(error)} If the disk is full, free some "
                "space. The same command resumes from the last whole checkpoint."
            ) from None

    def _restore(self, step: int, **items: ocp.args.CheckpointArgs) -> Any:
        return self._manager.restore(step, args=ocp.args.Composite(**items))


@contextmanager
def _locked(path: Path, identity: dict[str, Any]) -> Iterator[None]:
    _check_owner(path, identity)
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / _LOCK).acquire(timeout=0)
    except Timeout:
        raise ModelError(f"Another process is training in {path}.") from None
    with lock:
        if not (path / _RUN).exists():
            write_json(path / _RUN, _Run(FORMAT_VERSION, identity))
        yield


def _has_own_best(history: History) -> bool:
    """Whether the best weights differ from the current ones, and so need storing."""
    return history.best is not None and history.best.step != history.step


def _check_owner(path: Path, identity: dict[str, Any]) -> None:
    if (path / _RUN).exists():
        stored = read_json(path / _RUN, _Run, FORMAT_VERSION).identity
        changes = [
            f"other {name}"
            if " " in name or name == "data"
            else f"{macro_of(name)} {stored[name]!r}, not {value!r}"
            for name, value in identity.items()
            if stored.get(name, value) != value
        ]
        if changes:
            raise ModelError(
                f"{path} holds another run, with {'; '.join(changes)}. Choose a new --out."
            )
    elif path.is_file() or {e.name for e in path.glob("*")} - {_LOCK, _RUN + PARTIAL_SUFFIX}:
        raise ModelError(f"{path} exists and is not an empty folder or a run. Choose a new --out.")


def _gist(error: Exception) -> str:
    return str(error).partition(" [source locations")[0].strip()[:400].rstrip(".") + "."
