"""The two ways to give an encoder a text's paraphrases."""

from typing import Protocol

from verbalize.errors import DataError, ModelError
from verbalize.methods.lattice.graph import Graph
from verbalize.methods.lattice.paraphraser import Paraphraser
from verbalize.methods.lattice.words import words_in
from verbalize.methods.pairs import Pair
from verbalize.methods.sources import Segment, Source, Speller
from verbalize.records.examples import Example
from verbalize.text.vocabulary import MARKERS

LATTICE, MULTI_SOURCE = "lattice", "multi_source"
_SENTENCES = 4


class Paraphrasing(Speller, Protocol):
    @property
    def paraphraser(self) -> Paraphraser | None: ...


def source_text(given: Pair | Example) -> str:
    if not given.facts or any(fact.attribute for fact in given.facts):
        raise DataError(
            f"{given.origin} has no source text to paraphrase. Name its column with --input."
        )
    return " ".join(fact.value for fact in given.facts)


def graph_of(speller: Paraphrasing, pair: Pair) -> Graph:
    text = source_text(pair)
    return Graph.of(text, _paraphraser(speller), speller.encode, speller.max_input_tokens)


def spell_lattice(speller: Paraphrasing, pair: Pair) -> Source:
    graph = graph_of(speller, pair)
    return Source([Segment(graph.ids)], marks=graph.marks())


def spell_multi_source(speller: Paraphrasing, pair: Pair) -> Source:
    """The text, and after separators its best rewordings that fit, each with one substitution."""
    vocabulary, words = speller.vocabulary, words_in(text := source_text(pair))
    ids, given = [*vocabulary.opening, *speller.encode(text)], {text}
    room = speller.max_input_tokens - len(vocabulary.closing)
    for route in _paraphraser(speller).routes(words):
        if (reworded := route.within(words)) not in given:
            more = [vocabulary.id_of(MARKERS[0]), *speller.encode(reworded)]
            if len(given) > _SENTENCES or len(ids) + len(more) > room:
                break
            ids += more
            given.add(reworded)
    return Source([Segment([*ids, *vocabulary.closing])])


def _paraphraser(speller: Paraphrasing) -> Paraphraser:
    if not speller.paraphraser:
        raise ModelError(
            "The model has no dictionary of paraphrases. Copy its whole folder. For T5X, "
            "BASE_MODEL is a folder from: verbalize export MODEL --data DATA --gin_file lattice.gin"
        )
    return speller.paraphraser
