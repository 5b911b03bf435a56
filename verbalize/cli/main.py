"""The `verbalize` command."""

import io
import logging
import sys
from contextlib import suppress
from typing import Annotated

import typer

import verbalize
from verbalize.cli.complete import complete, cut
from verbalize.cli.export import export
from verbalize.cli.generate import generate
from verbalize.cli.options import with_file_options
from verbalize.cli.rate import labels, ratings, sheet
from verbalize.cli.score import compare, score
from verbalize.cli.serve import serve
from verbalize.cli.study import study
from verbalize.cli.train import inspect, paraphrases, train
from verbalize.errors import VerbalizeError

app = typer.Typer(
    help=verbalize.__doc__,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    *(train, generate, complete, score, compare, inspect),
    *(cut, paraphrases, study, sheet, ratings, labels, export),
):
    app.command()(with_file_options(command))
app.command()(serve)


@app.callback(invoke_without_command=True)
def _version(version: Annotated[bool, typer.Option("--version", help="Print it.")] = False) -> None:
    if version:
        print(f"verbalize {verbalize.__version__}")
        raise typer.Exit


class _ToStandardError(logging.Handler):
    """Looks the stream up each time, since a progress bar replaces it to print above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # Ctrl-C ends `| tee` first, and the run must still save.
            print(record.getMessage(), file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    log = logging.getLogger("verbalize")
    log.handlers, log.propagate = [_ToStandardError()], False
    log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    arguments = [
        f"--gin={word.removeprefix('--gin.')}" if word.startswith("--gin.") else word
        for word in (sys.argv[1:] if arguments is None else arguments)
    ]
    try:
        app(arguments, prog_name="verbalize")
    except (VerbalizeError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
