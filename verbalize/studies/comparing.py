"""A study's scores, intervals and paired tests, as tables and plots."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product

from verbalize.metrics.groups import grouped
from verbalize.metrics.protocols import METRICS, spelled
from verbalize.metrics.scorer import Measurement, pooled
from verbalize.metrics.scoring import group_differences, group_scores
from verbalize.records.examples import Example
from verbalize.reports import plots
from verbalize.reports.findings import Draft
from verbalize.reports.summaries import spelled_p
from verbalize.reports.tables import Table
from verbalize.studies.study import Study
from verbalize.training.train import Trained

_RESAMPLES = 1000
_NOTE = (
    "A score pools the statistics of all seeds. Low and high bound its 95% bootstrap interval over "
    "the test inputs. p is from two-sided approximate randomisation, and is not corrected for the "
    "number of tests."
)

Measured = Mapping[str, Sequence[Measurement]]
"""For each condition, one for each seed."""
Published = Callable[[str, str, str], float | None]
"""The paper's figure for a condition, a group and a metric."""


def compared(
    plan: Study,
    model: str,
    runs: Mapping[str, Trained],
    measured: Measured,
    test: Sequence[Example],
    signatures: dict[str, str],
) -> Draft:
    lengths = [
        [name, *map(str, (r.steps, r.examples, r.best_step)), f"{r.minutes:.1f}"]
        for name, r in runs.items()
    ]
    draft = Draft(notes=[_NOTE, *plan.notes], signatures=signatures)
    draft.tables["runs"] = Table(["run", "steps", "examples", "best step", "minutes"], lengths)
    draft.unavailable = {why for own in measured.values() for why in own[0].unavailable.values()}
    for name, section in plan.sections.items():
        metrics = [metric for metric in section.metrics if metric in signatures]
        shown = {c: own for c, own in measured.items() if c not in section.without}
        groups = {
            group: {c: [each.only(metrics).of(places) for each in own] for c, own in shown.items()}
            for group, places in grouped(section.group_of, test).items()
        }
        baselines = {c: each.baseline for c, each in plan.conditions.items() if each.baseline}
        add_section(draft, name, groups, baselines, partial(plan.published, model))
    return draft


def add_section(
    draft: Draft,
    name: str,
    groups: Mapping[str, Measured],
    baselines: Mapping[str, str],
    published: Published = lambda *place: None,
) -> None:
    """Each condition is tested against the first, and against any baseline of its own."""
    draft.tables[name], draft.charts[name] = _scores(groups, published)
    draft.tables[f"{name}-tests"] = _tests(groups, baselines)


def _scores(groups: Mapping[str, Measured], published: Published) -> tuple[Table, str]:
    rows, panels = [], dict[str, dict[str, plots.Estimate]]()
    for group, conditions in groups.items():
        found = {name: group_scores(pooled(own), _RESAMPLES) for name, own in conditions.items()}
        for metric, name in product(next(iter(found.values())).scores, conditions):
            score, interval = found[name].scores[metric], found[name].intervals[metric]
            by_seed = [each.scores[metric] for each in conditions[name]]
            figures = score, *interval, min(by_seed), max(by_seed)
            theirs = published(name, group, metric)
            cells = [
                *(spelled(metric, n) for n in figures),
                f"{theirs:.2f}" if theirs else "",
            ]
            rows.append([group, METRICS[metric].label, name, *cells])
            panel = panels.setdefault(f"{METRICS[metric].label}, {group}", {})
            panel[name] = plots.Estimate(score, interval)
    header = ["score", "low", "high", "least of a seed", "most of a seed", "published"]
    return Table(["group", "metric", "condition", *header], rows, 3), plots.estimates(panels)


def _tests(groups: Mapping[str, Measured], baselines: Mapping[str, str]) -> Table:
    rows, (usual, *others) = [], next(iter(groups.values()))
    pairs = [(name, usual) for name in others]
    pairs += [(name, baselines[name]) for name in others if name in baselines]
    for group, conditions in groups.items():
        for name, baseline in pairs:
            first, other = pooled(conditions[baseline]), pooled(conditions[name])
            for metric, found in group_differences(first, other, _RESAMPLES).differences.items():
                figures = (spelled(metric, n) for n in (found.difference, *found.interval))
                names = group, METRICS[metric].label, f"{name} minus {baseline}"
                rows.append([*names, *figures, spelled_p(found.p_value)])
    return Table(["group", "metric", "conditions", "difference", "low", "high", "p"], rows, 3)
