"""Writes the texts of any number of inputs as JSON lines, and goes on after an interruption."""

import json
import logging
import os
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from verbalize import machine
from verbalize.decoding.generator import DEFAULT_STRATEGY, Generator
from verbalize.decoding.outputs import Output
from verbalize.decoding.strategies import Strategy
from verbalize.errors import DataError, SettingError
from verbalize.models.folder import read_json, write_json
from verbalize.models.loading import load_model
from verbalize.progress import Report, progress_bar
from verbalize.records.columns import ANY_COLUMNS, Columns
from verbalize.records.examples import Example, fingerprint
from verbalize.records.reading import Data
from verbalize.records.streaming import Inputs, stream

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
_FAULTS: dict[str, Callable[[Output], object]] = {
    "%d of %d texts list something as unsupported or missing.": (
        lambda output: output.unsupported or output.missing
    ),
    "%d of %d texts were cut at the output limit. See --max-output-tokens.": (
        lambda output: output.truncated
    ),
    "For %d of %d texts, rows of the table were left out. See --max-input-tokens.": (
        lambda output: output.rows_left_out
    ),
    "%d of %d documents did not fit whole. See --max-input-tokens.": (
        lambda output: output.sentences_left_out
    ),
}

Keep = Callable[[Sequence[Example], str], None]
"""Takes some inputs, and the lines for them."""


@dataclass(frozen=True)
class _Progress:
    format_version: int
    settings: int
    """A digest of them, and of the model."""
    inputs: int = 0
    digest: int = 0
    size: int = 0
    """Of the lines for those inputs, in bytes."""

    def after(self, examples: Iterable[Example]) -> "_Progress":
        inputs, digest = self.inputs, self.digest
        for example in examples:
            inputs, digest = inputs + 1, zlib.crc32(fingerprint([example]).encode(), digest)
        return replace(self, inputs=inputs, digest=digest)


def write(
    model: str | os.PathLike[str],
    data: Data,
    out: str | os.PathLike[str] | None = None,
    strategy: Strategy = DEFAULT_STRATEGY,
    *,
    n_best: int = 1,
    precision: str = "auto",
    columns: Columns = ANY_COLUMNS,
    **options: Any,
) -> None:
    """To the new file `out`, or else to standard output. `options` are those of `generate`.

    Called again after an interruption, it keeps the lines that `out` has and writes the rest.
    """
    if not isinstance(options.get("prefix"), str | None):
        raise SettingError("Give one prefix for all inputs, or give each example its own.")
    machine.prepare()
    generator = Generator(loaded := load_model(model), precision)
    inputs = stream(data, columns, generator.usage.columns)
    generate = partial(generator.generate, strategy=strategy, **options)
    # A row that is too long stops the run, which must then go on with a higher limit.
    fixed = sorted((options | {"max_input_tokens": None}).items())
    settings = repr((out and loaded.fingerprint(), strategy, n_best, precision, fixed))
    del loaded  # The generator has its own copy of the weights.
    if out is None:
        return _write(generate, inputs, n_best, 0, lambda _, lines: _print(lines))
    with _continued(Path(out), zlib.crc32(settings.encode()), inputs) as (done, keep):
        return _write(generate, inputs, n_best, done, keep)


def print_outputs(outputs: Sequence[Output], n_best: int) -> None:
    _print(_lines(outputs, n_best))
    _warn(_faults_in(outputs), len(outputs))


def _write(
    generate: Callable[..., list[Output]], inputs: Inputs, n_best: int, before: int, keep: Keep
) -> None:
    done, faults = before, Counter[str]()
    with progress_bar("Generating", done / inputs.total) as report:
        for chunk in inputs.chunks():
            outputs = generate(chunk, report=_of_chunk(report, done, len(chunk), inputs.total))
            keep(chunk, _lines(outputs, n_best))
            done, faults = done + len(chunk), faults + _faults_in(outputs)
    _warn(faults, done - before)


def _of_chunk(report: Report, start: int, size: int, total: int) -> Report:
    def own(share: float, remark: str) -> None:
        remark = remark if size == total else f"{start + round(share * size)} of {total} inputs"
        report((start + share * size) / total, remark)

    return own


@contextmanager
def _continued(out: Path, settings: int, inputs: Inputs) -> Iterator[tuple[int, Keep]]:
    """Takes from `inputs` those that are written already, and gives their number."""
    note, progress = out.with_name(f"{out.name}.progress"), _Progress(FORMAT_VERSION, settings)
    out.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out.with_name(f"{out.name}.lock")).acquire(timeout=0)
    except Timeout:
        raise DataError(f"Another process is writing {out}.") from None
    with lock:
        try:
            progress = _checked(out, note, progress, inputs)
            write_json(note, progress)
            with out.open("ab") as file:
                file.truncate(progress.size)

                def keep(examples: Sequence[Example], lines: str) -> None:
                    nonlocal progress
                    size = progress.size + file.write(lines.encode())
                    file.flush()
                    os.fsync(file.fileno())
                    write_json(note, progress := replace(progress.after(examples), size=size))

                yield progress.inputs, keep
            note.unlink()
        finally:
            out.with_name(f"{out.name}.lock").unlink(missing_ok=True)


def _checked(out: Path, note: Path, fresh: _Progress, inputs: Inputs) -> _Progress:
    if not (size := out.stat().st_size if out.exists() else 0):
        return fresh
    if not note.exists():
        raise DataError(f"{out} exists, and is no unfinished output. Choose a new --out.")
    stored = read_json(note, _Progress, FORMAT_VERSION)
    found = replace(fresh.after(islice(inputs.examples, stored.inputs)), size=stored.size)
    if found != stored or size < stored.size:
        other = "another model or other options" if found.digest == stored.digest else "other data"
        cause = "was shortened" if found == stored else f"was begun with {other}"
        raise DataError(f"{out} {cause}. Choose a new --out.")
    log.info("Going on after the %d texts in %s.", stored.inputs, out)
    return stored


def _lines(outputs: Iterable[Output], n_best: int) -> str:
    return "".join(f"{json.dumps(each.as_json(n_best), ensure_ascii=False)}\n" for each in outputs)


def _print(lines: str) -> None:
    sys.stdout.write(lines)
    sys.stdout.flush()


def _faults_in(outputs: Iterable[Output]) -> Counter[str]:
    return Counter(fault for each in outputs for fault, has in _FAULTS.items() if has(each))


def _warn(faults: Counter[str], texts: int) -> None:
    for message, count in faults.items():
        log.warning(message, count, texts)
