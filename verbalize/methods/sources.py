"""The ways to spell an input for the encoder: as facts, a document, or a table's cells."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import NamedTuple, Protocol

import numpy as np

from verbalize.errors import DataError
from verbalize.methods.alignment import aligned, named_rows
from verbalize.methods.pairs import Pair
from verbalize.records.examples import Fact
from verbalize.records.tables import Cell
from verbalize.text.sentences import fitted
from verbalize.text.vocabulary import MARKERS, SENTENCE_MASK, Vocabulary

GAP = Fact("", "", "")
"""A sentence that is taken out of a document."""
_MOST_MISFITS = 8  # One row that does not fit may be long. After several, the input is full.


Marks = Mapping[str, Sequence[int] | np.ndarray]
"""By feature, an entry for each token of the source (`encoder_…`) or the target (`decoder_…`)."""
NO_MARKS: Marks = {}


class Segment(NamedTuple):
    tokens: list[int]
    cell: Cell | None = None


class Source(NamedTuple):
    segments: list[Segment]
    rows_left_out: int = 0
    """Those of a table that are not given whole."""
    marks: Marks = NO_MARKS
    sentences_left_out: int | None = None
    """Those of a document that are not given whole."""

    @property
    def tokens(self) -> list[int]:
        return list(chain.from_iterable(segment.tokens for segment in self.segments))

    @property
    def cells(self) -> list[Cell]:
        return [segment.cell for segment in self.segments if segment.cell]


class Speller(Protocol):
    @property
    def vocabulary(self) -> Vocabulary: ...

    @property
    def max_input_tokens(self) -> int: ...

    @property
    def source_room(self) -> int: ...

    @property
    def language(self) -> str: ...

    def encode(self, text: str) -> list[int]: ...


def spell_facts(speller: Speller, pair: Pair) -> Source:
    """`<S> subject <P> attribute <O> value` for each fact."""
    if pair.table and not pair.facts:
        raise DataError(
            f"{pair.origin} is a whole table, but the model reads facts. Use one that was trained "
            "on tables, as with --gin_file twt.gin."
        )
    ids = [*speller.vocabulary.opening]
    for fact in pair.facts:
        if fact == GAP:
            ids.append(speller.vocabulary.id_of(SENTENCE_MASK))
        for marker, text in zip(MARKERS, fact, strict=True):
            if text and fact.attribute:  # A source text stands alone.
                ids.append(speller.vocabulary.id_of(marker))
            ids += speller.encode(text) if ids else speller.vocabulary.encode_first(text)
    if not (ids := [*ids, *speller.vocabulary.closing]):
        raise DataError(f"{pair.origin}: the model's vocabulary leaves nothing of the input.")
    return Source([Segment(ids)])


def spell_document(speller: Speller, pair: Pair) -> Source:
    """The whole sentences that fit, without the line breaks."""
    if not pair.facts or any(fact.attribute for fact in pair.facts):
        raise DataError(f"{pair.origin} has no document. Name its column with --input.")
    vocabulary, ids, left_out = speller.vocabulary, list[int](), 0
    for fact in pair.facts:
        room = speller.source_room - len(ids)
        tokens, cut = fitted(fact.value, speller.encode, room, speller.language)
        ids += [vocabulary.id_of(SENTENCE_MASK)] if fact == GAP else tokens
        left_out += cut
    whole = Segment([*vocabulary.opening, *ids, *vocabulary.closing])
    return Source([whole], sentences_left_out=left_out)


def facts_in(source: Iterable[int], vocabulary: Vocabulary) -> tuple[Fact, ...]:
    """Undoes `spell_facts`."""
    runs = groupby(source, vocabulary.id_of(SENTENCE_MASK).__eq__)
    found = ([GAP for _ in run] if is_gap else _facts_in(run, vocabulary) for is_gap, run in runs)
    return tuple(chain.from_iterable(found))


def _facts_in(source: Iterable[int], vocabulary: Vocabulary) -> tuple[Fact, ...]:
    """What stands before the first marker is a source text."""
    parts = {vocabulary.id_of(marker): part for part, marker in enumerate(MARKERS)}
    facts: list[list[list[int]]] = [[[], [], []]]
    part = len(MARKERS) - 1
    for token in source:
        if token not in parts:
            facts[-1][part].append(token)
            continue
        if parts[token] <= part:
            facts.append([[], [], []])
        part = parts[token]
    return tuple(filter(any, (Fact(*map(vocabulary.decode, fact)) for fact in facts)))


@dataclass(frozen=True)
class _Cells:
    """The titles, and then `header | value` for each cell of the rows that fit."""

    def __call__(self, speller: Speller, pair: Pair) -> Source:
        if not (table := pair.table):
            raise DataError(f"{pair.origin} has no table, but the model reads tables.")
        first, last = self._around(speller, "table")
        head = [Segment([*speller.vocabulary.opening])]
        head += [*(self._title(speller, cell) for cell in table.titles), first]
        tail = [last, Segment([*speller.vocabulary.closing])]
        room, given = speller.max_input_tokens - _length(head + tail), dict[int, list[Segment]]()
        left_out, misfits, named = len(table.rows), 0, named_rows(aligned(table, pair.prefix))
        for row in chain(named, (row for row in table.rows if row not in named)):
            segments = self._row(speller, table.rows[row], room)
            is_whole = len(segments) == len(table.rows[row]) + 2
            if is_whole or (segments[2:] and (row in named or not given)):
                given[row], room, left_out = segments, room - _length(segments), left_out - is_whole
            if (misfits := misfits + (not is_whole)) > _MOST_MISFITS:
                break
        body = chain.from_iterable(given[row] for row in sorted(given))
        return Source([*head, *body, *tail], left_out)

    def _row(self, speller: Speller, cells: list[Cell], room: int) -> list[Segment]:
        """With those of its cells that fit."""
        first, last = self._around(speller, "row")
        segments, room = [first], room - _length([first, last])
        for cell in cells:
            if len((segment := self._cell(speller, cell)).tokens) <= room:
                segments.append(segment)
                room -= len(segment.tokens)
        return [*segments, last]

    def _around(self, speller: Speller, element: str) -> tuple[Segment, Segment]:
        return Segment([]), Segment([])

    def _title(self, speller: Speller, cell: Cell) -> Segment:
        return Segment(speller.encode(cell.value), cell)

    def _cell(self, speller: Speller, cell: Cell) -> Segment:
        header = cell.header or cell.row_header
        label = speller.encode(f"{header} |") if header else []
        return Segment(label + speller.encode(cell.value), cell)


class _TaggedCells(_Cells):
    """The baselines' input, which is ToTTo's."""

    def _around(self, speller: Speller, element: str) -> tuple[Segment, Segment]:
        opening, closing = self._tagged(speller, element, [])
        return Segment([opening]), Segment([closing])

    def _title(self, speller: Speller, cell: Cell) -> Segment:
        return Segment(self._tagged(speller, "meta", speller.encode(cell.value)), cell)

    def _cell(self, speller: Speller, cell: Cell) -> Segment:
        ids = [*speller.encode(cell.value)]
        for element, header in ("col_header", cell.header), ("row_header", cell.row_header):
            ids += self._tagged(speller, element, speller.encode(header)) if header else []
        return Segment(self._tagged(speller, "cell", ids), cell)

    def _tagged(self, speller: Speller, element: str, ids: list[int]) -> list[int]:
        id_of = speller.vocabulary.id_of
        return [id_of(f"<{element}>"), *ids, id_of(f"</{element}>")]


def _length(segments: Iterable[Segment]) -> int:
    return sum(len(segment.tokens) for segment in segments)


spell_cells, spell_tagged_cells = _Cells(), _TaggedCells()
