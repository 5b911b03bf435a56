"""Gives each column its role, and so turns records into examples."""

import logging
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from numbers import Real
from typing import Any

from verbalize.errors import DataError
from verbalize.records.examples import Example, Fact
from verbalize.records.notations import Evidence, Rewrite, rewrites, rewritten
from verbalize.records.rows import (
    SLOT_COLUMNS,
    TRIPLE_PARTS,
    TRIPLES_COLUMN,
    USUAL_TARGETS,
    Record,
    column_key,
    listed_in,
    slots_in,
    texts_in,
    triple_of,
    triples_in,
)

log = logging.getLogger(__name__)

_GRAPH_ID = "id"
_SENTENCE_WORDS = 3


@dataclass(frozen=True)
class Columns:
    """Which column holds the sentences, which a source text, and which to leave out.

    Every other column is a fact. `facts` lists those that a model was trained on.
    """

    target: str | None = None
    input: str | None = None
    ignore: tuple[str, ...] = ()
    facts: tuple[str, ...] = ()


ANY_COLUMNS = Columns()
DOCUMENT_COLUMNS = "document", "article", "text", "body", "content"
SUMMARY_COLUMNS = "summary", "highlights", "abstract"


def summary_columns(record: Record) -> Columns | None:
    """If it has, by those names, a document and a summary, and else at most an id."""
    cells = {column_key(name): cell for name, cell in record.cells}
    names = sorted(cells.keys() - {"id", "url"}, key=SUMMARY_COLUMNS.__contains__)
    if not (len(names) == 2 and names[0] in DOCUMENT_COLUMNS and names[1] in SUMMARY_COLUMNS):
        return None
    document, summary = (len(str(cells[name])) for name in names)
    # A column `text` is otherwise what is to be written.
    return Columns(names[1], names[0]) if names[0] != "text" or document > summary else None


class Roles:
    """Those that were `asked` for, then those that a model was `trained` with.

    `records` is called for each pass, so that they need not be held.
    """

    def __init__(
        self, records: Callable[[], Iterable[Record]], asked: Columns, trained: Columns, where: str
    ) -> None:
        known = trained.target, trained.input, *trained.ignore, *trained.facts
        self._spell, self.count = _speller(filter(None, known)), 0
        evidence = defaultdict[str, Evidence](Evidence)
        for record in records():
            self.count += 1
            for name, cell in record.cells:
                own = evidence[self._spell(name)]
                for value in _scalars([cell]) if own.fitting else ():
                    own.add(value, record.origin, record.has_semicolons)
        self.columns = _settle(list(evidence), asked, trained, self._spell, where)
        self._places = {name: place for place, name in enumerate(self.columns.facts)}
        self.parts = next((p for p in TRIPLE_PARTS if set(p) <= self._places.keys()), ())
        """The columns of a file that has a triple a row."""
        new = [name for name in self._places if name not in trained.facts]
        _refuse_leaks(lambda: map(self._row, records()), new, self.columns.target, where)
        self._notations = rewrites({name: evidence[name] for name in self._places})

    def example(self, record: Record) -> Example:
        return self._row(record).example(self.columns, self._places, self.parts, self._notations)

    def joined(self, records: Sequence[Record]) -> list[Example]:
        """With one example for the rows of a graph, and for those that repeat their facts."""
        examples = list(map(self.example, records))
        if self.parts:
            examples = _grouped(examples, [self._row(r).graph for r in records], _as_one_graph)
        keys = [example.facts if example.references else None for example in examples]
        examples = _grouped(examples, keys, _as_one_input)
        if len(examples) < len(records):
            log.info("%d records hold %d distinct inputs.", len(records), len(examples))
        return examples

    def _row(self, record: Record) -> "_Row":
        return _Row(record, self._spell)


def _speller(known: Iterable[str]) -> Callable[[str], str]:
    """Gives all spellings of a column, even `EATTYPE` for `eatType`, the one that came first."""
    spellings = {name.replace(" ", ""): name for name in known}
    return cache(lambda n: spellings.setdefault(column_key(n).replace(" ", ""), column_key(n)))


class _Row:
    def __init__(self, record: Record, spell: Callable[[str], str]) -> None:
        self.origin = record.origin
        self.cells: dict[str, list[Any]] = {}
        for name, cell in record.cells:
            self.cells.setdefault(spell(name), []).append(cell)

    def texts(self, name: str) -> list[str]:
        return [text for cell in self.cells.get(name, ()) for text in texts_in(cell, self.origin)]

    @property
    def graph(self) -> Hashable:
        """Ids start again in each file."""
        ids = self.texts(_GRAPH_ID)
        return (self.origin.rpartition(", ")[0], *ids) if ids else None

    def example(
        self,
        columns: Columns,
        places: dict[str, int],
        parts: Sequence[str],
        notations: Mapping[str, Rewrite],
    ) -> Example:
        sources = (self.texts(columns.input) or self.texts("")) if columns.input else []
        facts = [Fact("", "", text) for text in sources]
        if parts:
            facts.append(triple_of([self.cells.get(part, [""])[0] for part in parts], self.origin))
        is_graph = parts or TRIPLES_COLUMN in places
        for name in sorted(self.cells.keys() & places.keys(), key=places.__getitem__):
            if name == TRIPLES_COLUMN:
                facts += [f for cell in self.cells[name] for f in triples_in(cell, self.origin)]
            elif name in SLOT_COLUMNS:
                for text in self.texts(name):
                    facts += slots_in(text) or [Fact("", name, text)]
            elif name not in parts and not (is_graph and name == _GRAPH_ID):
                values = (rewritten(text, notations.get(name)) for text in self.texts(name))
                facts += [Fact("", name, value) for value in values]
        if not facts:
            raise DataError(f"{self.origin}: there is nothing to write from. A row needs a fact.")
        targets = _with_numbered(columns.target, self.cells)
        references = [
            text
            for name in targets
            if name not in columns.ignore
            for cell in self.cells[name]
            for text in texts_in(listed_in(cell), self.origin)
        ]
        unread = self.cells.keys() - places.keys() - {columns.input, *targets}
        tags = {name: ", ".join(_scalars(self.cells[name])) for name in sorted(unread)}
        return Example(tuple(facts), tuple(references), self.origin, tags)


def _scalars(cells: list[Any]) -> Iterator[str]:
    """A column that is not read may hold anything."""
    for cell in cells:
        for value in cell if isinstance(cell, list | tuple) else [cell]:
            if isinstance(value, str | Real) and (text := str(value).strip()):
                yield text


def _settle(
    present: list[str], asked: Columns, trained: Columns, spell: Callable[[str], str], where: str
) -> Columns:
    def find(name: str) -> list[str]:
        """The column, or else its numbered or nested columns."""
        key = spell(name)
        kin = [each for each in present if _stem(each) == key or each.startswith(f"{key} ")]
        if key not in present and not kin:
            raise DataError(f"{where} has no column '{name}'. It has: {', '.join(present)}.")
        return [key] if key in present else kin

    unwanted = [asked.ignore] if isinstance(asked.ignore, str) else asked.ignore
    ignore = dict.fromkeys([*(each for name in unwanted for each in find(name)), *trained.ignore])
    source = spell(asked.input) if asked.input and find(asked.input) else trained.input
    if source and source not in present and present != [""]:
        raise DataError(f"{where} has no column '{source}' of source text. Name it with --input.")
    if present == [""] and trained.facts and not source:
        raise DataError(
            f"{where} holds bare texts, but the model reads the columns "
            f"{', '.join(trained.facts)}. If it is a table, save it as .csv."
        )
    free = [name for name in present if name != source and name not in ignore]
    if asked.target and find(asked.target):
        target: str | None = spell(asked.target)
    elif _with_numbered(trained.target, free):
        target = trained.target
    else:
        target = _usual_target([name for name in free if name not in trained.facts], where)
    if source and source == target:
        raise DataError(f"'{source}' cannot be both the input and the target column.")
    targets = _with_numbered(target, free)
    facts = [name for name in free if name not in targets and not source]
    return Columns(target, source, tuple(ignore), _in_trained_order(facts, trained.facts, where))


@lru_cache(maxsize=4096)
def _stem(name: str) -> str:
    """Without the number of `ref1`, `ref-2` or `text.1`."""
    bare = name.rstrip("0123456789")
    return bare.rstrip(" .#-") if len(name) - len(bare) in (1, 2) else name


def _with_numbered(target: str | None, names: Iterable[str]) -> list[str]:
    return [name for name in names if target in (name, _stem(name))]


def _usual_target(names: Sequence[str], where: str) -> str | None:
    found = [target for target in USUAL_TARGETS if _with_numbered(target, names)]
    if len(found) > 1:
        raise DataError(
            f"{where}: '{found[0]}' and '{found[1]}' could each hold the sentences. Name one with "
            "--target, and give the other to --ignore, or to --input if it is a source text."
        )
    return found[0] if found else None


def _refuse_leaks(
    rows: Callable[[], Iterable[_Row]], facts: list[str], target: str | None, where: str
) -> None:
    """A second column of sentences would show the model its answer."""
    for name in facts if target else ():
        if _stem(name) in (_stem(target or ""), *USUAL_TARGETS):
            lengths = [len(text.split()) for row in rows() for text in row.texts(name)]
            if lengths and sum(lengths) >= _SENTENCE_WORDS * len(lengths):
                raise DataError(
                    f"{where}: '{name}' seems to hold sentences, like '{target}', and the model "
                    "would read them. Give it to --ignore, or to --input if it is a source text. "
                    "If it is a fact, rename it."
                )


def _in_trained_order(names: list[str], trained: Sequence[str], where: str) -> tuple[str, ...]:
    """The order of a file's columns must not change what a model writes."""
    known = [name for name in trained if name in names]
    new = [name for name in names if name not in trained]
    if trained and new and not known:
        raise DataError(
            f"{where} has none of the columns that the model was trained on: {', '.join(trained)}. "
            f"It has: {', '.join(new):.200}. Is its header missing?"
        )
    if trained and new:
        log.warning(
            "%s has columns that the model was not trained on: %s. It reads them as facts; "
            "--ignore leaves one out. It was trained on: %s.",
            *(where, ", ".join(new), ", ".join(trained)),
        )
    return (*known, *new)


def _grouped(
    examples: list[Example], keys: Sequence[Hashable], join: Callable[[list[Example]], Example]
) -> list[Example]:
    """Joins the examples that have the same key. One whose key is None stays alone."""
    groups: dict[Hashable, list[Example]] = {}
    for place, (example, key) in enumerate(zip(examples, keys, strict=True)):
        groups.setdefault(place if key is None else key, []).append(example)
    return [join(group) if len(group) > 1 else group[0] for group in groups.values()]


def _as_one_input(group: list[Example]) -> Example:
    tags = {
        name: ", ".join(dict.fromkeys(each.tags.get(name, "") for each in group))
        for name in group[0].tags
    }
    references = tuple(text for each in group for text in each.references)
    return replace(group[0], references=references, tags=tags)


def _as_one_graph(group: list[Example]) -> Example:
    facts = dict.fromkeys(fact for each in group for fact in each.facts)
    references = dict.fromkeys(_as_one_input(group).references)
    return replace(group[0], facts=tuple(facts), references=tuple(references))
