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
            merits = {
                replace(draft, reranked_by=self._entailment.model): (
                    not draft.truncated,
                    next(shares) * informativeness(draft.text, premise_of(example)),
                )
                for draft in own
            }
            ranked.append(sorted(merits, key=merits.__getitem__, reverse=True))
        return ranked


def informativeness(text: str, premise: str) -> float:
    """It grows with the content words, ever more slowly. A text with all the premise's has none.

    >>> [informativeness(t, "A dog runs.") for t in ("It is there.", "A dog.", "The dog runs.")]
    [0.0, 0.5, 0.0]
    """
    own, given = (set(any_words(each)) - FUNCTION_WORDS for each in (text, premise))
    return 0.0 if own >= given else len(own) / (len(own) + 1)
