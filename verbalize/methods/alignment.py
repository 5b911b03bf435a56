"""Finds the spans of a text that a table holds too. It serves cuts, masks, copying and scores."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from verbalize.checks.quantities import WORD_VALUES, Span
from verbalize.checks.words import FUNCTION_WORDS, fold
from verbalize.records.tables import HEADER_ROW, Cell, Table

_TERM = re.compile(
    r"(?P<digits>[0-9]+(?:[.,][0-9]+)*)(?:(?:st|nd|rd|th)\b)?|(?:[^\W\d_][\u0300-\u036f]*)+", re.I
)
_NO_NUMBERS = "no", "one", "single", "once", "twice"


class Term(NamedTuple):
    """A word or a number. `Third`, `3rd` and `3` have the same key."""

    span: Span
    key: str

    @property
    def is_number(self) -> bool:
        return self.key[:1].isdigit()


class Aligned(NamedTuple):
    span: Span
    keys: tuple[str, ...]
    cells: tuple[Cell, ...]
    """All that fit equally well."""


def terms_in(text: str) -> list[Term]:
    return [Term(match.span(), _key(match["digits"] or match[0])) for match in _TERM.finditer(text)]


def aligned(table: Table, text: str) -> list[Aligned]:
    """The longest runs of words that some cell holds, each with the cells nearest in length.

    >>> table = Table.of_rows([["name", "year"], ["Bo Chen", "1878"], ["Cy Diaz", "1882"]])
    >>> [(each.keys, each.cells[0].row) for each in aligned(table, "In 1882 Chen left.")]
    [(('1882',), 2), (('chen',), 1)]
    """
    return list(_index(table).aligned(terms_in(text)))


def named_rows(facts: Iterable[Aligned]) -> dict[int, float]:
    """How surely each row is meant, the surest first. A fact's vote is shared among its rows."""
    votes = defaultdict[int, float](float)
    for fact in facts:
        rows = sorted({cell.row for cell in fact.cells if cell.row > HEADER_ROW})
        for row in rows:
            votes[row] += 1 / len(rows)
    return dict(sorted(votes.items(), key=lambda vote: -vote[1]))


def settled(table: Table, prefix: str) -> str:
    """Without a last word that may go on, unless the table leaves no doubt about it.

    >>> table = Table.of_rows([["rank", "name", "year"], ["1", "Okafor", "1886"]])
    >>> settled(table, "It was in 1"), settled(table, "Then Okaf")
    ('It was in ', 'Then okafor')
    """
    *_, last = Term((0, -1), ""), *terms_in(prefix)
    if last.span[1] < len(prefix):
        return prefix
    keys = _index(table).sorted_keys
    place = bisect_left(keys, last.key)
    begun = [key for key in keys[place : place + 2] if key.startswith(last.key)]
    if begun == [last.key]:
        return prefix
    return prefix[: last.span[0]] + (begun[0] if len(begun) == 1 and last.key[3:] else "")


class _Index:
    def __init__(self, table: Table) -> None:
        self._cells = table.titles + table.cells
        self._holders: dict[str, set[int]] = defaultdict(set)
        keys = [_keys(cell.value) for cell in self._cells]
        self._lengths = list(map(len, keys))
        for place, own in enumerate(keys):
            for key in own:
                self._holders[key].add(place)

    @cached_property
    def sorted_keys(self) -> list[str]:
        return sorted(self._holders)

    def aligned(self, terms: list[Term]) -> Iterator[Aligned]:
        start = 0
        while start < len(terms):
            end, holders = start + 1, self._holders.get(terms[start].key, set())
            while end < len(terms) and (
                fewer := holders & self._holders.get(terms[end].key, set())
            ):
                end, holders = end + 1, fewer
                if end - start >= max(map(self._lengths.__getitem__, holders)):
                    break
            if holders and (found := self._fact(terms[start:end], holders)):
                yield found
                start = end
            else:
                start += 1

    def _fact(self, terms: list[Term], holders: set[int]) -> Aligned | None:
        nearest = min(abs(self._lengths[place] - len(terms)) for place in holders)
        if nearest and terms[0].key in FUNCTION_WORDS:
            return None  # The run is tried again without it.
        if nearest and terms[-1].key in FUNCTION_WORDS:
            rest = terms[:-1]
            return self._fact(rest, set.intersection(*(self._holders[term.key] for term in rest)))
        keys = tuple(term.key for term in terms)
        content = "".join(key for key in keys if key not in FUNCTION_WORDS)
        if len(content) < (2 if nearest else 1):  # A lone digit is part of too many cells.
            return None
        places = sorted(p for p in holders if abs(self._lengths[p] - len(terms)) == nearest)
        cells = tuple(self._cells[place] for place in places)
        exact = tuple(cell for cell in cells if _keys(cell.value) == keys)  # 2 - 1 is not 1 - 2.
        return Aligned((terms[0].span[0], terms[-1].span[1]), keys, exact or cells)


_index = lru_cache(maxsize=16)(_Index)


@lru_cache(maxsize=2**16)
def _keys(value: str) -> tuple[str, ...]:
    return tuple(term.key for term in terms_in(value))


def _key(word: str) -> str:
    if word[0] in "0123456789":
        return re.sub(r",(?=[0-9]{3}\b)|\.0+$", "", word)
    folded = fold(word) or word
    return folded if folded in _NO_NUMBERS else str(WORD_VALUES.get(folded, folded))
