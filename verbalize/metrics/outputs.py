"""Reads the texts to be scored."""

import json
from pathlib import Path

from verbalize.errors import DataError
from verbalize.records.files import read_text
from verbalize.records.json_files import json_values


def read_outputs(path: Path) -> list[str]:
    """Reads `generate`'s JSON lines, or one text a line. An empty line is an empty text."""
    if path.suffix.lower() in (".csv", ".tsv"):
        raise DataError(
            f"{path}: give the outputs as JSON lines, or as plain text with one a line."
        )
    text = read_text(path)
    # Not splitlines, which also cuts at characters that may stand inside a text.
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
    if path.suffix.lower() not in (".json", ".jsonl") and not _is_object(next(iter(lines), "")):
        return lines
    outputs = []
    for line, value in json_values(text, path):
        for item in value if isinstance(value, list) else [value]:
            output = item.get("text") if isinstance(item, dict) else item
            if not isinstance(output, str):
                raise DataError(f'{path}, line {line}: no "text", as `verbalize generate` writes.')
            outputs.append(output)
    return outputs


def _is_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False
