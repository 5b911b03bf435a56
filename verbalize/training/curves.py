"""Curves for TensorBoard."""

import time
from pathlib import Path

from tensorboardX.proto.event_pb2 import Event, SessionLog
from tensorboardX.record_writer import RecordWriter
from tensorboardX.summary import scalar

from verbalize import hosts


class Curves:
    """Writes in the calling thread: the usual writer's own thread hangs a run on a full disk."""

    def __init__(self, folder: Path, first_step: int) -> None:
        self._file = None
        if hosts.is_leader():
            folder.mkdir(exist_ok=True)
            self._file = RecordWriter(str(folder / f"events.out.tfevents.{time.time_ns()}"))
        self._write(Event(file_version="brain.Event:2"))
        # TensorBoard then drops the points that a killed run logged after its last checkpoint.
        self._write(Event(step=first_step, session_log=SessionLog(status=SessionLog.START)))

    def add(self, step: int, group: str, values: dict[str, float]) -> None:
        for name, value in values.items():
            self._write(Event(step=step, summary=scalar(f"{group}/{name}", value)))

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _write(self, event: Event) -> None:
        if self._file:
            event.wall_time = time.time()
            self._file.write(event.SerializeToString())
            self._file.flush()
