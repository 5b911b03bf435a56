"""What a study is. A new one is an instance of these, named in `running.STUDIES`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from verbalize.records.examples import Example

Grouping = Callable[[Example], str]


@dataclass(frozen=True)
class Condition:
    run: str
    generation: Mapping[str, Any] = field(default_factory=dict)
    """Arguments of `Generator.generate`."""
    baseline: str | None = None
    """What it is tested against, besides the first condition."""


@dataclass(frozen=True)
class Section:
    """One table of scores, one of paired tests, and a plot."""

    metrics: tuple[str, ...]
    group_of: Grouping


@dataclass(frozen=True)
class Study:
    title: str
    data: Callable[[Path], str | Path]
    """Names a data set with training, dev and test splits, or builds one in the study's folder."""
    recipe: tuple[str, ...]
    """The gin files of the paper's scale."""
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
