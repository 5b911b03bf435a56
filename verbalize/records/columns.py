"""Gives each column its role, and so turns records into examples."""

import logging
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from verbalize.errors import DataError
from verbalize.records.examples import Example, Fact
from verbalize.records.rows import (
    TRIPLE_PARTS,
    TRIPLES_COLUMN,
    Record,
    column_key,
    texts_in,
    triple_of,
    triples_in,
)

log = logging.getLogger(__name__)

USUAL_TARGETS = (
    *("text", "texts", "target", "targets", "reference", "references", "ref", "refs"),
    *("sentence", "sentences", "output"),
)
_GRAPH_ID = "id"


@dataclass(frozen=True)
class Columns:
    """Which column holds the sentences, which a source text, and which to leave out.

    Every other column is a fact. `facts` lists those that a model was trained on.
    """

    target: str | None = None
    input: str | None = None
    ignore: tuple[str, ...] = ()
    facts: tuple[str, ...] = ()

    def settle(self, records: Sequence[Record], trained: "Columns", where: str) -> "Columns":
        """Checks these roles against the records, and fills the rest in from `trained`."""
        present = list(dict.fromkeys(column_key(n) for record in records for n, _ in record.cells))
        for name in filter(None, (self.target, self.input, *self.ignore)):
            if not _with_numbered(column_key(name), present):
                raise DataError(f"{where} has no column '{name}'. It has: {', '.join(present)}.")
        source = column_key(self.input) if self.input else trained.input
        ignore = tuple(dict.fromkeys([*map(column_key, self.ignore), *trained.ignore]))
        free = [name for name in present if name not in (source, *ignore)]
        if self.target:
            target: str | None = column_key(self.target)
        elif trained.target and _with_numbered(trained.target, free):
            target = trained.target
        else:
            target = _usual_target([name for name in free if name not in trained.facts], where)
        if source and source == target:
            raise DataError(f"'{source}' cannot be both the input and the target column.")
        if source and source not in present and present != [""]:
            raise DataError(f"{where} has no column '{source}', which the model reads.")
        facts = [name for name in free if name not in _with_numbered(target, free)]
        facts = [] if source else _in_trained_order(facts, trained.facts, where)
        return Columns(target, source, ignore, tuple(facts))

    def examples(self, records: Sequence[Record]) -> list[Example]:
        """Applies settled roles. Records with the same facts share their references."""
        parts = next((names for names in TRIPLE_PARTS if set(names) <= set(self.facts)), ())
        examples: dict[object, Example] = {}
        for record in records:
            cells: dict[str, list[object]] = {}
            for name, cell in record.cells:
                cells.setdefault(column_key(name), []).append(cell)
            example = self._example(cells, parts, record.origin)
            graph = parts and tuple(texts_in(cells.get(_GRAPH_ID), record.origin))
            key = graph or (example.facts if example.references else len(examples))
            examples[key] = _merge(examples[key], example) if key in examples else example
        if len(examples) < len(records):
            log.info("%d records hold %d distinct inputs.", len(records), len(examples))
        return list(examples.values())

    def _example(
        self, cells: dict[str, list[object]], parts: Collection[str], origin: str
    ) -> Example:
        def texts(name: str) -> list[str]:
            return [text for cell in cells.get(name, ()) for text in texts_in(cell, origin)]

        facts = (
            [Fact("", "", text) for text in texts(self.input) or texts("")] if self.input else []
        )
        if parts:
            facts.append(triple_of([cells.get(part, [""])[0] for part in parts], origin))
        is_graph = parts or TRIPLES_COLUMN in self.facts
        for name in self.facts:
            if name == TRIPLES_COLUMN:
                facts += [fact for cell in cells.get(name, ()) for fact in triples_in(cell, origin)]
            elif name not in parts and not (is_graph and name == _GRAPH_ID):
                facts += [Fact("", name, text) for text in texts(name)]
        if not facts:
            raise DataError(f"{origin}: there is nothing to write from. Fill or remove the row.")
        references = [text for name in _with_numbered(self.target, cells) for text in texts(name)]
        return Example(tuple(facts), tuple(references), origin)


def _merge(first: Example, second: Example) -> Example:
    """Joins further references to an input, or a further triple to a graph."""
    if first.facts == second.facts:
        return replace(first, references=first.references + second.references)
    facts = tuple(dict.fromkeys(first.facts + second.facts))
    references = tuple(dict.fromkeys(first.references + second.references))
    return replace(first, facts=facts, references=references)


def _with_numbered(target: str | None, names: Iterable[str]) -> list[str]:
    """The target column and its numbered kin, such as `ref1` and `ref 2`."""
    if target is None:
        return []
    return [name for name in names if target in (name, re.sub(r" ?\d+$", "", name))]


def _usual_target(names: Sequence[str], where: str) -> str | None:
    found = [target for target in USUAL_TARGETS if _with_numbered(target, names)]
    if len(found) > 1:
        raise DataError(
            f"{where}: '{found[0]}' and '{found[1]}' could each hold the sentences. Name one with "
            "--target, and a column of source text with --input."
        )
    return found[0] if found else None


def _in_trained_order(names: list[str], trained: Sequence[str], where: str) -> list[str]:
    """The order of a file's columns must not change what a model writes."""
    known = [name for name in trained if name in names]
    new = [name for name in names if name not in trained]
    if trained and new:
        log.warning(
            "%s has columns that the model was not trained on: %s. It reads them as facts; "
            "--ignore leaves one out. It was trained on: %s.",
            *(where, ", ".join(new), ", ".join(trained)),
        )
    return known + new
