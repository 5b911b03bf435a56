"""Chooses among an input's texts the one that follows from it and says the most."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from verbalize.checks.words import FUNCTION_WORDS
from verbalize.decoding.revising import Drafts
from verbalize.errors import DataError
from verbalize.metrics.learned.entailed import EntailmentProbability
from verbalize.metrics.metric import UnavailableError
from verbalize.metrics.premises import premise_of
from verbalize.metrics.tokens import any_words
from verbalize.records.examples import Example


class Reranker(Protocol):
    def check(self, examples: Sequence[Example]) -> None:
        """Raises what it can before the search begins."""

    def __call__(self, examples: Sequence[Example], drafts: Sequence[Drafts]) -> list[Drafts]:
        """The same texts, the best first."""


class Entailing:
    """The default judge is not that of the metric `entailed`, which can then score the result."""

    def __init__(self, judge: str | os.PathLike[str] = "google/flan-t5-small") -> None:
        self._entailment = EntailmentProbability(os.fspath(judge))

    def __repr__(self) -> str:
        return f"Entailing({self._entailment.model!r})"

    def check(self, examples: Sequence[Example]) -> None:
        try:
            list(map(premise_of, examples))
            self._entailment.check()
        except UnavailableError as error:
            raise DataError(f"Reranking is not possible. {error}") from None

    def __call__(self, examples: Sequence[Example], drafts: Sequence[Drafts]) -> list[Drafts]:
        pairs = [(d.text, each) for each, own in zip(examples, drafts, strict=True) for d in own]
        shares = iter(self._entailment.values(*zip(*pairs, strict=True)))
        ranked = []
        for example, own in zip(examples, drafts, strict=True):
            premise = premise_of(example)
            merits = [(d.truncated, -next(shares) * informativeness(d.text, premise)) for d in own]
            order = sorted(range(len(own)), key=merits.__getitem__)
            ranked.append([replace(own[n], reranked_by=self._entailment.model) for n in order])
        return ranked


def informativeness(text: str, premise: str) -> float:
    """It grows with the content words, and falls to 0 as a text keeps nearly all the premise's.

    >>> [informativeness(t, "A dog runs.") for t in ("It is there.", "A dog.", "The dog runs.")]
    [0.0, 0.46875, 0.0]
    """
    own, given = (set(any_words(each)) - FUNCTION_WORDS for each in (text, premise))
    kept = len(own & given) / len(given) if given else 0
    return len(own) / (len(own) + 1) * (1 - kept**4)
