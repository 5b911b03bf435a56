"""The arguments that several commands share."""

import inspect
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import verbalize

if TYPE_CHECKING:
    from verbalize import Columns, Recipe
    from verbalize.training.data import TrainingData as TrainingInput

_DATA_HELP = (
    "A CSV, TSV, Excel, JSON, JSON Lines, RDF or WebNLG file, - for standard input, a folder, or "
    "one of webnlg-2017, webnlg-3.0, totto, tabfact, fetaqa, snli, snli-pooled, enja, asset and "
    "aeslc. Add :train, :dev or :test to choose a split."
)
Data = Annotated[str, Argument(metavar="DATA", help=_DATA_HELP)]
TrainingData = Annotated[
    str, Argument(metavar="DATA", help=f"{_DATA_HELP} Or the name of a SeqIO task or mixture.")
]
TaskModule = Annotated[
    str | None, Option(metavar="MODULE", help="The Python module that registers the SeqIO task.")
]
Target = Annotated[
    str | None, Option(metavar="COLUMN", help="The column, or the files' ending, of the sentences.")
]
Input = Annotated[
    str | None,
    Option("--input", metavar="COLUMN", help="The same for source texts, in place of facts."),
]
Ignore = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="A column to leave out. Repeatable.")
]
MaxInputTokens = Annotated[
    int | None, Option(min=2, max=4096, help="The longest input to accept. At first 512.")
]
MaxOutputTokens = Annotated[
    int | None, Option(help="Where to cut a text. By default the model's own limit.")
]
Precision = Annotated[str | None, Option(help="auto (the default), float32 or bfloat16.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]

Dev = Annotated[
    str | None,
    Option(metavar="DATA", help="Data that chooses the best weights. By default a tenth of DATA."),
]
Model = Annotated[
    str | None,
    Option(
        metavar="NAME_OR_DIR",
        help="The T5, PEGASUS, BERT, GPT or GPT-2 to start from, or new:gru, new:transformer, "
        "new:prenorm, new:pegasus-base or new:pegasus-large. By default google-t5/t5-small.",
    ),
]
Minutes = Annotated[float | None, Option(help="Stop after this much training time.")]
Epochs = Annotated[int | None, Option(help="Stop after this many passes over the data.")]
Steps = Annotated[int | None, Option(help="Stop after this many updates.")]
Seed = Annotated[int | None, Option(help="Seeds all random choices. By default 0.")]
Order = Annotated[
    str | None,
    Option(
        help="Of the facts: planned (the default for triples), file, "
        "shuffled or shuffled_each_epoch."
    ),
]
Paraphrases = Annotated[
    str | None,
    Option(
        metavar="FILE",
        help="Read each source text as a lattice of its paraphrases, from PPDB or a file of two or "
        "three columns. Or give pivoted, for those that the training pairs show.",
    ),
]
Gaps = Annotated[
    str | None,
    Option(
        metavar="STRATEGY",
        help="Pre-train on unlabelled documents, by writing the sentences that this takes out: "
        "ind_orig, ind_uniq, seq_orig, seq_uniq, lead or random.",
    ),
]
GinFiles = Annotated[
    list[str] | None,
    Option("--gin_file", "--gin-file", metavar="FILE", help="A recipe. Repeatable."),
]
GinBindings = Annotated[
    list[str] | None,
    Option("--gin", metavar="NAME=VALUE", help="One setting; also written --gin.NAME=VALUE."),
]
_FILE_OPTIONS = {
    "encoding": (Annotated[str, Option(help="Of the text files, such as cp1252.")], "utf-8"),
    "sheet": (Annotated[str | None, Option(metavar="NAME", help="Of an Excel workbook.")], None),
}


def with_file_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds those that tell how the user's files are opened."""

    @wraps(command)
    def run(encoding: str, sheet: str | None, **others: Any) -> None:
        with verbalize.opening(encoding, sheet):
            command(**others)

    added = (
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=usual, annotation=kind)
        for name, (kind, usual) in _FILE_OPTIONS.items()
    )
    vars(run)["__signature__"] = inspect.Signature(
        [*inspect.signature(command).parameters.values(), *added]
    )
    return run


def columns_of(target: str | None, source: str | None, ignore: list[str] | None) -> "Columns":
    return verbalize.Columns(target, source, tuple(ignore or ()))


def recipe_of(files: list[str] | None, bindings: list[str] | None, **options: Any) -> "Recipe":
    """An option that was given wins over the gin files and bindings."""
    return verbalize.read_recipe(*files or (), bindings=bindings or (), **given(**options))


def training_data_of(name: str, recipe: "Recipe") -> "TrainingInput":
    """TensorFlow takes seconds to import, so only a name that can be a task's is looked up."""
    path = Path(name)
    # The run's folder may well be named after its task.
    is_data = path.is_file() or (path.is_dir() and not (path / "run.json").exists())
    has_documents = recipe.gaps and name.startswith("tfds:")
    if (recipe.task_module or name.startswith("verbalize_") or has_documents) and not is_data:
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
        from verbalize.tasks import TaskData, documents_in

        return documents_in(name) if has_documents else TaskData(name)
    return name


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
