"""A progress bar on standard error, which becomes occasional log lines off a terminal."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

log = logging.getLogger(__name__)

Report = Callable[[float, str], None]
"""Takes the share of the work that is done, and a remark."""

_SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress_bar(title: str, start: float = 0.0) -> Iterator[Report]:
    """`start` is the share that was done before, which says nothing about the pace."""
    console = Console(stderr=True)
    visible = console.is_terminal or console.is_jupyter
    columns = TextColumn(title), BarColumn(20), TaskProgressColumn()
    remarks = TextColumn("{task.description}", markup=False)
    began = logged = time.monotonic()
    # Results go on to a file or a pipe, and only on a terminal above the bar.
    manner: dict[str, Any] = {"transient": True, "redirect_stdout": sys.stdout.isatty()}
    with Progress(*columns, remarks, console=console, disable=not visible, **manner) as bar:
        task = bar.add_task("", total=1)

        def report(share: float, remark: str) -> None:
            nonlocal logged
            now, share = time.monotonic(), min(share, 1)
            if share > start:
                left = timedelta(seconds=round((now - began) * (1 - share) / (share - start)))
                remark = f"{remark}, {left} left"
            bar.update(task, completed=share, description=remark)
            if not visible and now - logged > _SECONDS_BETWEEN_LINES:
                log.info("%s %.0f%%: %s", title, 100 * share, remark)
                logged = now

        yield report
