"""`verbalize score` and `verbalize compare`."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import verbalize
from verbalize.cli import options
from verbalize.errors import choose

if TYPE_CHECKING:
    from verbalize.reports.summaries import Result

log = logging.getLogger(__name__)

_OUTPUTS_HELP = (
    "The file from generate, one text a line, or a CSV or TSV file with a column output."
)
_USUAL_RESAMPLES = 1000

Metrics = Annotated[
    str | None,
    Option(
        help="Separated by commas: bleu, chrf, ter, nist, meteor, rouge_l (COCO's), cider, rouge1, "
        "rouge2, rougeL (rouge-score's), rougeLsum, parent, parent_precision, parent_recall, "
        "bertscore, sbert, bleurt, unsupported, unsupported_numbers, missing, entailed, copies, "
        "and others that the manual lists. By default those of the protocol, with unsupported and "
        "missing."
    ),
]
Protocol = Annotated[
    str, Option(help="default, webnlg-2017, lower-split, e2e, totto, twt or entailment.")
]
MetricOptions = Annotated[
    list[str] | None,
    Option("--option", metavar="METRIC.NAME=VALUE", help="Such as bleu.case=lower. Repeatable."),
]
By = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="Break scores down by size, category or a column. Repeatable."),
]
Seed = Annotated[int, Option(min=0, help="Seeds the resampling.")]
Format = Annotated[str, Option(help="Of the table: text, csv, markdown or latex.")]
Report = Annotated[
    Path | None,
    Option(
        "--report", "--out", metavar="FILE.html", help="Also write a page with plots and texts."
    ),
]


def score(
    outputs: Annotated[Path, Argument(metavar="OUTPUTS", help=_OUTPUTS_HELP)],
    data: options.Data,
    metrics: Metrics = None,
    protocol: Protocol = "default",
    metric_options: MetricOptions = None,
    by: By = None,
    intervals: Annotated[bool, Option("--intervals", help="Add 95% intervals.")] = False,
    resamples: Annotated[
        int | None, Option(min=1, help="For the intervals. By default 1000.")
    ] = None,
    seed: Seed = 0,
    format: Format = "text",
    as_json: options.Json = False,
    report: Report = None,
    target: options.Target = None,
    source: options.Input = None,
    ignore: options.Ignore = None,
) -> None:
    """Score texts against the references in DATA."""
    result = verbalize.score(
        outputs,
        data,
        resamples=_USUAL_RESAMPLES * bool(intervals or report) if resamples is None else resamples,
        seed=seed,
        columns=options.columns_of(target, source, ignore),
        **_checked(metrics, protocol, metric_options, by, format, report),
    )
    _show(result, format, as_json, report)


def compare(
    a: Annotated[Path, Argument(metavar="A", help=_OUTPUTS_HELP)],
    b: Annotated[Path, Argument(metavar="B", help="Those of another system.")],
    data: options.Data,
    metrics: Metrics = None,
    protocol: Protocol = "default",
    metric_options: MetricOptions = None,
    by: By = None,
    resamples: Annotated[int, Option(help="For each interval and test.")] = _USUAL_RESAMPLES,
    seed: Seed = 0,
    format: Format = "text",
    as_json: options.Json = False,
    report: Report = None,
    target: options.Target = None,
    source: options.Input = None,
    ignore: options.Ignore = None,
) -> None:
    """Test whether two systems' scores differ by more than chance."""
    result = verbalize.compare(
        a,
        b,
        data,
        resamples=resamples,
        seed=seed,
        columns=options.columns_of(target, source, ignore),
        **_checked(metrics, protocol, metric_options, by, format, report),
    )
    _show(result, format, as_json, report)


def _checked(
    metrics: str | None,
    protocol: str,
    metric_options: list[str] | None,
    by: list[str] | None,
    format: str,
    report: Path | None,
) -> dict[str, Any]:
    """The shared arguments. Those for showing the result are checked before it is computed."""
    from verbalize.metrics.scorer import options_in
    from verbalize.reports.tables import FORMATS

    choose("format", format, FORMATS)
    if report:
        from verbalize.reports.page import check_place

        check_place(report)
    given = options_in(metric_options or ())
    return {"metrics": metrics, "protocol": protocol, "options": given, "by": by or ()}


def _show(result: "Result", format: str, as_json: bool, report: Path | None) -> None:
    if as_json:
        print(json.dumps(result.as_json(), ensure_ascii=False))
    else:
        print(verbalize.table(result, format))
        signatures = "\n".join(f"{name}: {text}" for name, text in result.signatures.items())
        if format == "text":
            print(f"\n{signatures}")
        else:  # The table stays a file of its format.
            log.info("%s", signatures)
    if report:
        log.info("The report is in %s.", verbalize.report(result, report))
