"""Where a sentence is cut into what a writer has typed and the rest (Li et al. 2021)."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from verbalize.checks.quantities import ORDINALS
from verbalize.methods.alignment import Term, aligned, terms_in
from verbalize.methods.pairs import Pair, Variation
from verbalize.records.examples import Example, table_example
from verbalize.records.tables import Table

_ORDINAL = re.compile(rf"[0-9]+(st|nd|rd|th)|{'|'.join(ORDINALS)}", re.IGNORECASE)
_RANDOM_CUTS = 2


def word_starts(sentence: str) -> list[int]:
    """A cut is a number of words, and a word is what stands between spaces."""
    return [word.start() for word in re.finditer(r"\S+", sentence)]


def word_at(sentence: str, place: int) -> int:
    return bisect_right(word_starts(sentence), place) - 1


def inferred_numbers(example: Example, sentence: str) -> list[Term]:
    """Those that the input lacks: the highlighted cells if it has any, or else the table."""
    given = {t.key for fact in example.facts or example.background for t in terms_in(fact.value)}
    return [term for term in terms_in(sentence) if term.is_number and term.key not in given]


def rule_cuts(example: Example, table: Table, sentence: str) -> list[int]:
    """Before each fact but the first, and each inferred number after it; after an ordinal."""
    facts = aligned(table, sentence)
    if len(facts) < 2:
        return []
    cuts = {word_at(sentence, fact.span[0]) for fact in facts[1:]}
    for number in inferred_numbers(example, sentence):
        if number.span[0] < facts[0].span[1]:
            continue
        if not _ORDINAL.fullmatch(sentence, *number.span):
            cuts.add(word_at(sentence, number.span[0]))
        elif re.match(r"\s+\w", sentence[number.span[1] :]):
            cuts.add(word_at(sentence, number.span[0]) + 1)
    return sorted(cut for cut in cuts if cut > word_at(sentence, facts[0].span[1] - 1))


def random_cuts(sentence: str, rng: np.random.Generator) -> list[int]:
    words = len(word_starts(sentence))
    return sorted((1 + rng.choice(words - 2, _RANDOM_CUTS, False)).tolist()) if words > 3 else []


def prefix_of(sentence: str, cut: int) -> str:
    return sentence[: word_starts(sentence)[cut]]


def for_evaluation(examples: Iterable[Example]) -> Iterator[Example]:
    """Cuts by rule the sentences that have no prefix yet. One without a cut is written whole."""
    for each in examples:
        if each.prefix or not each.table:
            yield each
            continue
        for sentence in each.references:
            whole = table_example(each.table, [sentence], each.origin, tags=each.tags)
            for cut in rule_cuts(each, each.table, sentence) or [0]:
                yield replace(whole, prefix=prefix_of(sentence, cut))


def _cut(pair: Pair, rng: np.random.Generator) -> Pair:
    """Before any word. The paper's cuts leave one before, so its models never begin a sentence."""
    cut = int(rng.integers(len(word_starts(pair.text))))
    return pair._replace(prefix=prefix_of(pair.text, cut))


CUTS: dict[str, Variation] = {
    "each_epoch": lambda pair, chance: _cut(pair, chance.each_epoch("cut")),
    "given": lambda pair, chance: pair if pair.prefix else _cut(pair, chance.once("cut")),
}
