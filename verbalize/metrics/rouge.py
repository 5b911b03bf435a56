"""ROUGE (Lin 2004) in its two families: that of COCO's scorer, and that of rouge-score."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from rapidfuzz.distance.LCSseq import similarity as lcs_length

from verbalize.metrics.metric import MeanMetric, ratio
from verbalize.metrics.ngrams import Ngrams
from verbalize.metrics.tokens import any_words, as_characters, ascii_words, stems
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

    rouge-score sees only a-z and 0-9, so it gives 0 to a perfect Russian text. For an input whose
    references are mostly not in Latin letters, the words of all scripts count here.
    """

    stem: bool = True

    def signature(self, examples: Sequence[Example]) -> str:
        tokens = "a-z0-9" if all(map(_is_latin, examples)) else "any-script"
        return f"variant:rouge-score|case:lower|tok:{tokens}|stem:{'porter' if self.stem else 'no'}"

    def _words(self, texts: Iterable[str], example: Example) -> list[list[str]]:
        words = ascii_words if _is_latin(example) else any_words
        return [stems(text, words) if self.stem else words(text) for text in texts]


@dataclass(frozen=True)
class Rouge1(_Rouge):
    label = "ROUGE-1"
    order: ClassVar[int] = 1

    def values(self, outputs: Sequence[str], examples: Sequence[Example]) -> np.ndarray:
        pairs = zip(outputs, examples, strict=True)
        texts = [self._words((output, *each.references), each) for output, each in pairs]
        ngrams = Ngrams([own for own, *_ in texts], [references for _, *references in texts])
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
        def f1(output: str, reference: str, example: Example) -> float:
            own, theirs = self._sentences(output), self._sentences(reference)
            spelled = as_characters(self._words(own + theirs, example))
            hits = _summary_hits(spelled[: len(own)], spelled[len(own) :])
            return hits and 200 * hits / sum(map(len, spelled))

        return [
            max(f1(output, reference, example) for reference in example.references)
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


def _is_latin(example: Example) -> bool:
    text = "".join(example.references)
    return text.isascii() or sum(1 if c < "\u0250" else -1 for c in text if c.isalpha()) >= 0
