"""From an input and its prefix to what a search is asked, and from its tokens back to a text."""

from dataclasses import replace
from typing import NamedTuple

from verbalize.checks.words import fold
from verbalize.decoding.outputs import Output
from verbalize.methods.alignment import aligned, named_rows, settled, terms_in
from verbalize.methods.features import Features, Featurizer
from verbalize.methods.pairs import Pair, pair_of
from verbalize.methods.sources import Source
from verbalize.records.examples import Example
from verbalize.records.tables import HEADER_ROW, Cell, Table
from verbalize.text.vocabulary import END_ID


class Request(NamedTuple):
    features: Features
    """Its target is the prompt: the prefix's whole words."""
    begun: tuple[bytes, ...]
    """The pieces of what the prefix has of the next word, which is at least the space before it."""


class Brief(NamedTuple):
    example: Example
    featurizer: Featurizer
    pair: Pair
    source: Source

    @classmethod
    def of(cls, example: Example, featurizer: Featurizer) -> "Brief":
        prefix = settled(example.table, example.prefix) if example.table else example.prefix
        pair = pair_of(example, prefix)._replace(prefix=prefix)
        return cls(example, featurizer, pair, featurizer.source(pair))

    def request(self) -> Request:
        prefix = self.example.prefix
        prompt, begun = self.featurizer.vocabulary.unfinished(
            self.featurizer.encode(prefix.rstrip()), after_space=prefix[-1:].isspace()
        )
        return Request(
            self.featurizer.marked(self.pair, self.source, [*prompt, END_ID]), tuple(begun)
        )

    def output(self, request: Request, ids: list[int], score: float) -> Output:
        """The prefix stays as it was typed, whatever the model was given of it."""
        prefix, table, vocabulary = (
            self.example.prefix,
            self.example.table,
            self.featurizer.vocabulary,
        )
        rest = vocabulary.text_of(vocabulary.spelled(ids)[sum(map(len, request.begun)) :])
        text = prefix + rest if prefix else rest.removeprefix(" ")
        output = Output(text, END_ID not in ids, score, prefix=prefix)
        output = replace(output, sentences_left_out=self.source.sentences_left_out)
        if not (table and self.featurizer.method.reads_tables):
            return output
        if self.featurizer.method.lower_case:
            text = _as_in_cells(table, text, len(prefix))
        cells = _drawn_on(table, text, len(prefix), set(self.source.cells))
        return replace(output, text=text, cells=cells, rows_left_out=self.source.rows_left_out)


def _drawn_on(table: Table, text: str, start: int, given: set[Cell]) -> tuple[Cell, ...]:
    """Of the cells that fit some words equally, those whose rows the text names most surely."""
    named = named_rows(facts := aligned(table, text))
    cells: list[Cell] = []
    for fact in (fact for fact in facts if fact.span[1] > start):
        seen = [cell for cell in fact.cells if cell in given or cell.row == HEADER_ROW]
        most = max((named.get(cell.row, 0) for cell in seen), default=0)
        cells += [cell for cell in seen if named.get(cell.row, 0) == most]
    return tuple(dict.fromkeys(cells))


def _as_in_cells(table: Table, text: str, start: int) -> str:
    """Gives the words that were copied in lower case their cell's capitals, accents and spacing."""
    for fact in reversed(aligned(table, text)):
        (first, end), cell = fact.span, fact.cells[0]
        terms, count = terms_in(cell.value), len(fact.keys)
        runs = (terms[n : n + count] for n in range(len(terms)))
        run = next((run for run in runs if tuple(term.key for term in run) == fact.keys), None)
        if run and end > start and cell.row != HEADER_ROW:
            own, typed = cell.value[run[0].span[0] : run[-1].span[1]], max(start - first, 0)
            is_same = fold(own) == fold(text[first:end])  # Not so for `third` and `3`.
            if is_same and (not typed or len(own) == end - first):
                text = text[: first + typed] + own[typed:] + text[end:]
    return text
