"""Scores and comparisons as tables."""

from collections.abc import Iterator
from typing import Any

from verbalize.metrics.protocols import spelled
from verbalize.metrics.resampling import Interval
from verbalize.metrics.scoring import Comparison, Scores
from verbalize.reports.tables import Table

Result = Scores | Comparison


def table(result: Result, format: str = "text") -> str:
    """As text, csv, markdown or latex."""
    return table_of(result, bounds_apart=format == "csv").spelled(format)


def table_of(result: Result, *, bounds_apart: bool = False) -> Table:
    """`bounds_apart` gives each end of an interval its own column, for a program to read."""
    if isinstance(result, Scores):
        return _scores(result, bounds_apart)
    return _differences(result, bounds_apart)


def _scores(result: Scores, bounds_apart: bool) -> Table:
    ends = ("", " low", " high") if bounds_apart and result.intervals else ("",)
    header = ["group", "inputs", *(label + end for label in result.labels.values() for end in ends)]
    rows = []
    for title, group in _groups(result):
        rows.append([title, str(group.inputs)])
        for name in result.labels:
            cells = [spelled(name, group.scores[name])]
            cells += _bounds(name, group.intervals[name], bounds_apart) if group.intervals else []
            rows[-1] += cells if bounds_apart else [" ".join(cells)]
    return Table(header, rows)


def _differences(result: Comparison, bounds_apart: bool) -> Table:
    bounds = ["low", "high"] if bounds_apart else ["95% interval"]
    rows = [
        [
            *(title, result.labels[name], str(group.inputs)),
            *(spelled(name, value) for value in (found.a, found.b, found.difference)),
            *_bounds(name, found.interval, bounds_apart),
            spelled_p(found.p_value),
        ]
        for title, group in _groups(result)
        for name, found in group.differences.items()
    ]
    return Table(["group", "metric", "inputs", "A", "B", "B - A", *bounds, "p"], rows, 2)


def spelled_p(chance: float) -> str:
    return f"{chance:.2g}" if chance < 0.0005 else f"{chance:.3f}"


def _bounds(metric: str, interval: Interval, apart: bool) -> list[str]:
    low, high = (spelled(metric, end) for end in interval)
    return [low, high] if apart else [f"({low}, {high})"]


def _groups(result: Result) -> Iterator[tuple[str, Any]]:
    yield "all", result
    for name, groups in result.breakdowns.items():
        yield from ((f"{name}: {value}", group) for value, group in groups.items())
