"""Opens users' files, and makes folders for them."""

import gzip
import itertools
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from verbalize.errors import DataError

MAX_FILE_BYTES, MAX_LINE_BYTES = 2**30, 2**24
_PACKED = ".gz"
_UNPACKING_ERRORS = gzip.BadGzipFile, EOFError, zlib.error


def read_bytes(path: Path) -> bytes:
    if not path.exists():
        raise DataError(f"{path} does not exist.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise DataError(f"{path} is larger than 1 GiB. Split it into a folder of smaller files.")
    return _unpacked(path) if path.suffix.lower() == _PACKED else path.read_bytes()


def stream_lines(path: Path) -> Iterator[str]:
    """With their ends, from a file of any size."""
    if not path.is_file():
        raise DataError(f"{path} is no file.")
    with gzip.open(path) if path.suffix.lower() == _PACKED else path.open("rb") as file:
        for number in itertools.count(1):
            try:
                line = file.readline(MAX_LINE_BYTES + 1)
                if len(line) > MAX_LINE_BYTES:
                    raise DataError(f"{path}, line {number} is longer than 16 MiB.")
                text = line.decode("utf-8" if number > 1 else "utf-8-sig")
            except _UNPACKING_ERRORS as error:
                raise _damaged(path, error) from None
            except UnicodeDecodeError:
                raise _not_utf8(path, number) from None
            if not line:
                return
            yield text


def format_of(path: Path) -> str:
    """
    >>> format_of(Path("dev.JSONL.gz"))
    '.jsonl'
    """
    return Path(path.name.lower().removesuffix(_PACKED)).suffix


def _unpacked(path: Path) -> bytes:
    try:
        with gzip.open(path) as packed:
            content = packed.read(MAX_FILE_BYTES + 1)
    except _UNPACKING_ERRORS as error:
        raise _damaged(path, error) from None
    if len(content) > MAX_FILE_BYTES:
        raise DataError(f"{path} unpacks to over 1 GiB. Split it into a folder of smaller files.")
    return content


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A folder to write into, which then becomes `folder`: whole, or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        partial = Path(scratch, "partial")
        partial.mkdir()
        yield partial
        partial.replace(folder)


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise _not_utf8(path, error.object.count(b"\n", 0, error.start) + 1) from None


def _not_utf8(path: Path, line: int) -> DataError:
    return DataError(
        f"{path}, line {line}: the text is not UTF-8. Save the file as UTF-8 "
        "(in Excel, 'CSV UTF-8')."
    )


def _damaged(path: Path, error: Exception) -> DataError:
    return DataError(f"{path} is damaged: {error}. Copy or download it again.")
