"""The processes of one job. All run the same program, so all must take the same decisions.

In a job of one process, nothing here communicates.
"""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np
from jax.experimental.multihost_utils import process_allgather

from verbalize.errors import SettingError, TrainingError


def join(coordinator: str | None, processes: int | None, process: int | None) -> None:
    """Waits for the job's other processes. JAX asks the cluster for what is not given."""
    given = None not in (coordinator, processes, process)
    if coordinator and not coordinator.rpartition(":")[2].isdecimal():
        raise SettingError(f"Give the coordinator as HOST:PORT, not '{coordinator}'.")
    try:
        jax.distributed.initialize(
            coordinator,
            processes,
            process,
            cluster_detection_method="deactivate" if given else None,
            shutdown_timeout_seconds=30,  # So long a process that has failed waits for the others.
        )
    except ValueError as error:
        raise SettingError(
            f"Cannot join a job: {error} Give --coordinator, --processes and --process, the "
            "last counted from 0."
        ) from None


def is_leader() -> bool:
    """Whether this is the process that writes whatever is not sharded."""
    return not jax.distributed.is_initialized() or jax.process_index() == 0


def greatest(value: float) -> float:
    """The greatest of the processes' values."""
    if not jax.distributed.is_initialized():
        return value
    # As bytes, since JAX would round the number to single precision.
    return float(process_allgather(np.array([value], float).view(np.uint8)).view(float).max())


def require_same(settings: object) -> None:
    digest = zlib.crc32(repr(settings).encode())
    if greatest(digest) != -greatest(-digest):
        raise SettingError(
            "The job's processes differ in their settings or their devices. Give all of them the "
            "same command, apart from --process."
        )


def on_host(tree: Any) -> Any:
    """Whole copies of arrays, wherever their shards are."""

    def copied(array: Any) -> np.ndarray:
        is_here = getattr(array, "is_fully_addressable", True)
        return np.array(array if is_here else process_allgather(array, tiled=True))

    return jax.tree.map(copied, tree)


@contextmanager
def together() -> Iterator[None]:
    """Waits for all processes to end the block. If it fails in one, it fails in all."""
    try:
        yield
    except Exception:
        greatest(True)
        raise
    if greatest(False):
        raise TrainingError("Another process of this job has failed. Its message says why.")
