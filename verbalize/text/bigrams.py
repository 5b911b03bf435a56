"""A bigram language model with back-off, from an ARPA file or estimated on sentences."""

import math
import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from verbalize.errors import DataError
from verbalize.records.files import stream_lines

START, _UNKNOWN = "<s>", "<unk>"
_ABSENT = -100.0  # What KenLM gives an unknown word if the file has no <unk>.
_DISCOUNT = 0.75

_FIELD = re.compile(r"[^ \t\r\n]+")  # A word of web text may hold any other space.


@dataclass(frozen=True, eq=False)
class Bigrams:
    """All numbers are logarithms to base 10, and all words are in lower case."""

    unigrams: dict[str, tuple[float, float]]
    """Each word's probability and back-off weight."""
    pairs: dict[str, dict[str, float]]
    """By the second word, and then by the first."""

    def log_probability(self, before: str, word: str) -> float:
        before, word = (each if each in self.unigrams else _UNKNOWN for each in (before, word))
        if (known := self.pairs.get(word, {}).get(before)) is not None:
            return known
        return self.unigrams[before][1] + self.unigrams[word][0]

    @classmethod
    def read(cls, path: Path, wanted: Container[str]) -> "Bigrams":
        """Keeps only the pairs that end in a `wanted` word, and stops before longer n-grams.

        Of the spellings that differ only in case, the likeliest stands for all.
        """
        model, order = cls({}, {}), 0
        for number, line in enumerate(stream_lines(path), start=1):
            fields = _FIELD.findall(line.lower())
            if line.startswith("\\") and fields != ["\\data\\"]:
                if (order := order + 1) > 2 or fields == ["\\end\\"]:
                    break
            elif order and fields:
                try:
                    model._add(order, fields, wanted)
                except (ValueError, IndexError):
                    raise DataError(
                        f"{path}, line {number}: a {order}-gram is a log10 probability, its words "
                        "and optionally a back-off weight."
                    ) from None
        else:
            raise DataError(
                f"{path} is no whole ARPA file, which has \\1-grams: and ends with \\end\\."
            )
        model.unigrams.setdefault(_UNKNOWN, (_ABSENT, 0.0))
        return model

    def _add(self, order: int, fields: list[str], wanted: Container[str]) -> None:
        word = fields[order]
        if order == 1:
            own = _finite(fields[0]), _finite(fields[2]) if fields[2:] else 0.0
            self.unigrams[word] = max(own, self.unigrams.get(word, own))
        elif word in wanted or word == _UNKNOWN:
            earlier, found = self.pairs.setdefault(word, {}), _finite(fields[0])
            earlier[fields[1]] = max(found, earlier.get(fields[1], found))

    @classmethod
    def estimated(cls, sentences: Iterable[Sequence[str]], wanted: Container[str]) -> "Bigrams":
        """By interpolated absolute discounting, over unigrams to whose counts one is added."""
        counts = Counter(pair for words in sentences for pair in pairwise([START, *words]))
        words, totals, kinds = Counter({_UNKNOWN: 0}), Counter[str](), Counter[str]()
        for (before, word), count in counts.items():
            words[word] += count
            totals[before] += count
            kinds[before] += 1
        mass = words.total() + len(words)
        alone = {word: (count + 1) / mass for word, count in words.items()}
        spared = {before: _DISCOUNT * kinds[before] / total for before, total in totals.items()}
        pairs: dict[str, dict[str, float]] = {}
        for (before, word), count in counts.items():
            if word in wanted:
                share = (count - _DISCOUNT) / totals[before] + spared[before] * alone[word]
                pairs.setdefault(word, {})[before] = _logarithm(share)
        unigrams = {w: (_logarithm(p), _logarithm(spared.get(w, 1))) for w, p in alone.items()}
        return cls(unigrams | {START: (_ABSENT, _logarithm(spared.get(START, 1)))}, pairs)


def _finite(text: str) -> float:
    return min(-_ABSENT, max(_ABSENT, float(text)))


def _logarithm(probability: float) -> float:
    """Rounded, so that every machine stores the same."""
    return round(math.log10(probability), 6)
