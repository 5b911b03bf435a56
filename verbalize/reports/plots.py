"""Plots as SVG. Their labels stay text, so the browser's fonts show any script."""

import io
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "verbalize",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
}
_PANELS_ACROSS, _LONGEST_LABEL = 3, 28


class Estimate(NamedTuple):
    value: float
    interval: tuple[float, float] | None


def estimates(panels: Mapping[str, Mapping[str, Estimate]], *, zero_line: bool = False) -> str:
    """A panel for each title, with a point and its interval for each named group."""
    with matplotlib.rc_context(_STYLE):
        groups = list(next(iter(panels.values())))
        figure, axes = _grid(len(panels), 0.8 + 0.22 * len(groups), sharey=True)
        for panel, (title, points) in zip(axes, panels.items(), strict=True):
            for place, point in enumerate(points.values()):
                if point.interval:
                    panel.hlines(place, *point.interval, color="C0", alpha=0.5, linewidth=3)
                panel.plot(point.value, place, "o", color="C0", markersize=5)
            if zero_line:
                panel.axvline(0, color="grey", linewidth=1)
            panel.set(title=title, ylim=(len(groups) - 0.5, -0.5))
            panel.set_yticks(range(len(groups)), [_shortened(name) for name in groups])
            panel.locator_params(axis="x", nbins=5)
            panel.grid(axis="x", alpha=0.3)
        return _svg(figure)


def histogram(values: Sequence[float], label: str) -> str:
    with matplotlib.rc_context(_STYLE):
        figure, (panel,) = _grid(1, 2.2)
        panel.hist(values, bins=40, color="C0")
        panel.set(xlabel=label, ylabel="inputs")
        return _svg(figure)


def profiles(lines: Mapping[str, Sequence[float]], kinds: Sequence[str], **axes: Any) -> str:
    """A line over the kinds for each name. The others are compared with the first."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(max(7, 3.5 + len(kinds)), 3), layout="constrained")
        panel = figure.subplots()
        for place, (name, values) in enumerate(lines.items()):
            style: Any = {} if place else {"color": "black", "linewidth": 3}
            panel.plot(values, marker="o", label=name, **style)
        panel.set(**axes or {"ylim": (-0.02, 1.02), "ylabel": "normalised mean"})
        panel.set_xticks(range(len(kinds)), [_shortened(kind) for kind in kinds])
        figure.legend(loc="outside right upper", frameon=False)
        return _svg(figure)


def distributions(panels: Mapping[str, Mapping[str, Sequence[int]]]) -> str:
    """A panel for each title, with a bar for each group that is divided by score, from 1 up."""
    with matplotlib.rc_context(_STYLE):
        groups = list(next(iter(panels.values())))
        figure, axes = _grid(len(panels), 1.3 + 0.28 * len(groups), sharey=True)
        for panel, (title, counts) in zip(axes, panels.items(), strict=True):
            table = np.array(list(counts.values()))
            shares = 100 * table / table.sum(axis=1, keepdims=True).clip(min=1)
            colours = matplotlib.colormaps["viridis"](np.linspace(0.1, 0.9, table.shape[1]))
            for score, colour in enumerate(colours):
                left, label = shares[:, :score].sum(axis=1), str(score + 1)
                panel.barh(
                    range(len(groups)), shares[:, score], left=left, color=colour, label=label
                )
            panel.set(
                title=f"{_shortened(title)}, %", xlim=(0, 100), ylim=(len(groups) - 0.5, -0.5)
            )
            panel.set_yticks(range(len(groups)), [_shortened(name) for name in groups])
            below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.18), "handlelength": 1}
            panel.legend(ncols=len(colours), frameon=False, columnspacing=1, **below)
        return _svg(figure)


def _grid(count: int, height: float, **options: Any) -> tuple[Figure, list[Any]]:
    across, down = min(count, _PANELS_ACROSS), math.ceil(count / _PANELS_ACROSS)
    figure = Figure(figsize=(2.5 + 3 * across, height * down), layout="constrained")
    axes = list(figure.subplots(down, across, squeeze=False, **options).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def _shortened(label: str) -> str:
    label = "".join(filter(str.isprintable, label))
    return label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…"


def _svg(figure: Figure) -> str:
    written = io.StringIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(written, format="svg", metadata={"Date": None, "Creator": None})
    return written.getvalue()
