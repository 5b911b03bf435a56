"""`verbalize sheet`, `verbalize ratings` and `verbalize labels`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import verbalize
from verbalize.cli.score import MetricOptions
from verbalize.errors import SettingError

if TYPE_CHECKING:
    from verbalize.reports.findings import Findings

log = logging.getLogger(__name__)

Pairs = Annotated[str, Argument(metavar="DATA", help="Labelled pairs: snli, a file or a folder.")]
Out = Annotated[Path, Option(metavar="DIR", help="For the tables and the report.")]
Metrics = Annotated[
    str | None,
    Option(help="Separated by commas. By default the paper's, and entailment_probability."),
]


def sheet(
    data: Pairs,
    outputs: Annotated[
        list[Path], Argument(metavar="OUTPUTS...", help="Each system's file, which names it.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to make.")],
    premises: Annotated[int, Option(min=1, help="How many to draw.")] = 300,
    seed: Annotated[int, Option(min=0, help="Seeds the draw and the order.")] = 0,
) -> None:
    """Make a blind, shuffled sheet for human raters, and its key."""
    if len(systems := {path.stem: path for path in outputs}) < len(outputs):
        raise SettingError("A system is named after its file, so give the files different names.")
    print(verbalize.sheet(data, systems, out, premises=premises, seed=seed))
    log.info("Give each rater a copy of the sheet, and keep the key from them.")


def ratings(
    key: Annotated[Path, Argument(metavar="KEY", help="The sheet's key.json.")],
    sheets: Annotated[list[Path], Argument(metavar="SHEETS...", help="One for each rater.")],
    out: Out,
    metrics: Metrics = None,
    metric_options: MetricOptions = None,
) -> None:
    """Report on rated sheets: the scores, the raters' agreement, and the metrics beside them."""
    from verbalize.metrics.scorer import options_in

    options = options_in(metric_options or ())
    _show(verbalize.ratings(key, *sheets, out=out, metrics=metrics, options=options))


def labels(
    data: Pairs, out: Out, metrics: Metrics = None, metric_options: MetricOptions = None
) -> None:
    """Measure how well each metric and the judge tell entailed pairs from others."""
    from verbalize.metrics.scorer import options_in

    _show(verbalize.labels(data, out, metrics=metrics, options=options_in(metric_options or ())))


def _show(found: "Findings") -> None:
    print(*(f"{name}\n{t.spelled('text')}" for name, t in found.tables.items()), sep="\n\n")
    log.info("The report is in %s, beside its tables.", found.page)
