"""`verbalize export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import verbalize
from verbalize.cli import options


def export(
    model: Annotated[str, Argument(metavar="MODEL", help="A model folder, or a name on the Hub.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to make.")],
    format: Annotated[str, Option(help="huggingface or t5x.")] = "huggingface",
    data: Annotated[
        str | None,
        Option("--data", metavar="DATA", help="Export what a training on this would start with."),
    ] = None,
    target: options.Target = None,
    source: options.Input = None,
    ignore: options.Ignore = None,
    gin_files: options.GinFiles = None,
    bindings: options.GinBindings = None,
) -> None:
    """Write a model for transformers and CTranslate2, or for T5X."""
    columns = options.columns_of(target, source, ignore)
    recipe = options.recipe_of(gin_files, bindings)
    print(verbalize.export(model, out, format, data=data, columns=columns, recipe=recipe))
