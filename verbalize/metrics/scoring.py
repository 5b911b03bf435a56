"""Scoring one system and comparing two, as users call them."""

import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, Generic, TypeVar

import msgspec

from verbalize.errors import SettingError, choose
from verbalize.metrics.groups import SUBSET, groups_by
from verbalize.metrics.outputs import Outputs, read_examples, texts_for
from verbalize.metrics.protocols import FAULT_RATES, PROTOCOLS
from verbalize.metrics.resampling import Interval, bootstrap, interval, p_value
from verbalize.metrics.scorer import Measurement, Scorer
from verbalize.records.columns import ANY_COLUMNS, Columns
from verbalize.records.examples import Example
from verbalize.records.reading import Data

log = logging.getLogger(__name__)

MAX_RESAMPLES = 1_000_000
G = TypeVar("G")


@dataclass(frozen=True)
class GroupScores:
    inputs: int
    scores: dict[str, float]
    intervals: dict[str, Interval]


@dataclass(frozen=True)
class Difference:
    a: float
    b: float
    difference: float
    """B minus A."""
    interval: Interval
    p_value: float


@dataclass(frozen=True)
class GroupDifferences:
    inputs: int
    differences: dict[str, Difference]


@dataclass(frozen=True)
class System:
    name: str
    texts: Sequence[str]
    measured: Measurement


@dataclass(frozen=True)
class Analysis(Generic[G]):
    """What scores and comparisons have in common."""

    signatures: dict[str, str]
    labels: dict[str, str]
    unavailable: dict[str, str]
    """Why each metric that was asked for and is not given could not be computed."""
    breakdowns: dict[str, dict[str, G]]
    systems: Sequence[System] = field(repr=False, compare=False)
    examples: Sequence[Example] = field(repr=False, compare=False)

    def as_json(self) -> dict[str, Any]:
        shown = {each.name: getattr(self, each.name) for each in fields(self) if each.repr}
        return msgspec.to_builtins(shown)


@dataclass(frozen=True)
class Scores(GroupScores, Analysis[GroupScores]):
    @property
    def subsets(self) -> dict[str, dict[str, float]]:
        """Such as WebNLG's seen and unseen inputs."""
        return {name: group.scores for name, group in self.breakdowns.get(SUBSET, {}).items()}

    def as_json(self) -> dict[str, Any]:
        return {"scores": self.scores, "subsets": self.subsets} | super().as_json()


@dataclass(frozen=True)
class Comparison(GroupDifferences, Analysis[GroupDifferences]):
    pass


def score(
    outputs: Outputs,
    data: Data,
    *,
    metrics: str | Iterable[str] | None = None,
    protocol: str = "default",
    options: Mapping[str, Any] | None = None,
    by: str | Iterable[str] = (),
    resamples: int = 0,
    seed: int = 0,
    columns: Columns = ANY_COLUMNS,
) -> Scores:
    """Scores one output per input, given as texts, as `Output`s or as a file.

    With `resamples`, each score has a 95% bootstrap interval.

    >>> data = [{"name": "Aromi", "text": "Aromi is a small cafe."}]
    >>> round(score(["Aromi is a small pub."], data).scores["bleu"], 1)
    53.7
    """
    _check_resampling(resamples, 0, seed)
    summary = partial(group_scores, resamples=resamples, seed=seed)
    examples = read_examples(data, columns)
    scorer = Scorer(metrics or _usual_metrics(protocol, examples), protocol, options)
    return Scores(**_analyse(scorer, {"output": outputs}, examples, by, summary))


def compare(
    a: Outputs,
    b: Outputs,
    data: Data,
    *,
    metrics: str | Iterable[str] | None = None,
    protocol: str = "default",
    options: Mapping[str, Any] | None = None,
    by: str | Iterable[str] = (),
    resamples: int = 1000,
    seed: int = 0,
    columns: Columns = ANY_COLUMNS,
) -> Comparison:
    """For each metric, B minus A with a paired bootstrap interval and a randomisation test."""
    _check_resampling(resamples, 1, seed)
    summary = partial(group_differences, resamples=resamples, seed=seed)
    examples = read_examples(data, columns)
    scorer = Scorer(metrics or _usual_metrics(protocol, examples), protocol, options)
    return Comparison(**_analyse(scorer, {"A": a, "B": b}, examples, by, summary))


def group_scores(measured: Measurement, resamples: int, seed: int = 0) -> GroupScores:
    intervals = {
        name: interval(bootstrap(measured.metrics[name], rows, resamples, seed))
        for name, rows in measured.rows.items()
        if resamples
    }
    return GroupScores(measured.inputs, measured.scores, intervals)


def group_differences(
    first: Measurement, second: Measurement, resamples: int, seed: int = 0
) -> GroupDifferences:
    differences = {}
    for name in filter(second.rows.__contains__, first.rows):
        metric, rows = first.metrics[name], (first.rows[name], second.rows[name])
        one, other = (metric.reduce(each.sum(0)) for each in rows)
        ones, others = (bootstrap(metric, each, resamples, seed) for each in rows)
        chance = p_value(metric, *rows, resamples, seed)
        differences[name] = Difference(one, other, other - one, interval(others - ones), chance)
    return GroupDifferences(first.inputs, differences)


def _analyse(
    scorer: Scorer,
    outputs: Mapping[str, Outputs],
    examples: Sequence[Example],
    by: str | Iterable[str],
    summary: Callable[..., object],
) -> dict[str, Any]:
    """The fields of an `Analysis`, and those of the summary of all inputs."""
    texts = {role: texts_for(examples, each) for role, each in outputs.items()}
    names = [SUBSET] * (len({example.tags.get(SUBSET) for example in examples}) > 1)
    asked = [by] if isinstance(by, str) else by
    names += (SUBSET if name.lower() == SUBSET else name for name in asked)
    groupings = {name: groups_by(name, examples) for name in names}
    measured = scorer.measure_all(list(texts.values()), examples)
    unavailable = {name: why for each in measured for name, why in each.unavailable.items()}
    signatures = {n: s for n, s in scorer.signatures(measured[0]).items() if n not in unavailable}
    sizes = [len(examples), *(len(p) for groups in groupings.values() for p in groups.values())]
    if "cider" in signatures and 1 in sizes:
        log.warning("CIDEr weighs n-grams by the other inputs, so one input alone scores 0.")
    return vars(summary(*measured)) | {
        "signatures": signatures,
        "labels": {name: scorer.metrics[name].label for name in signatures},
        "unavailable": unavailable,
        "breakdowns": {
            name: {
                value: summary(*(each.of(places) for each in measured))
                for value, places in groups.items()
            }
            for name, groups in groupings.items()
        },
        "systems": [
            System(_name_of(given) or role, texts[role], its)
            for (role, given), its in zip(outputs.items(), measured, strict=True)
        ],
        "examples": examples,
    }


def _usual_metrics(protocol: str, examples: Sequence[Example]) -> tuple[str, ...]:
    has_inputs = all(example.has_input for example in examples)
    return choose("protocol", protocol, PROTOCOLS).metrics + FAULT_RATES * has_inputs


def _name_of(outputs: Outputs) -> str | None:
    return os.fspath(outputs) if isinstance(outputs, str | os.PathLike) else None


def _check_resampling(resamples: int, least: int, seed: int) -> None:
    if not least <= resamples <= MAX_RESAMPLES:
        raise SettingError(f"Give {least} to {MAX_RESAMPLES} resamples, not {resamples}.")
    if seed < 0:
        raise SettingError(f"A seed is 0 or more, not {seed}.")
