"""`verbalize export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import verbalize


def export(
    model: Annotated[str, Argument(metavar="MODEL", help="A model folder, or a T5's Hub name.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to make.")],
    format: Annotated[str, Option(help="huggingface or t5x.")] = "huggingface",
) -> None:
    """Write a model for transformers and CTranslate2, or for T5X."""
    print(verbalize.export(model, out, format))
