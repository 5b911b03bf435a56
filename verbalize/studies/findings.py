"""A study's scores, intervals and paired tests, as tables and as a page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from verbalize.metrics.groups import grouped
from verbalize.metrics.protocols import METRICS, spelled
from verbalize.metrics.scorer import Measurement, pooled
from verbalize.metrics.scoring import group_differences, group_scores
from verbalize.models.atomic import write_atomically
from verbalize.records.examples import Example
from verbalize.reports import plots
from verbalize.reports.page import write_page
from verbalize.reports.summaries import spelled_p
from verbalize.reports.tables import Table
from verbalize.studies.study import Study
from verbalize.training.train import Trained

_RESAMPLES = 1000
_ENDINGS = {"csv": "csv", "markdown": "md", "latex": "tex"}

Measured = Mapping[str, Sequence[Measurement]]
"""For each condition, one for each seed."""


@dataclass(frozen=True)
class Findings:
    tables: dict[str, Table]
    page: Path


def write_findings(
    plan: Study,
    model: str,
    runs: Mapping[str, Trained],
    measured: Measured,
    test: Sequence[Example],
    signatures: Mapping[str, str],
    folder: Path,
) -> Findings:
    lengths = [[name, *map(str, (r.steps, r.examples, r.best_step))] for name, r in runs.items()]
    tables, charts = {"runs": Table(["run", "steps", "examples", "best step"], lengths)}, {}
    for name, section in plan.sections.items():
        metrics = [metric for metric in section.metrics if metric in signatures]
        groups = {
            group: {
                c: [each.only(metrics).of(places) for each in own] for c, own in measured.items()
            }
            for group, places in grouped(section.group_of, test).items()
        }
        tables[name], charts[name] = _scores(plan, model, groups)
        tables[f"{name}-tests"] = _tests(plan, groups)
    for (name, table), (format, ending) in product(tables.items(), _ENDINGS.items()):
        write_atomically(folder / f"{name}.{ending}", f"{table.spelled(format)}\n".encode())
    missing = {
        why for own in measured.values() for each in own for why in each.unavailable.values()
    }
    content = {"tables": tables, "signatures": signatures, "unavailable": sorted(missing)}
    page = write_page("study.html", folder / "report.html", charts, title=plan.title, **content)
    return Findings(tables, page)


def _scores(plan: Study, model: str, groups: Mapping[str, Measured]) -> tuple[Table, str]:
    rows, panels = [], dict[str, dict[str, plots.Estimate]]()
    for group, conditions in groups.items():
        found = {name: group_scores(pooled(own), _RESAMPLES) for name, own in conditions.items()}
        for metric, name in product(next(iter(found.values())).scores, conditions):
            score, interval = found[name].scores[metric], found[name].intervals[metric]
            by_seed = [each.scores[metric] for each in conditions[name]]
            figures = score, *interval, min(by_seed), max(by_seed)
            published = plan.published(model, name, group, metric)
            cells = [
                *(spelled(metric, n) for n in figures),
                f"{published:.2f}" if published else "",
            ]
            rows.append([group, METRICS[metric].label, name, *cells])
            panel = panels.setdefault(f"{METRICS[metric].label}, {group}", {})
            panel[name] = plots.Estimate(score, interval)
    header = ["score", "low", "high", "least of a seed", "most of a seed", "published"]
    return Table(["group", "metric", "condition", *header], rows, 3), plots.estimates(panels)


def _tests(plan: Study, groups: Mapping[str, Measured]) -> Table:
    rows, (usual, *others) = [], plan.conditions
    pairs = [(name, usual) for name in others]
    pairs += [(name, each.baseline) for name, each in plan.conditions.items() if each.baseline]
    for group, conditions in groups.items():
        for name, baseline in pairs:
            first, other = pooled(conditions[baseline]), pooled(conditions[name])
            for metric, found in group_differences(first, other, _RESAMPLES).differences.items():
                figures = (spelled(metric, n) for n in (found.difference, *found.interval))
                names = group, METRICS[metric].label, f"{name} minus {baseline}"
                rows.append([*names, *figures, spelled_p(found.p_value)])
    return Table(["group", "metric", "conditions", "difference", "low", "high", "p"], rows, 3)
