"""Opens users' files, and makes folders for them."""

import gzip
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from verbalize.errors import DataError

MAX_FILE_BYTES = 2**30
_PACKED = ".gz"


def read_bytes(path: Path) -> bytes:
    if not path.exists():
        raise DataError(f"{path} does not exist.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise DataError(f"{path} is larger than 1 GiB. Split it into a folder of smaller files.")
    return _unpacked(path) if path.suffix.lower() == _PACKED else path.read_bytes()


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
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"{path} is damaged: {error}. Copy or download it again.") from None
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
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DataError(
            f"{path}, line {line}: the text is not UTF-8. Save the file as UTF-8 "
            "(in Excel, 'CSV UTF-8')."
        ) from None
