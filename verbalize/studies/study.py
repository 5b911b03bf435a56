"""What a study is. A new one is an instance of these, named in `running.STUDIES`."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from verbalize.errors import choose
from verbalize.records.examples import Example
from verbalize.reports.findings import Draft
from verbalize.training.recipe import Recipe

Grouping = Callable[[Example], str]


class Material(NamedTuple):
    data: str | os.PathLike[str]
    test: Sequence[Example]
    folder: Path
    models: Mapping[str, Path]
    """Each run's folder, from the first seed."""
    recipe: Recipe
    """The last run's."""


@dataclass(frozen=True)
class Condition:
    run: str | Callable[[Material], list[str]]
    """The model that writes its texts, or a rule that needs none."""
    generation: Mapping[str, Any] = field(default_factory=dict)
    """Arguments of `Generator.generate`."""
    baseline: str | None = None
    """What it is tested against, besides the first condition."""


@dataclass(frozen=True)
class FineTuning:
    """A further training on a few examples. The budget does not apply to it."""

    run: str | None
    """That which it starts from, or else the base model."""
    examples: int
    recipe: str
    settings: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Section:
    """One table of scores, one of paired tests, and a plot."""

    metrics: tuple[str, ...]
    group_of: Grouping = lambda example: "all"
    without: tuple[str, ...] = ()
    """The conditions for which its metrics mean nothing."""


@dataclass(frozen=True)
class Study:
    title: str
    data: Callable[[Path], str | Path]
    """Names a data set with training, dev and test splits, or builds one in the study's folder."""
    recipe: tuple[str, ...]
    """The gin files of the paper's scale. `{run}` in a name stands for the run's."""
    budget_recipe: tuple[str, ...]
    """Those for a limit of minutes or steps."""
    runs: Mapping[str, Mapping[str, Any]]
    """For each model to train, its own settings."""
    conditions: Mapping[str, Condition]
    """The others are tested against the first."""
    protocol: str
    sections: Mapping[str, Section]
    published: Callable[[str, str, str, str], float | None] = lambda *place: None
    """The paper's figure for a base model, a condition, a group and a metric."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Those of its metrics."""
    notes: tuple[str, ...] = ()
    append: Callable[[Draft, Material, Mapping[str, Sequence[str]]], None] = lambda *given: None
    """Adds to the report, given each condition's texts from the first seed."""
    fine_tunings: Mapping[str, FineTuning] = field(default_factory=dict)

    def only(self, names: Sequence[str]) -> "Study":
        """With just those runs, and what needs no others."""
        runs = {name: choose("run", name, self.runs) for name in names}
        later = {name: own for name, own in self.fine_tunings.items() if own.run in (None, *runs)}
        kept = {
            name: own
            for name, own in self.conditions.items()
            if callable(own.run) or own.run in (*runs, *later)
        }
        conditions = {
            name: own if own.baseline in kept else replace(own, baseline=None)
            for name, own in kept.items()
        }
        return replace(self, runs=runs, conditions=conditions, fine_tunings=later)
