"""Unlabelled documents, which are read as they are needed and never all at once."""

import logging
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

from verbalize.errors import DataError
from verbalize.records.aeslc import is_aeslc
from verbalize.records.catalog import RELEASES
from verbalize.records.columns import Columns
from verbalize.records.delimited import stream_delimited
from verbalize.records.examples import Example
from verbalize.records.files import format_of, stream_lines
from verbalize.records.folders import files_under, split_of
from verbalize.records.json_files import item_of, read_json, stream_json
from verbalize.records.reading import Data, has_split, parted, read
from verbalize.records.rows import Record, column_key, texts_in

log = logging.getLogger(__name__)

_USUAL_COLUMNS = "document", "article", "text", "body", "content"
_PIECE_CHARACTERS = 20_000
_PROSE = ".txt", ".md"
_READERS: dict[str, Callable[[Path], Iterable[Record | Example]]] = {
    ".csv": stream_delimited,
    ".tsv": stream_delimited,
    ".jsonl": stream_json,
    ".ndjson": stream_json,
    ".json": read_json,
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
        name, own, named = parted(os.fspath(self.data), self.main if split == "train" else split)
        if named and split != "train":
            return []
        if is_aeslc(path := Path(name)) or (name in RELEASES and not path.exists()):
            if split != "train" and not has_split(name, split):
                return []
            return self._held(read(name, Columns(input=self.column), split=own).examples)
        if not (name and path.exists()):
            raise DataError(f"{name} is no file, folder or known data set.")
        files = _files_of(path, own, is_main=split == "train", required=named)
        return [Shard.counted(partial(self._in_file, file)) for file in files]

    def _held(self, items: Iterable[Record | Example]) -> list[Shard]:
        return [Shard.counted([piece].copy) for item in items for piece in self._in_item(item)]

    def _in_file(self, path: Path) -> Iterator[Document]:
        if format_of(path) in _PROSE:
            return _pieces(stream_lines(path), str(path))
        if format_of(path) not in _READERS:
            raise DataError(f"{path}: save documents as one of {', '.join((*_PROSE, *_READERS))}.")
        return (each for item in _READERS[format_of(path)](path) for each in self._in_item(item))

    def _in_item(self, item: Record | Example) -> Iterator[Document]:
        if isinstance(item, Record):
            texts = texts_in(self._cell(item), item.origin)
        elif item.facts and not any(fact.attribute for fact in item.facts):
            texts = [fact.value for fact in item.facts]
        else:
            raise DataError(f"{item.origin} holds facts, and gaps need a document.")
        return _pieces("\n\n".join(texts).splitlines(keepends=True), item.origin)

    def _cell(self, record: Record) -> object:
        cells = {column_key(name): cell for name, cell in record.cells}
        only = [*cells] if len(cells) == 1 else []
        for name in ["", column_key(self.column)] if self.column else [*_USUAL_COLUMNS, *only]:
            if name in cells:
                return cells[name]
        raise DataError(
            f"{record.origin}: name the column of documents with --input. It has: "
            f"{', '.join(cells)}."
        )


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
    """A folder has splits only if most names say so, since one text may well be about trains."""
    if path.is_file():
        return [path] if is_main else []
    found = files_under(path)
    files = [file for file in found if format_of(file) in (*_PROSE, *_READERS)]
    if is_main and (others := sorted(set(found) - set(files))):
        log.warning("Not read, being no text: %d files, such as %s.", len(others), others[0])
    splits = {}
    for file in files:
        with suppress(DataError):
            splits[file] = split_of(file.relative_to(path))
    named = list(filter(None, splits.values()))
    if not (required or (2 * len(named) > len(files) and len(set(named)) > 1)):
        return files if is_main else []
    if is_main and split not in named:
        raise DataError(f"{path} has no {split} split. Name another, as in {path}:dev, or a file.")
    if is_main and len(named) < len(files):
        log.warning("Not read, being named for no split: %d files.", len(files) - len(named))
    return [file for file in files if splits.get(file) == split]
