"""ROUGE (Lin 2004) in its two families: that of COCO's scorer, and that of rouge-score."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
from rapidfuzz.distance.LCSseq import similarity as lcs_length

from verbalize.metrics.metric import MeanMetric, ratio
from verbalize.metrics.ngrams import Ngrams
from verbalize.metrics.tokens import Tokenize, any_words, as_characters, ascii_words, stems
from verbalize.metrics.treebank import as_coco
from verbalize.records.examples import Example

_BETA = 1.2


@dataclass(frozen=True)
class CocoRougeL(MeanMetric):
    """Precision and recall each come from their own best reference."""

    label = "ROUGE-L (COCO, E2E)"

    def signature(self, examples: Sequence[Example]) -> str:
        return f"variant:coco|case:lower|tok:coco|beta:{_BETA}"

    def values(self, outputs: Sequence[str], examples: Sequence[Example]) -> list[float]:
        return [self._value(*pair) for pair in zip(*as_coco(outputs, examples), strict=True)]

    def _value(self, output: str, example: Example) -> float:
        texts = output, *example.references
        # Not at the no-break space within a token such as `1 1/2`.
        own, *references = as_characters(filter(None, text.split(" ")) for text in texts)
        common = [(lcs_length(own, each), max(len(each), 1)) for each in references]
        precision = max(shared for shared, _ in common) / max(len(own), 1)
        recall = max(shared / length for shared, length in common)
        return recall and 100 * (1 + _BETA**2) * precision * recall / (
            recall + _BETA**2 * precision
        )


@dataclass(frozen=True)
class _Rouge(MeanMetric):
    """The F1 of the best reference.

    rouge-score sees only a-z and 0-9, so it gives 0 to a perfect Russian text. Where most of the
    references' letters are not Latin, the words of all scripts count here.
    """

    stem: bool = True

    def signature(self, examples: Sequence[Example]) -> str:
        tokens = "a-z0-9" if _is_latin(examples) else "any-script"
        return f"variant:rouge-score|case:lower|tok:{tokens}|stem:{'porter' if self.stem else 'no'}"

    def _tokenizer(self, examples: Sequence[Example]) -> Tokenize:
        words = ascii_words if _is_latin(examples) else any_words
        return partial(stems, words=words) if self.stem else words


@dataclass(frozen=True)
class Rouge1(_Rouge):
    label = "ROUGE-1"
    order: ClassVar[int] = 1

    def values(self, outputs: Sequence[str], examples: Sequence[Example]) -> np.ndarray:
        ngrams = Ngrams(outputs, examples, self._tokenizer(examples))
        *_, (own, references, shared, partner, _) = ngrams.orders(self.order)
        matches = np.minimum(own.times[partner], references.times[shared])
        sizes = ngrams.per_output(own.text, own.times)[ngrams.owners]
        sizes = sizes + ngrams.per_reference(references.text, references.times)
        return ngrams.best(
            ratio(200 * ngrams.per_reference(references.text[shared], matches), sizes)
        )


@dataclass(frozen=True)
class Rouge2(Rouge1):
    label, order = "ROUGE-2", 2


@dataclass(frozen=True)
class RougeL(_Rouge):
    label = "ROUGE-L (rouge-score)"

    def values(self, outputs: Sequence[str], examples: Sequence[Example]) -> list[float]:
        tokenize = self._tokenizer(examples)

        def f1(output: str, reference: str) -> float:
            own, theirs = self._sentences(output), self._sentences(reference)
            spelled = as_characters(map(tokenize, own + theirs))
            hits = _summary_hits(spelled[: len(own)], spelled[len(own) :])
            return hits and 200 * hits / sum(map(len, spelled))

        return [
            max(f1(output, reference) for reference in example.references)
            for output, example in zip(outputs, examples, strict=True)
        ]

    def _sentences(self, text: str) -> list[str]:
        return [text]


@dataclass(frozen=True)
class RougeLsum(RougeL):
    label = "ROUGE-Lsum (rouge-score)"

    def signature(self, examples: Sequence[Example]) -> str:
        return f"{super().signature(examples)}|split:newline"

    def _sentences(self, text: str) -> list[str]:
        return text.split("\n")


def _summary_hits(own: list[str], references: list[str]) -> int:
    """The words of each reference sentence that some LCS holds, none more often than it occurs."""
    if len(own) == len(references) == 1:
        return lcs_length(own[0], references[0])
    found = Counter(
        reference[place]
        for reference in references
        for place in {place for sentence in own for place in _lcs_places(reference, sentence)}
    )
    return (found & Counter("".join(own))).total()


def _lcs_places(reference: str, own: str) -> list[int]:
    """Of the subsequence that rouge-score picks, since their union depends on the choice."""
    places, row, column = [], len(reference), len(own)
    left = lcs_length(reference, own)
    while left:
        if reference[row - 1] == own[column - 1]:
            row, column, left = row - 1, column - 1, left - 1
            places.append(row)
        elif lcs_length(reference[: row - 1], own[:column]) < left:
            column -= 1
        else:
            row -= 1
    return places


def _is_latin(examples: Sequence[Example]) -> bool:
    characters = Counter("".join(example.references[0] for example in examples))
    letters = {letter: count for letter, count in characters.items() if letter.isalpha()}
    latin = sum(count for letter, count in letters.items() if letter < "\u0250")
    return 2 * latin >= sum(letters.values())
