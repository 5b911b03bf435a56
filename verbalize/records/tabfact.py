"""TabFact's repository (Chen et al. 2020): its entailed statements, each with its table."""

import json
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from verbalize.errors import DataError
from verbalize.records.examples import Example, table_example
from verbalize.records.files import MAX_FILE_BYTES, read_text
from verbalize.records.tables import Table
from verbalize.records.totto import in_format

_SPLIT_NAMES = {"train": "train", "dev": "val", "test": "test"}
TABFACT_TAGS = {"source": "tabfact"}
_MAX_ROWS, _MAX_COLUMNS = 20, 10  # TWT's choice.


def is_tabfact(path: Path) -> bool:
    return (path / "data/train_id.json").is_file() and any(path.glob("data/all_csv*"))


def read_tabfact(folder: Path, split: str) -> list[Example]:
    """The statements as collected, or else those in `tokenized_data`, which are lemmatised."""
    name, examples = _SPLIT_NAMES[split], list[Example]()
    files = sorted(folder.glob("collected_data/r?_training_all.json"))
    files = files or sorted(folder.glob(f"tokenized_data/{name}_examples*.json"))[:1]
    with in_format("TabFact", str(folder)):
        wanted = set(json.loads(read_text(folder / f"data/{name}_id.json")))
        text_of = _table_texts(folder / "data")
        for file in files:
            for key, entry in json.loads(read_text(file)).items():
                if key in wanted:
                    examples += _examples(text_of(key), entry, f"{file}, {key}")
    return examples


def _examples(text: str, entry: list[Any], origin: str) -> Iterator[Example]:
    statements, labels, caption = entry
    rows = [line.split("#") for line in text.split("\n") if line.strip()]
    if len(rows) - 1 <= _MAX_ROWS and len(rows[0]) <= _MAX_COLUMNS:
        table = Table.of_rows(rows, caption)
        for statement, label in zip(statements, labels, strict=True):
            if label == 1 and statement.strip():
                yield table_example(table, [statement.strip()], origin, tags=TABFACT_TAGS)


def _table_texts(data: Path) -> Callable[[str], str]:
    if (data / "all_csv").is_dir():
        return lambda name: read_text(data / "all_csv" / Path(name).name)
    texts, size = {}, 0
    try:
        with tarfile.open(path := data / "all_csv.tar.gz") as archive:
            for member in archive:
                if (size := size + member.size) > MAX_FILE_BYTES:
                    raise DataError(f"{path} holds more than 1 GiB. Unpack it.")
                if member.isfile() and (content := archive.extractfile(member)):
                    texts[Path(member.name).name] = content.read().decode()
    except (tarfile.TarError, EOFError) as error:
        raise DataError(f"{path} is damaged: {error}.") from None
    return texts.__getitem__
