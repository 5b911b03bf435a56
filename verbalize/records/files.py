"""Opens users' files, and makes folders for them."""

import gzip
import io
import itertools
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import NamedTuple

from verbalize.errors import DataError, SettingError

MAX_FILE_BYTES, MAX_LINE_CHARACTERS = 2**30, 2**24
_PACKED = ".gz"
_UNPACKING_ERRORS = gzip.BadGzipFile, EOFError, zlib.error
_STANDARD_INPUT = re.compile(r"-|stdin:([a-z]+)")


class Opening(NamedTuple):
    encoding: str = "utf-8"
    sheet: str | None = None


_USUAL = Opening()
OPENING = ContextVar("opening", default=_USUAL)


@contextmanager
def opening(encoding: str = "utf-8", sheet: str | None = None) -> Iterator[None]:
    """Within it, text files are read in that encoding, and of workbooks that sheet."""
    try:
        "a".encode(encoding)
    except LookupError:
        raise SettingError(f"Unknown encoding '{encoding}'. Try cp1252 or utf-16.") from None
    before = OPENING.set(Opening(encoding, sheet))
    try:
        yield
    finally:
        OPENING.reset(before)


def standard_input(name: str) -> Path | None:
    """If `name` is `-` or like `stdin:ttl`, a file name that stands for what comes in."""
    if not (named := _STANDARD_INPUT.fullmatch(name)):
        return None
    if named[1]:
        return Path(f"<stdin>.{named[1]}")
    first = next(filter(str.strip, stream_lines(Path("<stdin>.txt"))), "")
    return Path("<stdin>.jsonl" if first.lstrip().startswith(("[", "{")) else "<stdin>.csv")


def on_disk(path: Path) -> Path:
    found = Path(_spooled(sys.stdin.buffer).name) if path.stem == "<stdin>" else path
    if not found.exists():
        raise DataError(f"{path} does not exist.")
    return found


@cache
def _spooled(stream: io.BufferedReader) -> "tempfile._TemporaryFileWrapper[bytes]":
    """A pipe can be read only once."""
    copy = tempfile.NamedTemporaryFile()  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.flush()
    return copy


@contextmanager
def _opened(path: Path) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    stored = on_disk(path)
    try:
        with gzip.open(stored) if path.suffix.lower() == _PACKED else stored.open("rb") as file:
            yield file
    except _UNPACKING_ERRORS as error:
        raise DataError(f"{path} is damaged: {error}. Copy or download it again.") from None


def read_bytes(path: Path) -> bytes:
    if on_disk(path).stat().st_size > MAX_FILE_BYTES:
        raise DataError(f"{path} is larger than 1 GiB. Split it into a folder of smaller files.")
    content = io.BytesIO()
    with _opened(path) as file:
        while content.write(file.read(2**20)):
            check_unpacked(path, content.tell())
    return content.getvalue()


def check_unpacked(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise DataError(f"{path} unpacks to over 1 GiB. Split it into a folder of smaller files.")


def read_text(path: Path) -> str:
    try:
        return _as_text(read_bytes(path).decode(OPENING.get().encoding), path, 1)
    except UnicodeError as error:
        raise _other_encoding(path, 1 + _lines_before(error)) from None


def stream_lines(path: Path) -> Iterator[str]:
    """With their ends, from a file of any size."""
    if not on_disk(path).is_file():
        raise DataError(f"{path} is no file.")
    with _opened(path) as file, io.TextIOWrapper(file, OPENING.get().encoding, None, "\n") as text:
        for number in itertools.count(1):
            try:
                line = text.readline(MAX_LINE_CHARACTERS + 1)
            except UnicodeError as error:
                raise _other_encoding(path, number + _lines_before(error)) from None
            if len(line) > MAX_LINE_CHARACTERS:
                raise DataError(f"{path}, line {number} is longer than 16 MiB.")
            if not line:
                return
            yield _as_text(line, path, number)


def format_of(path: Path) -> str:
    """
    >>> format_of(Path("dev.JSONL.gz"))
    '.jsonl'
    """
    return Path(path.name.lower().removesuffix(_PACKED)).suffix


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A folder to write into, which then becomes `folder`: whole, or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        partial = Path(scratch, "partial")
        partial.mkdir()
        yield partial
        partial.replace(folder)


def _as_text(text: str, path: Path, line: int) -> str:
    if "\0" in text:  # Which is how UTF-16 looks in any other encoding.
        raise _other_encoding(path, line + text.count("\n", 0, text.index("\0")))
    return text.removeprefix("\ufeff").replace("\n\ufeff", "\n")  # Files may be joined.


def _lines_before(error: UnicodeError) -> int:
    return error.object.count(b"\n", 0, error.start) if isinstance(error, UnicodeDecodeError) else 0


def _other_encoding(path: Path, line: int) -> DataError:
    return DataError(
        f"{path}, line {line}: the text is not {OPENING.get().encoding.upper()}. Save the file as "
        "UTF-8 (in Excel, 'CSV UTF-8'), or name its --encoding, such as cp1252 or utf-16."
    )
