"""Which files of a folder make up a split."""

import logging
import re
from itertools import takewhile
from pathlib import Path

from verbalize.errors import DataError
from verbalize.records.examples import in_words
from verbalize.records.files import format_of
from verbalize.records.twt import twt_files
from verbalize.records.webnlg import TEST_FILES

log = logging.getLogger(__name__)

SPLITS = {
    "train": r"train(ing)?",
    "dev": r"dev(el|elopment)?|val(id|idation)?",
    "test": r"test(ing)?",
}


class Folder:
    def __init__(self, path: Path, suffixes: set[str]) -> None:
        found = [file for file in files_under(path) if format_of(file) in suffixes]
        files, self._passed_over = _without_copies(found)
        files = twt_files(files)
        names = [_words(file.relative_to(path).with_suffix("")) for file in files]
        # What all names begin with tells nothing, as in blood_test_train and blood_test_dev.
        shared = _shared_beginning(names) if len(names) > 1 else 0
        self._path = path
        self.splits: dict[str | None, list[Path]] = {}
        whole_tests = {file.parent for file in files if file.name in TEST_FILES}
        for file, words in zip(files, names, strict=True):
            if file.parent not in whole_tests or file.name in TEST_FILES:
                self.splits.setdefault(_split_named(words[shared:], file), []).append(file)

    @property
    def is_divided(self) -> bool:
        return len(self.splits) > 1

    def all_files(self) -> list[Path]:
        return [file for files in self.splits.values() for file in files]

    def files_of(self, split: str) -> list[Path]:
        if split not in self.splits:
            found = ", ".join(f"{self._path}:{name}" for name in self.splits if name) or "no splits"
            raise DataError(
                f"{self._path} has no {split} split. It has {found}. Name a split or a file."
            )
        if passed_over := ", ".join(file.name for file in self._passed_over[:5]):
            log.warning(
                "Not read from %s, being .txt among other data: %s.", self._path, passed_over
            )
        if unsplit := self.splits.get(None):
            names = ", ".join(file.name for file in unsplit[:5])
            log.warning("Not read from %s, being named for no split: %s.", self._path, names)
        return self.splits[split]


def files_under(folder: Path) -> list[Path]:
    """At any depth, apart from hidden ones and the locks of open workbooks."""
    return [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file()
        and not any(p.startswith((".", "~$")) for p in file.relative_to(folder).parts)
    ]


def split_of(name: Path) -> str | None:
    return _split_named(_words(name), name)


def _without_copies(found: list[Path]) -> tuple[list[Path], list[Path]]:
    """The files to read, and the text files that are named for a split and yet are not read.

    Beside other data, text files are notes or, as in SNLI, the same data again.
    """
    present = set(found)
    files = [f for f in found if f.suffix != ".gz" or f.with_suffix("") not in present]
    texts, others = ([f for f in files if (format_of(f) == ".txt") == is_] for is_ in (True, False))
    named = [file for file in texts if _names_a_split(file.name)]
    if not others or (
        named and not any(_names_a_split(f"{f.parent.name} {f.name}") for f in others)
    ):
        return named or texts, []
    stems = {file.with_suffix("") for file in others}
    return others, [
        f for f in named if f.with_suffix("") not in stems and f.parent == others[0].parent
    ]


def _names_a_split(name: str) -> bool:
    return bool(re.search(rf"\b({'|'.join(SPLITS.values())})\b", " ".join(_words(Path(name)))))


def _words(path: Path) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+|/", in_words(path.as_posix()).lower())


def _shared_beginning(names: list[list[str]]) -> int:
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False))))


def _split_named(words: list[str], file: Path) -> str | None:
    """The outermost folder or file name that names a split decides."""
    for part in " ".join(words).split("/"):
        named = [s for s, word in SPLITS.items() if re.search(rf"\b({word})(set|data)?\b", part)]
        if len(named) > 1:
            raise DataError(
                f"{file} is named for both {named[0]} and {named[1]}. Rename or move it, or give "
                "a file in place of the folder."
            )
        if named:
            return named[0]
    return None
