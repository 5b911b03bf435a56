"""N-Triples, Turtle, N-Quads and TriG. An input is a named graph, or else a subject."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pyoxigraph import BlankNode, DefaultGraph, Literal, NamedNode, Quad, RdfFormat, Triple, parse

from verbalize.errors import DataError
from verbalize.records.files import format_of, read_text
from verbalize.records.rows import MAX_NESTING, TRIPLES_COLUMN, USUAL_TARGETS, Record, column_key

FORMATS = {
    ".nt": RdfFormat.N_TRIPLES,
    ".ttl": RdfFormat.TURTLE,
    ".nq": RdfFormat.N_QUADS,
    ".trig": RdfFormat.TRIG,
}
_LABELS = (
    NamedNode("http://www.w3.org/2000/01/rdf-schema#label"),
    NamedNode("http://www.w3.org/2004/02/skos/core#prefLabel"),
)
_FIRST, _REST, _NIL = (
    NamedNode(f"http://www.w3.org/1999/02/22-rdf-syntax-ns#{name}")
    for name in ("first", "rest", "nil")
)
_BASE, _MOST_QUOTATIONS = "file:///", 200


def read_rdf(path: Path) -> list[Record]:
    text = read_text(path)
    nested = DataError(f"{path} has a triple within a triple, which is not read. Flatten it.")
    if text.count("<<") > _MOST_QUOTATIONS:  # The parser recurses into them without a limit.
        raise nested
    try:
        quads = list(dict.fromkeys(parse(text, FORMATS[format_of(path)], base_iri=_BASE)))
    except SyntaxError as error:
        raise DataError(f"{path}, line {error.lineno}: not valid RDF. {error.msg}.") from None
    if any(isinstance(quad.object, Triple) for quad in quads):
        raise nested
    quads = list(_without_lists(quads))
    graph, inputs = _Graph(quads, path), dict[Any, list[Quad]]()
    for quad in quads:
        if quad.subject not in graph.parts:
            is_named = not isinstance(quad.graph_name, DefaultGraph)
            inputs.setdefault(quad.graph_name if is_named else quad.subject, []).append(quad)
    if lost := graph.parts.keys() - set(graph.reached(inputs.values())):
        raise DataError(f"{path}: {len(lost)} blank nodes lead only to each other. Name them.")
    records = (graph.record(key, own) for key, own in inputs.items())
    return [record for record in records if any(cell for _, cell in record.cells)]


def _without_lists(quads: Sequence[Quad]) -> Iterator[Quad]:
    """Each member of a list is a value of its own."""
    firsts, rests = (
        {q.subject: q.object for q in quads if q.predicate == p} for p in (_FIRST, _REST)
    )
    for quad in (quad for quad in quads if quad.predicate not in (_FIRST, _REST)):
        waiting: list[Any] = [quad.object]
        while waiting:
            if (node := waiting.pop()) in firsts:
                waiting += [rests.get(node, _NIL), firsts.pop(node)]
            elif node != _NIL:
                yield Quad(quad.subject, quad.predicate, node, quad.graph_name)


class _Graph:
    def __init__(self, quads: Sequence[Quad], path: Path) -> None:
        self._path, self._labels = path, dict[Any, str]()
        named = (term for q in quads for term in (q.subject, q.predicate))
        self._spaces = {_parted(term.value)[0] for term in named if isinstance(term, NamedNode)}
        labelled = [q for q in quads if q.predicate in _LABELS and isinstance(q.object, Literal)]
        for quad in sorted(labelled, key=lambda quad: not _is_english(quad.object)):
            self._labels.setdefault(quad.subject, self._name(quad.object))
        uses = Counter(q.object for q in quads if isinstance(q.object, BlankNode))
        self.parts: dict[Any, list[Quad]] = {node: [] for node in uses if node not in self._labels}
        """The blank nodes that have no name, and so belong to what leads to them."""
        if any(uses[node] > 1 for node in self.parts):
            raise DataError(f"{path}: several triples lead to one blank node. Give it a label.")
        for quad in quads:
            self.parts.get(quad.subject, []).append(quad)

    def reached(self, inputs: Any, depth: int = 0) -> Iterator[Any]:
        nodes = [quad.object for own in inputs for quad in own if quad.object in self.parts]
        if nodes and depth == MAX_NESTING:
            raise DataError(f"{self._path}: blank nodes are nested more than {MAX_NESTING} deep.")
        yield from nodes
        yield from self.reached([self.parts[node] for node in nodes], depth + 1) if nodes else ()

    def record(self, key: Any, quads: Sequence[Quad]) -> Record:
        triples, texts = [], []
        for quad in quads:
            for predicate, value in self._values(quad):
                if column_key(predicate) in USUAL_TARGETS:
                    texts.append((predicate, value))
                elif value.strip():
                    triples.append([self._subject(quad.subject), predicate, value])
        return Record(f"{self._path}, {key}", [(TRIPLES_COLUMN, triples), *texts])

    def _values(self, quad: Quad) -> Iterator[tuple[str, str]]:
        """A blank node's predicates join the one that leads to it, as nested JSON's keys do."""
        predicate = self._name(quad.predicate)
        if quad.object in self.parts:
            for inner in self.parts[quad.object]:
                yield from ((f"{predicate} {own}", value) for own, value in self._values(inner))
        elif quad.predicate not in _LABELS:
            yield predicate, self._name(quad.object)

    def _subject(self, term: Any) -> str:
        if isinstance(term, BlankNode) and term not in self._labels:
            raise DataError(f"{self._path}: a subject is a blank node. Give it an IRI or a label.")
        return self._name(term)

    def _name(self, term: Any) -> str:
        if term in self._labels or isinstance(term, Literal):
            return self._labels.get(term, term.value)
        # An address that merely points elsewhere, such as a home page's, is a value as it is.
        space, local = _parted(term.value)
        is_name = local and (space in self._spaces or space.endswith(("/resource/", "#")))
        return unquote(local).replace("_", " ") if is_name else str(term.value)


def _parted(iri: str) -> tuple[str, str]:
    """Its namespace and the rest. DBpedia's names may hold a slash, as AC/DC does."""
    local = re.split("/resource/" if "/resource/" in iri else "[/#:]", iri)[-1]
    return iri.removesuffix(local), local


def _is_english(literal: Any) -> bool:
    return bool((literal.language or "en").partition("-")[0] == "en")
