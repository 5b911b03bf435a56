"""AESLC (Zhang and Tetreault 2019): e-mails with their subject lines, unpacked or not."""

import re
import tarfile
from collections.abc import Iterator
from pathlib import Path

from verbalize.errors import DataError
from verbalize.records.examples import Example, Fact
from verbalize.records.files import check_unpacked, read_text
from verbalize.records.folders import SPLITS

_FOLDER, _ENDING = "enron_subject_line", ".subject"
_MAIL = re.compile(r"(?s)(.*?)\n@subject\r?\n([^\n]*)")


def is_aeslc(path: Path) -> bool:
    homes = (home / split for home in (path, path / _FOLDER) for split in SPLITS)
    return _archive(path).is_file() or any(any(home.glob(f"*{_ENDING}")) for home in homes)


def read_aeslc(path: Path, split: str) -> list[Example]:
    """The sender's subject is the one reference, as in PEGASUS's scores."""
    examples = []
    for name, content in sorted(_files(path, split)):
        if not (mail := _MAIL.match(content)) or not (mail[1].strip() and mail[2].strip()):
            raise DataError(f"{path}, {name} needs a body, a line @subject, and the subject.")
        examples.append(Example((Fact("", "", mail[1].strip()),), (mail[2].strip(),), name))
    return examples


def _archive(path: Path) -> Path:
    return path / f"{_FOLDER}.tar.gz"


def _files(path: Path, split: str) -> Iterator[tuple[str, str]]:
    if not _archive(path).is_file():
        files = (f for home in (path, path / _FOLDER) for f in home.glob(f"{split}/*{_ENDING}"))
        yield from ((f"{split}/{file.name}", read_text(file)) for file in files)
        return
    try:
        with tarfile.open(_archive(path), "r|gz") as archive:
            for member in archive:
                check_unpacked(_archive(path), member.offset_data + member.size)
                name = member.name.removeprefix(f"{_FOLDER}/")
                if name.startswith(f"{split}/") and (file := archive.extractfile(member)):
                    yield name, file.read().decode()
    except (tarfile.TarError, UnicodeDecodeError) as error:
        raise DataError(f"{_archive(path)} is damaged: {error}. Copy it again.") from None
