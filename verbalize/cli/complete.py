"""`verbalize complete` and `verbalize cut`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import verbalize
from verbalize.cli import options

log = logging.getLogger(__name__)


def complete(
    model: Annotated[str, Argument(metavar="MODEL", help="A model that was trained on tables.")],
    table: Annotated[str, Argument(metavar="TABLE", help="A CSV, TSV, Excel or JSON file.")],
    prefixes: Annotated[
        list[str] | None,
        Option("--prefix", metavar="TEXT", help="What is written so far. Repeatable."),
    ] = None,
    title: Annotated[
        str | None, Option(metavar="TEXT", help="By default what stands above the header.")
    ] = None,
    n_best: Annotated[int, Option(min=1, help="How many continuations to give.")] = 1,
    beams: Annotated[int, Option(min=1, help="The beam width, at least --n-best.")] = 1,
    precision: options.Precision = None,
    max_input_tokens: options.MaxInputTokens = None,
    max_output_tokens: options.MaxOutputTokens = None,
) -> None:
    """Finish a sentence about a table, as one JSON line for each prefix."""
    from verbalize.decoding.writing import print_outputs

    read, strategy = verbalize.read_table(table, title), verbalize.Beam(max(beams, n_best))
    generator = verbalize.load(model, precision or "auto")
    limits = options.given(max_input_tokens=max_input_tokens, max_output_tokens=max_output_tokens)
    outputs = [generator.complete(read, each, strategy, **limits) for each in prefixes or [""]]
    print_outputs(outputs, n_best)


def cut(
    sources: Annotated[
        list[str], Argument(metavar="DATA...", help="totto, tabfact, fetaqa, or files and folders.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The data folder to make.")],
    seed: Annotated[int, Option(min=0, help="Seeds the splits and the random cuts.")] = 0,
) -> None:
    """Build a TWT data set: cut sentences about tables into prefixes and continuations."""
    for name, count in verbalize.cut(*sources, out=out, seed=seed).items():
        print(f"{out / name}: {count} cuts")
