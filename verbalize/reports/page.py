"""One self-contained page for a result: its table, plots, and the texts, worst first."""

import os
from base64 import b64encode
from collections.abc import Mapping
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import jinja2

from verbalize.checks.checker import Checker
from verbalize.errors import SettingError
from verbalize.metrics.protocols import METRICS, spelled
from verbalize.metrics.scorer import Scorer
from verbalize.metrics.scoring import Comparison, GroupDifferences, GroupScores
from verbalize.models.atomic import write_atomically
from verbalize.records.examples import Example
from verbalize.reports import plots
from verbalize.reports.summaries import Result, table_of

MAX_SHOWN_INPUTS = 2000
_MAX_PLOTTED_GROUPS = 40
_RANKED_BY = "chrf"


def check_place(path: str | os.PathLike[str]) -> Path:
    """The ending guards against a slip that would overwrite the outputs or the data."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise SettingError(f"Give the report a name that ends in .html, not {path}.")
    if Path(path).is_dir():
        raise SettingError(f"{path} is a folder. Give the report another name.")
    return Path(path)


def report(result: Result, path: str | os.PathLike[str]) -> Path:
    """Writes the page of a `score` or a `compare`."""
    place, is_comparison = check_place(path), isinstance(result, Comparison)
    # chrF serves any single text, whereas one sentence's BLEU is often zero.
    ranking = Scorer(_RANKED_BY)
    scores = [
        ranking.measure(system.texts, result.examples).scores_per_input(_RANKED_BY)
        for system in result.systems
    ]
    values = [b - a for a, b in zip(*scores, strict=True)] if is_comparison else scores[0]
    order = sorted(range(len(values)), key=values.__getitem__)
    ranked_by = METRICS[_RANKED_BY].label + ", B minus A" * is_comparison
    charts = {
        f"By {name}": _estimates(result, groups)
        for name, groups in result.breakdowns.items()
        if len(groups) <= _MAX_PLOTTED_GROUPS
    } | {"Each input's score": plots.histogram(values, ranked_by)}
    return write_page(
        "page.html",
        place,
        charts,
        title="Comparison" if is_comparison else "Scores",
        result=result,
        is_comparison=is_comparison,
        table=table_of(result),
        ranked_by=ranked_by,
        marked=partial(_marked, Checker.fit(result.examples)),
        shown=[(n, spelled(_RANKED_BY, values[n])) for n in order[:MAX_SHOWN_INPUTS]],
    )


def write_page(template: str, place: Path, charts: Mapping[str, str], **content: Any) -> Path:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    images = {title: b64encode(svg.encode()).decode() for title, svg in charts.items()}
    page = templates.get_template(template).render(charts=images, **content)
    place.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(place, page.encode(errors="replace"))
    return place


def _marked(checker: Checker, example: Example, text: str) -> tuple[list[str], list[str]]:
    """The text in pieces, of which every second is unsupported, and the values that it misses."""
    if not example.has_input:
        return [text], []
    found = checker.check(example, text)
    cuts = [0, *(end for claim in found.unsupported for end in claim.span), len(text)]
    return [text[start:end] for start, end in pairwise(cuts)], found.missing


def _estimates(result: Result, groups: Mapping[str, Any]) -> str:
    def estimate(group: GroupScores | GroupDifferences, name: str) -> plots.Estimate:
        if isinstance(group, GroupScores):
            return plots.Estimate(group.scores[name], group.intervals.get(name))
        return plots.Estimate(group.differences[name].difference, group.differences[name].interval)

    is_comparison = isinstance(result, Comparison)
    panels = {
        label + ", B minus A" * is_comparison: {v: estimate(g, name) for v, g in groups.items()}
        for name, label in result.labels.items()
    }
    return plots.estimates(panels, zero_line=is_comparison)
