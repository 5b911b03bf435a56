"""Scores a system's outputs against a data set's references."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from verbalize.errors import DataError, choose
from verbalize.metrics.outputs import read_outputs
from verbalize.metrics.protocols import PROTOCOLS
from verbalize.records.columns import ANY_COLUMNS, Columns
from verbalize.records.examples import Example
from verbalize.records.reading import Data, read


class HasText(Protocol):
    @property
    def text(self) -> str: ...


@dataclass(frozen=True)
class Scores:
    scores: dict[str, float]
    signatures: dict[str, str]
    subsets: dict[str, dict[str, float]]
    """The scores of the seen and the unseen inputs, where the data has both."""


def score(
    outputs: str | os.PathLike[str] | Iterable[str | HasText | Mapping[str, object]],
    data: Data,
    *,
    metrics: Sequence[str] = ("bleu", "chrf"),
    protocol: str = "default",
    columns: Columns = ANY_COLUMNS,
) -> Scores:
    """Scores one output per input, given as texts, as `Output`s or as a file.

    >>> data = [{"name": "Aromi", "text": "Aromi is a small cafe."}]
    >>> round(score(["Aromi is a small pub."], data).scores["bleu"], 1)
    53.7
    """
    rules = choose("protocol", protocol, PROTOCOLS)
    metrics = [name.strip() for name in metrics.split(",")] if isinstance(metrics, str) else metrics
    chosen = {name: choose("metric", name, rules.metrics)() for name in metrics}
    if isinstance(outputs, str | os.PathLike):
        outputs = read_outputs(Path(outputs))
    texts = [rules.normalize(_text_of(each)) for each in outputs]
    dataset = read(data, columns)
    dataset.require_references()
    _check_count(texts, dataset.examples)
    examples = [rules.prepare(example) for example in dataset.examples]
    rows = {name: metric.statistics(texts, examples) for name, metric in chosen.items()}

    def scores_of(selected: np.ndarray | slice) -> dict[str, float]:
        return {name: metric.reduce(rows[name][selected]) for name, metric in chosen.items()}

    labels = np.array([example.tags.get("subset", "") for example in examples])
    subsets = np.unique(labels).tolist()
    return Scores(
        scores_of(slice(None)),
        {name: f"protocol:{protocol}|{metric.signature}" for name, metric in chosen.items()},
        {name: scores_of(labels == name) for name in subsets if len(subsets) > 1},
    )


def _text_of(output: object) -> str:
    text = output.get("text") if isinstance(output, Mapping) else getattr(output, "text", output)
    if not isinstance(text, str):
        raise DataError(f"An output is a text, or has one under 'text'. {output!r:.60} is neither.")
    return text


def _check_count(texts: Sequence[str], examples: Sequence[Example]) -> None:
    if len(texts) == len(examples):
        return
    if len(texts) == sum(len(example.references) for example in examples):
        advice = (
            "That is one per reference. Rows with the same facts are one input with one output."
        )
    elif len(texts) > len(examples) and not all(texts):
        advice = "An empty line counts as an output."
    else:
        advice = "Give one output per input, in order, from the same release and split."
    raise DataError(f"There are {len(texts)} outputs for {len(examples)} inputs. {advice}")
