"""Replaces names and numbers in both the facts and the text, so that a model learns to copy."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from verbalize.methods.pairs import Chance, Pair
from verbalize.records.examples import Fact
from verbalize.text.vocabulary import Vocabulary

_TOKEN = re.compile(r"[^\W\d_]+|[0-9]+")
_ORDINAL = re.compile(r"([0-9]+)(?:st|nd|rd|th|s)\b")
STEM_LETTERS = 4
_VOWELS = "AEIOU"
# Characters that T5 spells in bytes. Few training sets have enough of them to teach copying.
_RARE_RANGES = ((0xE0, 0x17F),) * 5 + ((0x3B1, 0x44F), (0x2010, 0x2213), (0x4E00, 0x9FFF))
_RARE_SHARE = 0.15


@dataclass(frozen=True)
class Substitution:
    """Varies `share` of the pairs, anew in each epoch.

    Only what the text copies verbatim is replaced. A name that the text also inflects (`Italy`,
    `Italian`) stays, and so do the first digit and the rank of a number, on which words such as
    `won` or `cheap` may depend.
    """

    share: float
    beginnings: Sequence[str]
    endings: Sequence[str]

    @classmethod
    def from_vocabulary(cls, vocabulary: Vocabulary, share: float) -> "Substitution":
        beginnings = [piece[1:] for piece in vocabulary.pieces_like(r" [A-Z][a-z]{1,9}")]
        return cls(share, beginnings, vocabulary.pieces_like(r"[a-z]{1,4}"))

    def __call__(self, pair: Pair, chance: Chance) -> Pair:
        rng = chance.each_epoch("substitution")
        if rng.random() >= self.share:
            return pair
        terms = [term for fact in pair.facts for term in (fact.subject, fact.value) if term]
        taken = set(tokens_in([*terms, pair.text]))
        names, numbers = _copied(terms, [fact.attribute for fact in pair.facts], pair.text)
        new = {name: self._name(name, rng) for name in names if self.beginnings and self.endings}
        new |= _numbers(numbers, taken, rng)
        new = {old: token for old, token in new.items() if token not in taken}
        if len(set(new.values())) < len(new):
            return pair
        swap = partial(swapped, new=new)
        facts = tuple(Fact(swap(s), attribute, swap(value)) for s, attribute, value in pair.facts)
        return pair._replace(facts=facts, text=swap(pair.text))

    def _name(self, old: str, rng: np.random.Generator) -> str:
        for _ in range(32):  # The article before it, `a` or `an`, must stay right.
            name = self.beginnings[int(rng.integers(len(self.beginnings)))]
            if (name[0] in _VOWELS) == (old[0] in _VOWELS):
                break
        parts = [self.endings[i] for i in rng.integers(len(self.endings), size=rng.integers(3))]
        if rng.random() < _RARE_SHARE:
            rare = chr(rng.integers(*_RARE_RANGES[rng.integers(len(_RARE_RANGES))]))
            parts.insert(rng.integers(len(parts) + 1), rare.strip())
        return name + "".join(parts)


def tokens_in(texts: Iterable[str]) -> list[str]:
    return _TOKEN.findall(" ".join(texts))


def swapped(text: str, new: Mapping[str, str]) -> str:
    return _TOKEN.sub(lambda token: new.get(token[0], token[0]), text)


def _copied(terms: list[str], attributes: list[str], text: str) -> tuple[list[str], list[str]]:
    """The names and numbers of `terms` that can be replaced without making `text` wrong."""
    rest, verbatim = text, []
    for term in sorted(dict.fromkeys(terms), key=len, reverse=True):
        if term in rest:
            rest, count = re.subn(rf"(?<!\w){re.escape(term)}(?!\w)", " ", rest)
            verbatim += [term] * bool(count)
    reworded = set(tokens_in(term for term in terms if term not in verbatim))
    written = set(tokens_in([text]))
    elsewhere = {token[:STEM_LETTERS].lower() for token in tokens_in([rest, *attributes])}
    free = [t for t in tokens_in(verbatim) if t[:STEM_LETTERS].lower() not in elsewhere]
    names = [token for token in free if len(token) > 2 and token.istitle()]
    # A long number is the same number wherever it stands; a short one may be a month or a count.
    short = [t for t in free if len(t) == 2 and t not in reworded]
    long = [t for t in tokens_in(terms) if len(t) > 2 and t in written]
    numbers = {token for token in short + long if token.isascii() and token.isdigit()}
    # A number that the facts do not account for may be a sum, a margin or part of `1,200`.
    if _numerals([text]) - _numerals(terms):
        numbers = set()
    return list(dict.fromkeys(names)), sorted(numbers - set(_ORDINAL.findall(text)))


def _numerals(texts: Iterable[str]) -> Counter[str]:
    return Counter(token.lstrip("0") for token in tokens_in(texts) if token.isdigit())


def _numbers(old: list[str], taken: set[str], rng: np.random.Generator) -> dict[str, str]:
    new = {n: n[0] + "".join(map(str, rng.integers(10, size=len(n) - 1))) for n in old}
    new = {number: token for number, token in new.items() if token not in taken}
    ranked = sorted((token for token in taken if token.isascii() and token.isdigit()), key=_size)
    replaced = [new.get(number, number) for number in ranked]
    return new if replaced == sorted(replaced, key=_size) else {}


def _size(digits: str) -> tuple[int, str]:
    return len(digits), digits
