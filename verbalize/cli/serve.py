"""`verbalize serve`."""

from typing import Annotated

from typer import Argument, Option

import verbalize
from verbalize.cli import options


def serve(
    models: Annotated[
        list[str],
        Argument(
            metavar="MODEL...", help="One that reads records, one that reads tables, or both."
        ),
    ],
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    names: Annotated[
        list[str] | None,
        Option("--allow-host", metavar="NAME", help="Another name of this machine. Repeatable."),
    ] = None,
    precision: options.Precision = None,
) -> None:
    """Serve a JSON API, and a page to write on."""
    verbalize.serve(*models, host=host, port=port, names=names or (), precision=precision or "auto")
