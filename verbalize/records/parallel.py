"""Line-aligned parallel text: `train.en` beside `train.ja`, or `train/informal` and `formal`.

A side is named as a column is. Numbered files are its references: `test.simp.0`, `formal.ref0`.
"""

import io
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from verbalize.errors import DataError
from verbalize.records.examples import Example, Fact
from verbalize.records.files import read_text
from verbalize.records.folders import files_under, split_of

log = logging.getLogger(__name__)

USUAL_SIDES = {"src": "tgt", "source": "target", "informal": "formal", "orig": "simp"}


class _Name(NamedTuple):
    path: Path
    stem: str
    side: str
    is_rewrite: bool
    number: int | None


def _names(files: Sequence[Path], side: str | None = None) -> list[_Name]:
    """Of the files of a side, or of any."""
    named = re.escape(side.lower()) if side else "[a-z]+"
    pattern = rf"(|.*?[._-])({named})(?:[._]?(ref)?[._]?(\d\d?))?(?:\.txt)?(?:\.gz)?"
    unpacked = set(files)
    files = [f for f in files if f.suffix != ".gz" or f.with_suffix("") not in unpacked]
    matches = {file: re.fullmatch(pattern, file.name.lower()) for file in files}
    return [
        _Name(file, found[1], found[2], bool(found[3]), int(found[4]) if found[4] else None)
        for file, found in matches.items()
        if found
    ]


@dataclass(frozen=True)
class Parallel:
    root: Path
    source: str
    target: str | None
    files: Sequence[Path]

    @classmethod
    def find(cls, path: Path, source: str | None, target: str | None) -> "Parallel | None":
        """Those of a folder, or the one file of source texts with its references."""
        files = files_under(path) if path.is_dir() else sorted(path.parent.glob("*"))
        for side in [source] if source else USUAL_SIDES:
            found = cls(path, side, target or USUAL_SIDES.get(side), files)
            if found.sources and (source or _names(files, found.target)):
                if side == found.target:
                    raise DataError(f"'{side}' cannot be both the input and the target.")
                return found
        return None

    @property
    def sources(self) -> list[_Name]:
        files = self.files if self.root.is_dir() else [self.root]
        return [name for name in _names(files, self.source) if name.number is None]

    def examples(self, split: str, *, required: bool) -> list[Example]:
        """One for each line, even where a line is repeated, as published scores count them."""
        sources = self.sources
        if self.root.is_file():
            return list(self._examples(sources[0]))
        splits = [_split(name.path, self.root) for name in sources]
        if required or len(set(splits)) > 1:
            sources = [name for name, own in zip(sources, splits, strict=True) if own == split]
        if not sources:
            found = ", ".join(f"{self.root}:{each}" for each in dict.fromkeys(splits) if each)
            raise DataError(f"{self.root} has no {split} split. It has {found or 'no splits'}.")
        if len(sources) > 1:
            log.info("The inputs are those of %s.", ", ".join(str(name.path) for name in sources))
        return [example for source in sources for example in self._examples(source)]

    def _examples(self, source: _Name) -> Iterator[Example]:
        texts, references = _lines(source.path), []
        for name in self._references(source):
            references.append(_lines(name.path, len(texts)))
            if len(references[-1]) != len(texts):
                raise DataError(
                    f"{source.path} has {len(texts)} lines, but {name.path} has "
                    f"{len(references[-1])}. Each line must stand beside its counterpart."
                )
        for number, (text, *own) in enumerate(zip(texts, *references, strict=True), start=1):
            origin = f"{source.path}, line {number}"
            if text:
                yield Example((Fact("", "", text),), tuple(filter(None, own)), origin)
            elif any(own):
                raise DataError(f"{origin} is empty, but its counterpart is not.")
            else:
                log.warning("%s is empty, and is no input.", origin)

    def _references(self, source: _Name) -> list[_Name]:
        """Beside `formal.ref0`, GYAFC's `formal` holds the sources of the other direction."""
        beside = [file for file in self.files if file.parent == source.path.parent]
        names = [n for n in _names(beside, self.target) if self.target and n.stem == source.stem]
        goes_both_ways = any(name.is_rewrite for name in _names(beside, self.source))
        rewrites = [name for name in names if name.is_rewrite and goes_both_ways]
        return sorted(rewrites or names, key=lambda name: name.number or 0)


def sides_in(folder: Path) -> dict[str, set[str]]:
    """By split, what may be the names of its sides."""
    sides: dict[str, set[str]] = {}
    for name in _names(files_under(folder)):
        if split := _split(name.path, folder):
            sides.setdefault(split, set()).add(name.side)
    return {split: own for split, own in sides.items() if len(own) > 1}


def _split(file: Path, folder: Path) -> str | None:
    parts = ("dev" if part.lower() == "tune" else part for part in file.relative_to(folder).parts)
    return split_of(Path(*parts))


def _lines(path: Path, expected: int = 0) -> list[str]:
    """Without the empty ones at the end, as far as they are not expected."""
    lines = [line.strip() for line in io.StringIO(read_text(path), newline="\n")]
    while len(lines) > expected and not lines[-1]:
        lines.pop()
    return lines
