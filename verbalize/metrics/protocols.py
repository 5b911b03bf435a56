"""Named ways of preparing texts and references, each of which gives its own figures."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from verbalize.metrics.metric import Metric
from verbalize.metrics.overlap import bleu, chrf
from verbalize.records.examples import Example


@dataclass(frozen=True)
class ScoringProtocol:
    metrics: Mapping[str, Callable[[], Metric]]
    normalize: Callable[[str], str] = str
    max_references: int | None = None

    def prepare(self, example: Example) -> Example:
        references = example.references[: self.max_references]
        return replace(example, references=tuple(map(self.normalize, references)))


def lower_and_split(text: str) -> str:
    """
    >>> lower_and_split("Tromsø's 2,776 m.")
    "tromsø ' s 2 , 776 m ."
    """
    return " ".join(re.findall(r"\w+|[^\w\s]", text.lower()))


_METRICS: dict[str, Callable[[], Metric]] = {"bleu": bleu, "chrf": chrf}

PROTOCOLS = {
    "default": ScoringProtocol(_METRICS),
    "lower-split": ScoringProtocol(_METRICS | {"bleu": partial(bleu, "none")}, lower_and_split, 3),
}
