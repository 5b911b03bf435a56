"""Opens users' files, and makes folders for them."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from verbalize.errors import DataError

MAX_FILE_BYTES = 2**30


def read_bytes(path: Path) -> bytes:
    if not path.exists():
        raise DataError(f"{path} does not exist.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise DataError(f"{path} is larger than 1 GiB. Split it into a folder of smaller files.")
    return path.read_bytes()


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
