"""From an input and its prefix to what a search is asked, and from its tokens back to a text."""

from dataclasses import replace
from typing import NamedTuple

from verbalize.decoding.constraints import MAX_BEGUN_BYTES
from verbalize.decoding.outputs import Output
from verbalize.methods.alignment import aligned
from verbalize.methods.features import Features, Featurizer
from verbalize.methods.pairs import pair_of
from verbalize.methods.sources import Source
from verbalize.records.examples import Example
from verbalize.records.tables import HEADER_ROW, Cell, Table
from verbalize.text.vocabulary import END_ID


class Request(NamedTuple):
    features: Features
    """Its target is the prompt: the prefix's whole words."""
    begun: bytes
    """What the prefix has of the next word, which is at least the space before it."""


class Brief(NamedTuple):
    example: Example
    featurizer: Featurizer
    source: Source

    @classmethod
    def of(cls, example: Example, featurizer: Featurizer) -> "Brief":
        return cls(example, featurizer, featurizer.source(pair_of(example)))

    def request(self) -> Request:
        prefix, spellings = self.example.prefix, self.featurizer.vocabulary.spellings
        prompt, begun = [*self.featurizer.encode(prefix.rstrip())], b" " * prefix[-1:].isspace()
        while prompt and not begun.startswith(b" "):
            last = spellings[prompt[-1]]
            if not last or len(last + begun) > MAX_BEGUN_BYTES:
                break
            begun = spellings[prompt.pop()] + begun
        pair = pair_of(self.example, prefix)
        return Request(self.featurizer.marked(pair, self.source, [*prompt, END_ID]), begun)

    def output(self, request: Request, ids: list[int], score: float) -> Output:
        """The prefix stays as it was typed, whatever the model was given of it."""
        prefix, table, vocabulary = (
            self.example.prefix,
            self.example.table,
            self.featurizer.vocabulary,
        )
        rest = vocabulary.text_of(vocabulary.spelled(ids)[len(request.begun) :])
        text = prefix + rest if prefix else rest.removeprefix(" ")
        output = Output(text, END_ID not in ids, score, prefix=prefix)
        if not (table and self.featurizer.method.reads_tables):
            return output
        if self.featurizer.method.lower_case:
            text = _as_in_cells(table, text, len(prefix))
        cells = _drawn_on(table, text, len(prefix), set(self.source.cells))
        return replace(output, text=text, cells=cells, rows_left_out=self.source.rows_left_out)


def _drawn_on(table: Table, text: str, start: int, given: set[Cell]) -> tuple[Cell, ...]:
    """Of the cells that fit some words equally, those whose rows the text names most surely."""
    facts, named = aligned(table, text), dict[int, float]()
    for fact in facts:
        rows = {cell.row for cell in fact.cells if cell.row > HEADER_ROW}
        named |= {row: named.get(row, 0) + 1 / len(rows) for row in rows}
    cells: list[Cell] = []
    for fact in (fact for fact in facts if fact.span[1] > start):
        seen = [cell for cell in fact.cells if cell in given or cell.row == HEADER_ROW]
        most = max((named.get(cell.row, 0) for cell in seen), default=0)
        cells += [cell for cell in seen if named.get(cell.row, 0) == most]
    return tuple(dict.fromkeys(cells))


def _as_in_cells(table: Table, text: str, start: int) -> str:
    """Gives the words that a model copied in lower case the capitals that their cell has."""
    for fact in aligned(table, text):
        first, end = fact.span
        value = fact.cells[0].value
        found = value.lower().find(text[first:end].lower())
        if end > start and found >= 0 and fact.cells[0].row != HEADER_ROW:
            own = value[found : found + end - first][max(start - first, 0) :]
            if own.lower() == text[end - len(own) : end].lower():
                text = text[: end - len(own)] + own + text[end:]
    return text
