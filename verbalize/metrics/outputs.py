"""Reads the texts to be scored and their references, and checks that they belong together."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import nullcontext
from pathlib import Path
from typing import Protocol

from verbalize.errors import DataError
from verbalize.metrics.output_tables import output_name, outputs_in_table
from verbalize.records.columns import Columns
from verbalize.records.delimited import has_tabs
from verbalize.records.examples import Example
from verbalize.records.files import format_of, opening, read_text, standard_input
from verbalize.records.formats import GRIDS, JSON
from verbalize.records.json_files import json_values
from verbalize.records.reading import Data, read

MAX_TEXT_CHARACTERS = 100_000


class HasText(Protocol):
    @property
    def text(self) -> str: ...


class Reranked(str):
    """A text that remembers the judge which chose it."""

    reranked_by: str


Outputs = str | os.PathLike[str] | Iterable[str | HasText | Mapping[str, object]]


def read_examples(data: Data, columns: Columns) -> list[Example]:
    """Any DATA, or a text file of references alone."""
    is_text = isinstance(data, str | os.PathLike) and format_of(Path(data)) == ".txt"
    if isinstance(data, str | os.PathLike) and is_text and not has_tabs(read_text(Path(data))):
        examples = _bare_references(Path(data))
    else:
        dataset = read(data, columns)
        dataset.require_references()
        examples = dataset.examples
    for example in examples:
        _check_length(max(example.references, key=len), f"{example.origin}: a reference")
    return examples


def texts_for(examples: Sequence[Example], outputs: Outputs) -> list[str]:
    """One for each example."""
    where = "There are"
    if isinstance(outputs, str | os.PathLike):
        name, where = "stdin:txt" if outputs == "-" else os.fspath(outputs), f"{outputs} has"
        path = standard_input(name) or Path(name)
        is_table = format_of(path) in GRIDS
        # What `generate` wrote is UTF-8, whatever its data is.
        with opening() if format_of(path) in JSON or outputs == "-" else nullcontext():
            outputs = outputs_in_table(path, examples) if is_table else _in_lines(path)
    if isinstance(outputs, Mapping | Set):
        raise DataError("Give the outputs as a list, in the order of the inputs.")
    texts = list(map(_text_of, outputs))
    if len(texts) != len(examples):
        advice = _cause_of_mismatch(texts, examples)
        raise DataError(f"{where} {len(texts)} outputs for {len(examples)} inputs. {advice}")
    for number, text in enumerate(texts, start=1):
        _check_length(text, f"Output {number}")
    return texts


def _lines(text: str) -> list[str]:
    # Not splitlines, which also cuts at characters that may stand inside a text.
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _bare_references(path: Path) -> list[Example]:
    """One a line, or, if there are empty lines, a block of lines for each input."""
    lines = [line.strip() for line in _lines(read_text(path).strip())]
    if not lines:
        raise DataError(f"{path} holds no references.")
    blocks = "\n".join(lines).split("\n\n") if "" in lines else lines
    groups = [block.strip().split("\n") for block in blocks if block.strip()]
    return [Example((), tuple(group), f"{path}, input {n}") for n, group in enumerate(groups, 1)]


def _in_lines(path: Path) -> list[str]:
    """Reads `generate`'s JSON lines, or one text a line. An empty line is an empty text."""
    lines = _lines(text := read_text(path))
    first = next(filter(str.strip, lines), "")
    if path.suffix.lower() not in (".json", ".jsonl") and not _is_object(first):
        return lines
    outputs = []
    for line, value in json_values(text, path):
        for item in value if isinstance(value, list) else [value]:
            judge = _field(item, "reranked_by")
            if isinstance(item, dict):
                item = item[output_name(item, f"{path}, line {line}", also=("text",))]
            if not isinstance(item, str):
                raise DataError(f"{path}, line {line}: an output is a text, not {item!r:.60}.")
            outputs.append(chosen_by(judge, item))
    return outputs


def _is_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _text_of(output: object) -> str:
    text = output if isinstance(output, str) else _field(output, "text")
    if not isinstance(text, str):
        raise DataError(f"An output is a text, or has one under 'text'. {output!r:.60} is neither.")
    whole = text.encode(errors="replace").decode()  # Half of a surrogate pair cannot be tokenised.
    return chosen_by(_field(output, "reranked_by"), whole)


def _field(output: object, name: str) -> object:
    return output.get(name) if isinstance(output, Mapping) else getattr(output, name, None)


def chosen_by(judge: object, text: str) -> str:
    if not isinstance(judge, str):
        return text
    marked = Reranked(text)
    marked.reranked_by = judge
    return marked


def _check_length(text: str, what: str) -> None:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise DataError(f"{what} has {len(text)} characters. The limit is {MAX_TEXT_CHARACTERS}.")


def _cause_of_mismatch(texts: Sequence[str], examples: Sequence[Example]) -> str:
    if len(texts) == sum(len(example.references) for example in examples):
        return "That is one per reference. Rows with the same facts are one input with one output."
    if not examples[0].facts and any(example.references[1:] for example in examples):
        return "The empty lines among the references were taken to divide the inputs."
    subsets = [example.tags.get("subset") for example in examples]
    if subset := next((s for s in set(subsets) if s and subsets.count(s) == len(texts)), None):
        return f"That is the number of {subset} inputs. Give the outputs for all of them."
    if len(texts) > len(examples) and not all(texts):
        return "An empty line counts as an output."
    if len(texts) == len(examples) + 1:
        return "If the first line is a header, remove it."
    return "Give one output per input, in order, from the same release and split."
