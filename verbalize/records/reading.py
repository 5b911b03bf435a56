"""From whatever a user calls DATA to examples."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from verbalize.errors import DataError
from verbalize.records.catalog import RELEASES
from verbalize.records.columns import Columns
from verbalize.records.delimited import read_delimited
from verbalize.records.examples import Example
from verbalize.records.json_files import read_json
from verbalize.records.rows import Record, record_of
from verbalize.records.webnlg import TEST_FILES, read_webnlg

Data = str | os.PathLike[str] | Iterable[Example | Mapping[str, Any] | str]
"""A file, a folder, a known name with an optional `:split`, or records in Python."""

READERS: dict[str, Callable[[Path], Sequence[Record | Example]]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".json": read_json,
    ".jsonl": read_json,
    ".ndjson": read_json,
    ".xml": read_webnlg,
}
_SPLIT_NAMES = {
    "train": r"train(ing)?",
    "dev": r"dev(el|elopment)?|val(id|idation)?",
    "test": r"test(ing)?",
}
_ANY_COLUMNS = Columns()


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
        if bare:
            raise DataError(
                f"{bare[0].origin}: the sentence is missing ({len(bare)} of {len(self.examples)} "
                "inputs have none). Fill it in or remove the row."
            )


def read(
    data: Data,
    columns: Columns = _ANY_COLUMNS,
    *,
    split: str = "test",
    trained: Columns = _ANY_COLUMNS,
) -> Dataset:
    """Reads DATA. If it has splits and names none, `split` is read.

    `trained` holds the roles that the columns had when a model was trained.

    >>> read([{"name": "Aromi", "rating": 4.5, "text": "Aromi scores 4.5."}]).examples[0].facts[1]
    Fact(subject='', attribute='rating', value='4.5')
    """
    if isinstance(data, str | os.PathLike):
        where, items = os.fspath(data), _read_named(os.fspath(data), split)
    elif isinstance(data, Mapping | Example) or hasattr(data, "columns"):
        raise DataError("Give a list of records: [record], or a frame's to_dict('records').")
    else:
        where = "The data"
        items = [
            item if isinstance(item, Example) else record_of(item, f"Record {number}")
            for number, item in enumerate(data, start=1)
        ]
    if not items:
        raise DataError(f"{where} holds no records.")
    examples = [item for item in items if isinstance(item, Example)]
    records = [item for item in items if isinstance(item, Record)]
    if examples and records:
        raise DataError(f"{where} mixes WebNLG entries with other records. Give one kind.")
    if examples:
        return Dataset(examples, _ANY_COLUMNS)
    settled = columns.settle(records, trained, where)
    return Dataset(settled.examples(records), settled)


def has_split(data: Data, split: str) -> bool:
    """Whether DATA is a whole data set that has this split."""
    if not isinstance(data, str | os.PathLike):
        return False
    return split in _splits_in(Path(data)) or (data in RELEASES and not Path(data).exists())


def _read_named(name: str, split: str) -> list[Record | Example]:
    stem, _, suffix = name.rpartition(":")
    named = suffix in _SPLIT_NAMES and not Path(name).exists()
    if named:
        name, split = stem, suffix
    if name in RELEASES and not Path(name).exists():
        folder = RELEASES[name].locate()
        items = _read_files(_split_files(folder, split))
        RELEASES[name].check(split, [item for item in items if isinstance(item, Example)], folder)
        return items
    path = Path(name)
    if not path.exists():
        raise DataError(f"{name} is no file, folder or known data set ({', '.join(RELEASES)}).")
    return _read_files(_split_files(path, split) if named or _splits_in(path) else _files(path))


def _splits_in(folder: Path) -> dict[str, list[Path]]:
    """The files and subfolders named for a split, such as `dev/` or `cafes-test.csv`."""
    splits: dict[str, list[Path]] = {}
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        for split, pattern in _SPLIT_NAMES.items():
            named = re.search(rf"(?<![a-z])({pattern})(set|data)?(?![a-z])", path.stem.lower())
            if named and (path.is_dir() or path.suffix.lower() in READERS):
                splits.setdefault(split, []).append(path)
    # A folder such as `test/`, whose files all bear its name, is one split, not a data set.
    return splits if splits and _files(folder) != _files(*next(iter(splits.values()))) else {}


def _split_files(folder: Path, split: str) -> list[Path]:
    splits = _splits_in(folder)
    if split not in splits:
        found = ", ".join(f"{folder}:{name}" for name in splits) or "no splits"
        raise DataError(f"{folder} has no {split} split. It has {found}. Name a split or a file.")
    return _files(*splits[split])


def _files(*paths: Path) -> list[Path]:
    files = [path for path in paths if not path.is_dir()]
    for folder in filter(Path.is_dir, paths):
        files += [
            path
            for path in sorted(folder.rglob("*"))
            if path.suffix.lower() in READERS
            and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        ]
    return [path for path in files if path.name in TEST_FILES] or files


def _read_files(paths: Iterable[Path]) -> list[Record | Example]:
    items: list[Record | Example] = []
    for path in paths:
        if path.suffix.lower() not in READERS:
            raise DataError(f"{path}: save the data as one of {', '.join(READERS)}.")
        items += READERS[path.suffix.lower()](path)
    return items
