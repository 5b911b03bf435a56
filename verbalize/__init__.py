"""Turns structured data into faithful text with small models that you train yourself."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from verbalize.decoding.generator import Generator as Generator
    from verbalize.decoding.generator import load as load
    from verbalize.decoding.outputs import Output as Output
    from verbalize.decoding.reranking import Entailing as Entailing
    from verbalize.decoding.strategies import Beam as Beam
    from verbalize.decoding.strategies import Sampling as Sampling
    from verbalize.decoding.writing import write as write
    from verbalize.errors import VerbalizeError as VerbalizeError
    from verbalize.methods.twt_data import cut as cut
    from verbalize.metrics.scoring import compare as compare
    from verbalize.metrics.scoring import score as score
    from verbalize.records.columns import Columns as Columns
    from verbalize.records.examples import Example as Example
    from verbalize.records.examples import Fact as Fact
    from verbalize.records.files import opening as opening
    from verbalize.records.reading import read as read
    from verbalize.records.table_files import read_table as read_table
    from verbalize.records.tables import Table as Table
    from verbalize.reports.page import report as report
    from verbalize.reports.summaries import table as table
    from verbalize.serving.server import serve as serve
    from verbalize.studies.labels import labels as labels
    from verbalize.studies.ratings import ratings as ratings
    from verbalize.studies.running import study as study
    from verbalize.studies.sheets import sheet as sheet
    from verbalize.training.exporting import export as export
    from verbalize.training.gin_files import read_recipe as read_recipe
    from verbalize.training.inspection import inspect as inspect
    from verbalize.training.recipe import Recipe as Recipe
    from verbalize.training.starting import paraphrases as paraphrases
    from verbalize.training.train import train as train

__version__ = "0.1.0"

# Imported on first use, so that `--help` and scoring do not wait for JAX.
_HOMES = {
    "Beam": "decoding.strategies",
    "Columns": "records.columns",
    "Entailing": "decoding.reranking",
    "Example": "records.examples",
    "Fact": "records.examples",
    "Generator": "decoding.generator",
    "Output": "decoding.outputs",
    "Recipe": "training.recipe",
    "Sampling": "decoding.strategies",
    "Table": "records.tables",
    "VerbalizeError": "errors",
    "compare": "metrics.scoring",
    "cut": "methods.twt_data",
    "export": "training.exporting",
    "inspect": "training.inspection",
    "labels": "studies.labels",
    "load": "decoding.generator",
    "opening": "records.files",
    "paraphrases": "training.starting",
    "ratings": "studies.ratings",
    "read": "records.reading",
    "read_recipe": "training.gin_files",
    "read_table": "records.table_files",
    "report": "reports.page",
    "score": "metrics.scoring",
    "serve": "serving.server",
    "sheet": "studies.sheets",
    "study": "studies.running",
    "table": "reports.summaries",
    "train": "training.train",
    "write": "decoding.writing",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'verbalize' has no attribute '{name}'")
    return getattr(import_module(f"verbalize.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
