"""Puts Ctrl-C off until the step in hand is finished and saved."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType


@contextmanager
def deferred_interrupts() -> Iterator[threading.Event]:
    """The event is set by the first SIGINT or SIGTERM. A second one acts as usual."""
    requested = threading.Event()
    # Python delivers signals to the main thread only.
    in_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main else ()

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def request(number: int, frame: FrameType | None) -> None:
        requested.set()
        restore()
        with suppress(OSError):  # Unbuffered, since the signal may arrive in mid-print.
            os.write(2, b"Finishing the step and saving. Press Ctrl-C again to stop at once.\n")

    previous = {number: signal.signal(number, request) for number in numbers}
    try:
        yield requested
    finally:
        restore()
