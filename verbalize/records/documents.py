"""Unlabelled documents, which are read as they are needed and never all at once."""

import logging
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

from verbalize.errors import DataError
from verbalize.records.aeslc import is_aeslc
from verbalize.records.catalog import is_release
from verbalize.records.columns import DOCUMENT_COLUMNS, Columns
from verbalize.records.delimited import stream_delimited
from verbalize.records.examples import Example
from verbalize.records.files import format_of, standard_input, stream_lines
from verbalize.records.folders import SPLITS, Folder, files_under
from verbalize.records.formats import READERS
from verbalize.records.json_files import item_of, read_json, stream_json
from verbalize.records.reading import Data, has_split, parted, read
from verbalize.records.rows import Record, column_key, texts_in

log = logging.getLogger(__name__)

_PIECE_CHARACTERS = 20_000
_PROSE = ".txt", ".md"
_NOTES = re.compile("(?i)readme|licen[cs]e")
_READERS: dict[str, Callable[[Path, Sequence[str]], Iterable[Record | Example]]] = {
    ".csv": stream_delimited,
    ".tsv": stream_delimited,
    ".jsonl": lambda path, names: stream_json(path),
    ".ndjson": lambda path, names: stream_json(path),
    ".json": lambda path, names: read_json(path),
    ".xlsx": lambda path, names: READERS[".xlsx"](path),
}


class Document(NamedTuple):
    """Or a piece of a long one."""

    text: str
    origin: str


class Shard(NamedTuple):
    size: int
    digest: int
    read: Callable[[int], Iterator[Document]]
    """From that document on."""

    @classmethod
    def counted(cls, documents: Callable[[], Iterable[Document]]) -> "Shard":
        """Reads it through once, so that a fault stops a run before it starts."""
        size = digest = 0
        for document in documents():
            size, digest = size + 1, zlib.crc32(document.text.encode(), digest)
        return cls(size, digest, lambda start: islice(documents(), start, None))


@runtime_checkable
class Documents(Protocol):
    def shards(self, split: str) -> Sequence[Shard]:
        """Of `train` or `dev`. There may be none for `dev`."""


@dataclass(frozen=True)
class DocumentsIn:
    data: Data
    column: str | None = None
    main: str = "train"
    """Which of its splits, if it has any, is given as `train`."""

    def shards(self, split: str) -> Sequence[Shard]:
        if not isinstance(self.data, str | os.PathLike):
            items = enumerate(self.data if split == "train" else (), start=1)
            return self._held(
                each if isinstance(each, Example) else item_of(each, f"Record {number}")
                for number, each in items
            )
        if piped := standard_input(os.fspath(self.data)):
            return [Shard.counted(partial(self._in_file, piped))] if split == "train" else []
        name, own, named = parted(os.fspath(self.data), self.main if split == "train" else split)
        if named and split != "train":
            return []
        if is_aeslc(path := Path(name)) or is_release(name):
            if split != "train" and not has_split(name, split):
                return []
            return self._held(read(name, Columns(input=self.column), split=own).examples)
        if not (name and path.exists()):
            raise DataError(f"{name} is no file, folder or known data set.")
        files = _files_of(path, own, is_main=split == "train", required=named)
        return [Shard.counted(partial(self._in_file, file)) for file in files]

    def _held(self, items: Iterable[Record | Example]) -> list[Shard]:
        return [Shard.counted([piece].copy) for piece in self._in_items(items)]

    def _in_file(self, path: Path) -> Iterator[Document]:
        if format_of(path) in _PROSE:
            return _pieces(stream_lines(path), str(path))
        if format_of(path) not in _READERS:
            raise DataError(f"{path}: save documents as one of {', '.join((*_PROSE, *_READERS))}.")
        return self._in_items(_READERS[format_of(path)](path, self._names))

    @property
    def _names(self) -> Sequence[str]:
        return [column_key(self.column)] if self.column else DOCUMENT_COLUMNS

    def _in_items(self, items: Iterable[Record | Example]) -> Iterator[Document]:
        """The first record settles the column."""
        names: list[str] = []
        for item in items:
            if isinstance(item, Record):
                cells = {column_key(name): cell for name, cell in item.cells}
                known = [name for name in ("", *self._names) if name in cells]
                names = names or known or ([] if self.column else [*cells])
                if len(names) != 1 or names[0] not in cells:
                    raise DataError(
                        f"{item.origin}: name the column of documents with --input, and give it "
                        f"to every record. This one has: {', '.join(cells)}."
                    )
                texts = texts_in(cells[names[0]], item.origin)
            elif item.facts and not any(fact.attribute for fact in item.facts):
                texts = [fact.value for fact in item.facts]
            else:
                raise DataError(f"{item.origin} holds facts, and gaps need a document.")
            yield from _pieces("\n\n".join(texts).splitlines(keepends=True), item.origin)


def _pieces(lines: Iterable[str], origin: str) -> Iterator[Document]:
    """A long text is divided at a paragraph's end, or failing that at a line's."""
    piece, size = list[str](), 0
    for line in lines:
        if size or not line.isspace():
            piece.append(line)
            size += len(line)
        if size > _PIECE_CHARACTERS * (1 if line.isspace() else 2):
            yield Document("".join(piece), origin)
            piece, size = [], 0
    if size:
        yield Document("".join(piece), origin)


def _files_of(path: Path, split: str, *, is_main: bool, required: bool) -> list[Path]:
    """Files that are named for no split are the training split, unless others are named so."""
    if path.is_file():
        return [path] if is_main else []
    found = [file for file in files_under(path) if not _NOTES.fullmatch(file.stem)]
    splits = Folder(path, set(_READERS)).splits
    for file in (file for file in found if format_of(file) in _PROSE):
        splits.setdefault(_split_of_prose(file.relative_to(path)), []).append(file)
    if not is_main:
        return splits.get(split, []) if len(splits) > 1 else []
    if len(splits) > 1 or required:
        splits.setdefault("train", splits.get(None, []))
        if not splits.get(split):
            raise DataError(f"{path} has no {split} split. Name another, as in {path}:dev.")
    chosen = splits[split] if split in splits else next(iter(splits.values()), [])
    if others := sorted(set(found).difference(chosen, *(splits.get(s, ()) for s in SPLITS))):
        log.warning(
            "%d files are not read, being no text or in no split: %s.", len(others), others[0]
        )
    return chosen


def _split_of_prose(name: Path) -> str | None:
    """Only a whole name counts, since a text may well be about training or tests."""
    parts = (part for each in name.parts for part in each.lower().split("."))
    return next(
        (s for part in parts for s, word in SPLITS.items() if re.fullmatch(word, part)), None
    )
