"""`verbalize export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import verbalize


def export(
    model: Annotated[str, Argument(metavar="MODEL", help="A model folder, or a T5's Hub name.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to make.")],
    format: Annotated[str, Option(help="huggingface or t5x.")] = "huggingface",
    data: Annotated[
        str | None,
        Option("--data", metavar="DATA", help="Gives new:gru or new:transformer its vocabulary."),
    ] = None,
) -> None:
    """Write a model for transformers and CTranslate2, or for T5X."""
    print(verbalize.export(model, out, format, data=data))
