"""`verbalize score`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import verbalize
from verbalize.cli import options


def score(
    outputs: Annotated[
        Path, Argument(metavar="OUTPUTS", help="The file from generate, or one text a line.")
    ],
    data: options.Data,
    metrics: Annotated[str, Option(help="Separated by commas.")] = "bleu,chrf",
    protocol: Annotated[str, Option(help="default or lower-split.")] = "default",
    as_json: options.Json = False,
    target: options.Target = None,
    source: options.Input = None,
    ignore: options.Ignore = None,
) -> None:
    """Score texts against the references in DATA."""
    result = verbalize.score(
        outputs,
        data,
        metrics=metrics,
        protocol=protocol,
        columns=options.columns_of(target, source, ignore),
    )
    if as_json:
        print(json.dumps(asdict(result)))
        return
    columns = {"all": result.scores} | result.subsets
    print(f"{'':8}", *(f"{subset:>7}" for subset in columns), " signature")
    for name, signature in result.signatures.items():
        print(f"{name:8}", *(f"{scores[name]:7.2f}" for scores in columns.values()), "", signature)
