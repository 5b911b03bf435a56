"""TWT's four techniques (Li et al. 2021). Each marks tokens with features that a network reads."""

from array import array
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from verbalize.errors import choose
from verbalize.methods.alignment import aligned
from verbalize.methods.pairs import Pair
from verbalize.methods.sources import Marks, Source
from verbalize.records.tables import HEADER_ROW, TITLE_ROW, Cell, Table

_CELL_TYPE, _MOST = 3, 2**16 - 1


class Spelled(NamedTuple):
    pair: Pair
    source: Source
    target_length: int
    encode: Callable[[str], list[int]]

    def tokens_before(self, place: int) -> int:
        return min(len(self.encode(self.pair.text[:place].rstrip())), self.target_length - 1)

    def by_cell(self, mark: Callable[[Cell], int]) -> Sequence[int]:
        marks = array("H")
        for tokens, cell in self.source.segments:
            marks.extend([min(mark(cell), _MOST) if cell else 0] * len(tokens))
        return marks

    def first_tokens(self, count: int) -> Sequence[int]:
        return array("H", [1] * count + [0] * (self.target_length - count))


class Technique(NamedTuple):
    features: tuple[str, ...]
    mark: Callable[[Spelled], Iterable[Sequence[int]]]

    def __call__(self, spelled: Spelled) -> Marks:
        return dict(zip(self.features, self.mark(spelled), strict=True))


def visible_in(table: Table, prefix: str, given: Sequence[Cell]) -> Callable[[Cell], bool]:
    """The titles, and the rows and columns that the prefix names. If it names no cell, all."""
    named = {cell for fact in aligned(table, prefix) for cell in fact.cells if cell.row > TITLE_ROW}
    if named.isdisjoint(given):
        return lambda cell: True
    rows, columns = {TITLE_ROW, *(c.row for c in named)}, {cell.column for cell in named}
    return lambda cell: cell.row in rows or cell.column in columns


def _places(spelled: Spelled) -> Iterable[Sequence[int]]:
    """Rows are numbered among those that are given, so that no number is new to the model."""
    rows = sorted({cell.row for cell in spelled.source.cells if cell.row > HEADER_ROW})
    numbers = {row: number for number, row in enumerate(rows, start=1)}
    yield spelled.by_cell(lambda cell: cell.column if cell.row == TITLE_ROW else _CELL_TYPE)
    yield spelled.by_cell(lambda cell: numbers.get(cell.row, 0))
    yield spelled.by_cell(lambda cell: 0 if cell.row == TITLE_ROW else cell.column)


def _visibility(spelled: Spelled) -> Iterable[Sequence[int]]:
    pair = spelled.pair
    is_visible = visible_in(pair.table or Table(()), pair.prefix, spelled.source.cells)
    yield spelled.by_cell(lambda cell: not is_visible(cell))
    yield spelled.first_tokens(spelled.tokens_before(len(pair.prefix)))


def _bidirectional_prefix(spelled: Spelled) -> Iterable[Sequence[int]]:
    known = spelled.tokens_before(len(spelled.pair.prefix))
    yield spelled.first_tokens(1 + known)  # The decoder's input begins with the start token.
    yield spelled.first_tokens(known)


def _copied(spelled: Spelled) -> Iterable[Sequence[int]]:
    pair, marks = spelled.pair, array("H", spelled.first_tokens(0))
    terms = [[fact.subject, fact.value] for fact in pair.facts]
    table = pair.table if pair.table and spelled.source.cells else Table.of_rows([[], *terms])
    for fact in aligned(table, pair.text):
        for token in range(*map(spelled.tokens_before, fact.span)):
            marks[token] = 1
    yield marks


# Two of them show the model its prefix, so they mark it as known, and it has no loss.
TECHNIQUES = {
    "table_embeddings": Technique(("encoder_types", "encoder_rows", "encoder_columns"), _places),
    "visibility": Technique(("encoder_hidden", "decoder_known"), _visibility),
    "bidirectional_prefix": Technique(
        ("decoder_causal_attention", "decoder_known"), _bidirectional_prefix
    ),
    "copy": Technique(("decoder_copied",), _copied),
}


def techniques_in(listed: str) -> tuple[str, ...]:
    """
    >>> techniques_in("copy, visibility"), techniques_in("none")
    (('visibility', 'copy'), ())
    """
    names = [name for name in listed.replace(",", " ").split() if name != "none"]
    for name in names:
        choose("technique", name, TECHNIQUES)
    return tuple(name for name in TECHNIQUES if name in names)
