"""From whatever a user calls DATA to examples."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from verbalize.errors import DataError
from verbalize.records.aeslc import is_aeslc, read_aeslc
from verbalize.records.catalog import RELEASES, is_release
from verbalize.records.columns import ANY_COLUMNS, Columns, Roles, summary_columns
from verbalize.records.entailment import (
    HYPOTHESIS,
    PREMISE,
    Labelled,
    apart_from,
    entailed_records,
    has_labels,
    labelled_in,
    role_of,
)
from verbalize.records.examples import Example, Fact
from verbalize.records.files import format_of, opening, standard_input
from verbalize.records.folders import SPLITS, Folder
from verbalize.records.formats import READERS
from verbalize.records.json_files import item_of
from verbalize.records.parallel import Parallel, sides_in
from verbalize.records.rows import Record, column_key, texts_in
from verbalize.records.tabfact import is_tabfact, read_tabfact
from verbalize.records.table_files import TableFiles

Data = str | os.PathLike[str] | Iterable[Example | Mapping[str, Any] | str]
"""A file, a folder, a known name with an optional `:split`, or records in Python."""


class Dataset(NamedTuple):
    examples: list[Example]
    columns: Columns

    def require_references(self) -> None:
        """Training and scoring need a reference for every input."""
        bare = [example for example in self.examples if not example.references]
        if bare and self.columns.facts and not self.columns.target:
            raise DataError(
                f"{bare[0].origin}: no column holds the sentences. Name it with --target. "
                f"The columns are: {', '.join(self.columns.facts)}."
            )
        if bare and self.columns.input and not self.columns.target:
            raise DataError(f"{bare[0].origin} has no sentence. Name their side with --target.")
        if bare:
            raise DataError(
                f"{bare[0].origin}: the sentence is missing ({len(bare)} of {len(self.examples)} "
                "inputs have none). Fill it in or remove the row."
            )


def read(
    data: Data,
    columns: Columns = ANY_COLUMNS,
    *,
    split: str = "test",
    trained: Columns = ANY_COLUMNS,
) -> Dataset:
    """Reads DATA. If it has splits and names none, `split` is read.

    `trained` holds the roles that the columns had when a model was trained.

    >>> read([{"name": "Aromi", "rating": 4.5, "text": "Aromi scores 4.5."}]).examples[0].facts[1]
    Fact(subject='', attribute='rating', value='4.5')
    """
    is_published = isinstance(data, str) and is_release(parted(data, split)[0])
    with opening() if is_published else nullcontext():
        return _read(data, columns, split, trained)


def _read(data: Data, columns: Columns, split: str, trained: Columns) -> Dataset:
    if isinstance(data, str | os.PathLike) and (
        texts := _read_mails(os.fspath(data), split)
        or _read_parallel(os.fspath(data), split, columns, trained)
    ):
        return texts
    where, items = _items_in(data, split)
    examples = [item for item in items if isinstance(item, Example)]
    records = [item for item in items if isinstance(item, Record)]
    if examples and records:
        raise DataError(
            f"{where} mixes WebNLG entries or tables with other records. Give one kind."
        )
    if examples and (columns.target or columns.input or columns.ignore):
        raise DataError(f"{where} has no columns to name with --target, --input or --ignore.")
    if examples:
        return Dataset(examples, ANY_COLUMNS)
    ignored = [columns.ignore] if isinstance(columns.ignore, str) else columns.ignore
    if _suits_pairs(columns, trained) and (
        pairs := labelled_in(records, [*ignored, *trained.ignore])
    ):
        records = entailed_records(pairs, where)
        columns = replace(columns, target=HYPOTHESIS, input=PREMISE)
    roles = Roles(lambda: records, implied_columns(records[0], columns, trained), trained, where)
    return Dataset(roles.joined(records), roles.columns)


def implied_columns(first: Record, asked: Columns, trained: Columns) -> Columns:
    """With the roles that a premise, or a document and its summary, have by their names."""
    if trained.input == PREMISE and not asked.input:
        names = (name for name, _ in first.cells if role_of(name) == PREMISE)
        return replace(asked, input=next(names, None))
    is_free = asked == ANY_COLUMNS and not trained.facts
    return (summary_columns(first) if is_free else None) or asked


def read_labelled(data: Data, split: str = "test") -> list[Labelled]:
    """All the distinct pairs that have a label, and not only those that are entailed."""
    where, items = _items_in(data, split)
    if not (
        pairs := {pair[:2]: pair for pair in labelled_in(items) if pair.label and pair.hypothesis}
    ):
        raise DataError(f"{where} holds no labelled pairs. Give premise, hypothesis and label.")
    return list(pairs.values())


def _suits_pairs(asked: Columns, trained: Columns) -> bool:
    """Whoever names other roles means ordinary records."""
    source, target = asked.input or trained.input, asked.target or trained.target
    roles = role_of(source or PREMISE), role_of(target or HYPOTHESIS)
    is_other_model = trained.input and not any(map(role_of, (trained.input, trained.target or "")))
    return roles == (PREMISE, HYPOTHESIS) or bool(is_other_model and asked == ANY_COLUMNS)


def _items_in(data: Data, split: str) -> tuple[str, list[Record | Example]]:
    """With the name that messages give them."""
    if isinstance(data, str | os.PathLike):
        where, items = os.fspath(data), _read_named(os.fspath(data), split)
    elif isinstance(data, Mapping | Example) or hasattr(data, "columns"):
        raise DataError("Give a list of records: [record], or a frame's to_dict('records').")
    else:
        where = "The data"
        items = [
            _checked(item) if isinstance(item, Example) else item_of(item, f"Record {number}")
            for number, item in enumerate(data, start=1)
        ]
        items = list(TableFiles().examples(items, Path()))
    if not items:
        raise DataError(f"{where} holds no records.")
    return where, items


def splits_of(data: Data) -> list[str]:
    """Those that DATA has, if it is a whole data set."""
    if not isinstance(data, str | os.PathLike):
        return []
    path = Path(data)
    if isinstance(data, str) and is_release(data):
        if RELEASES[data].splits:
            return list(RELEASES[data].splits)
        path = RELEASES[data].locate()
    if is_tabfact(path) or is_aeslc(path):
        return list(SPLITS)
    folder = Folder(path, set(READERS))
    found = {*folder.splits}
    found |= {*sides_in(path)} if len(found - {None}) < 2 else set()
    return [split for split in SPLITS if len(found) > 1 and split in found]


def has_split(data: Data, split: str) -> bool:
    return split in splits_of(data)


def parted(name: str, split: str) -> tuple[str, str, bool]:
    """A name without its `:split`, the split, and whether it had one."""
    stem, _, suffix = name.rpartition(":")
    named = suffix in SPLITS and not Path(name).exists()
    return (stem, suffix, True) if named else (name, split, False)


def _read_mails(name: str, split: str) -> Dataset | None:
    name, split, _ = parted(name, split)
    path = RELEASES[name].locate() if name == "aeslc" and is_release(name) else Path(name)
    if not is_aeslc(path):
        return None
    if not (examples := read_aeslc(path, split)):
        raise DataError(f"{name} has no {split} split.")
    return Dataset(examples, Columns("summary", "document"))


def _read_parallel(name: str, split: str, asked: Columns, trained: Columns) -> Dataset | None:
    name, split, named = parted(name, split)
    path, sides = Path(name), (trained.input, trained.target)
    if is_release(name):
        if not (published := RELEASES[name].sides):
            return None
        path, sides = RELEASES[name].locate(), sides if sides[::-1] == published else published
    # Records have their own ending, whatever the rest of their name is.
    if not (name and path.exists()) or (path.is_file() and format_of(path) in READERS):
        return None
    source, target = asked.input or sides[0], asked.target or sides[1]
    found = Parallel.find(path, source, target)
    if not (found := found or (None if asked.input else Parallel.find(path, None, asked.target))):
        if (
            path.is_dir()
            and not any(Folder(path, set(READERS)).splits)
            and (ends := sides_in(path))
        ):
            listed = ", ".join(sorted(set.intersection(*ends.values())))
            raise DataError(
                f"{name} holds no records. If it is parallel text, name the endings of its two "
                f"sides with --input and --target. They may be: {listed}."
            )
        return None
    if not (examples := found.examples(split, required=named)):
        raise DataError(f"{name} holds no lines.")
    return Dataset(examples, Columns(found.target, found.source))


def _read_named(name: str, split: str) -> list[Record | Example]:
    if piped := standard_input(name):
        return _read_files([piped])
    name, split, named = parted(name, split)
    path = Path(name)
    if is_release(name):
        path = RELEASES[name].locate()
        if redivide := RELEASES[name].redivide:
            files = chain.from_iterable(map(Folder(path, set(READERS)).files_of, SPLITS))
            pairs = labelled_in(_read_files(list(files)))
            return [pair.record for pair in redivide(pairs, split)]
        items = _read_split(path, split)
        RELEASES[name].check(split, [item for item in items if isinstance(item, Example)], path)
        return items
    if not name or not path.exists():
        advice = " To train on a SeqIO task, give --task-module." if name.isidentifier() else ""
        raise DataError(
            f"{name} is no file, folder or known data set ({', '.join(RELEASES)}).{advice}"
        )
    if not (path.is_dir() or named):
        return _read_files([path])
    if named or splits_of(path):
        return _read_split(path, split)
    return _read_files(Folder(path, set(READERS)).all_files())


def _read_split(path: Path, split: str) -> list[Record | Example]:
    if is_tabfact(path):
        return [*read_tabfact(path, split)]
    folder = Folder(path, set(READERS))
    items, later = (
        _read_files(folder.files_of(split)),
        list(SPLITS)[list(SPLITS).index(split) + 1 :],
    )
    if not (items and has_labels(items[0])):
        return items
    # A premise that two splits have stays only in the later one.
    return apart_from(
        items, (i for each in later for i in _read_files(folder.splits.get(each, [])))
    )


def _read_files(paths: Sequence[Path]) -> list[Record | Example]:
    items: list[Record | Example] = []
    known: set[str] = set()
    for path, found in _items_by_file(paths):
        names = {column_key(n) for item in found if isinstance(item, Record) for n, _ in item.cells}
        if known and len(names - known) > len(names & known):
            raise DataError(
                f"{path} has other columns than {paths[0]}. Move it out of the folder, or give a "
                "file in place of the folder."
            )
        known |= names
        items += found
    return items


def _items_by_file(paths: Sequence[Path]) -> Iterator[tuple[Path, list[Record | Example]]]:
    """Without the files that others name as their tables, which need not be valid as records."""
    tables, found = TableFiles(), dict[Path, list[Record | Example] | DataError]()
    for path in paths:
        if format_of(path) not in READERS:
            raise DataError(f"{path}: save the data as one of {', '.join(READERS)}.")
        try:
            found[path] = list(tables.examples(READERS[format_of(path)](path), path.parent))
        except DataError as error:
            found[path] = error
    for path, items in found.items():
        if path.resolve() not in tables.read:
            if isinstance(items, DataError):
                raise items
            yield path, items


def _checked(example: Example) -> Example:
    """One made in Python may have a bare string for its references, or blanks to pad them."""
    if not example.has_input or not all(isinstance(fact, Fact) for fact in example.facts):
        raise DataError(f"{example.origin}: the facts must be one or more Facts.")
    references = tuple(texts_in(example.references, example.origin))
    return replace(example, facts=tuple(example.facts), references=references)
