"""Lets one thread run all searches, and joins the requests that wait for it."""

import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from itertools import islice
from typing import NamedTuple

from verbalize.decoding.generator import Generator
from verbalize.decoding.outputs import Output
from verbalize.decoding.strategies import Strategy
from verbalize.errors import VerbalizeError
from verbalize.records.examples import Example

MAX_WAITING = 128
_BATCH_INPUTS = 64


class BusyError(VerbalizeError):
    """The queue is full."""


class _Job(NamedTuple):
    generator: Generator
    strategy: Strategy
    examples: Sequence[Example]
    outputs: Future[list[Output]]


class Batcher:
    """No request waits for others to come: a batch is what came during the last one."""

    def __init__(self) -> None:
        self._waiting, self._changed, self._is_open = deque[_Job](), threading.Condition(), True
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def submit(
        self, generator: Generator, strategy: Strategy, examples: Sequence[Example]
    ) -> Future[list[Output]]:
        with self._changed:
            if len(self._waiting) >= MAX_WAITING:
                raise BusyError(f"{MAX_WAITING} requests are waiting. Try again in a moment.")
            self._waiting.append(job := _Job(generator, strategy, examples, Future()))
            self._changed.notify()
        return job.outputs

    def close(self) -> None:
        """Ends the present batch, and drops what waits."""
        with self._changed:
            self._is_open = False
            self._changed.notify()
        self._thread.join()

    def _work(self) -> None:
        while jobs := self._next_batch():
            _run([job for job in jobs if job.outputs.set_running_or_notify_cancel()])

    def _next_batch(self) -> list[_Job]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or not self._is_open)
            if not self._is_open:
                return []
            batch, others = [self._waiting.popleft()], deque[_Job]()
            room = _BATCH_INPUTS - len(batch[0].examples)
            for job in self._waiting:
                joins = job[:2] == batch[0][:2] and len(job.examples) <= room
                (batch if joins else others).append(job)
                room -= joins * len(job.examples)
            self._waiting = others
            return batch


def _run(jobs: Sequence[_Job]) -> None:
    if not jobs:
        return
    examples = [example for job in jobs for example in job.examples]
    try:
        outputs = iter(jobs[0].generator.generate(examples, jobs[0].strategy))
    except Exception as error:
        if len(jobs) == 1:
            jobs[0].outputs.set_exception(error)
        else:  # One request's fault must neither fail the others nor be told to them.
            _run(jobs[: len(jobs) // 2])
            _run(jobs[len(jobs) // 2 :])
    else:
        for job in jobs:
            job.outputs.set_result(list(islice(outputs, len(job.examples))))
