"""Blind rating sheets: making one with its key, and reading it back as a rater saved it."""

import logging
import os
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from verbalize.errors import DataError, SettingError
from verbalize.metrics.outputs import Outputs, texts_for
from verbalize.metrics.premises import premise_of
from verbalize.models.folder import read_json, write_json
from verbalize.records.delimited import grid_in
from verbalize.records.entailment import CONTRADICTION
from verbalize.records.files import OPENING, format_of, read_bytes, staged
from verbalize.records.grids import Grid, Row
from verbalize.records.reading import Data, read, read_labelled
from verbalize.records.rows import column_key
from verbalize.records.workbooks import read_workbook
from verbalize.reports.tables import Table

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
SHEET, KEY = "sheet.csv", "key.json"
REFERENCE = "reference"
SCALES = {"entailment": 5, "grammar": 3}
"""Each runs from 1, and more is better."""
_ID_LETTERS, _ID_LENGTH = list("bcdfghjkmnpqrstvwxz"), 10  # No number, date or word.

Ratings = dict[str, dict[str, int]]
"""By scale and by id. What was left blank is absent."""


@dataclass(frozen=True)
class Item:
    id: str
    kind: str
    premise: str
    sentence: str
    reranked_by: str | None = None


@dataclass(frozen=True)
class Key:
    format_version: int
    kinds: list[str]
    items: list[Item]


def sheet(
    data: Data,
    systems: Mapping[str, Outputs],
    out: str | os.PathLike[str],
    *,
    premises: int = 300,
    seed: int = 0,
) -> Path:
    """Writes a sheet and its key into the new folder `out`, and returns the sheet's path.

    Each premise comes with its entailed hypothesis, each system's sentence and its contradiction.
    """
    if (folder := Path(out)).is_file() or any(folder.glob("*")):
        raise DataError(f"{folder} is not an empty folder, and may hold a key. Choose a new --out.")
    if premises < 1 or {REFERENCE, CONTRADICTION} & systems.keys():
        raise SettingError(
            f"Give at least 1 premise, and name no system {REFERENCE} or {CONTRADICTION}."
        )
    rng, sentences = np.random.default_rng(seed), _sentences(data, systems)
    if len(candidates := list(sentences)) < premises:
        log.warning("Only %d premises have an entailment and a contradiction.", len(candidates))
    chosen = [candidates[place] for place in rng.permutation(len(candidates))[:premises]]
    pairs = [
        (kind, premise, text) for premise in chosen for kind, text in sentences[premise].items()
    ]
    # By the content, so that no other sheet's key fits.
    ids = np.random.default_rng([seed, zlib.crc32(repr(pairs).encode())])
    items = [
        Item(
            "".join(ids.choice(_ID_LETTERS, _ID_LENGTH)),
            kind,
            premise,
            str(text),
            getattr(text, "reranked_by", None),
        )
        for kind, premise, text in (pairs[place] for place in rng.permutation(len(pairs)))
    ]
    kinds = [REFERENCE, *systems, CONTRADICTION]
    with staged(folder) as partial:
        # Without the byte-order mark, Excel would not take it for UTF-8.
        (partial / SHEET).write_text(f"{_blind(items).spelled('csv')}\n", "utf-8-sig")
        write_json(partial / KEY, Key(FORMAT_VERSION, kinds, items))
    return folder / SHEET


def _sentences(data: Data, systems: Mapping[str, Outputs]) -> dict[str, dict[str, str]]:
    """By premise and kind."""
    contradictions = {
        p.premise: p.hypothesis for p in read_labelled(data) if p.label == CONTRADICTION
    }
    examples = read(data).examples
    texts = {name: texts_for(examples, outputs) for name, outputs in systems.items()}
    sentences = {
        premise: {
            REFERENCE: example.references[0],
            **{name: own[place] for name, own in texts.items()},
            CONTRADICTION: contradictions[premise],
        }
        for place, example in enumerate(examples)
        if (premise := premise_of(example)) in contradictions
    }
    if not sentences:
        raise DataError("No premise has both an entailed hypothesis and a contradiction.")
    return sentences


def _blind(items: list[Item]) -> Table:
    """A system that writes only lower case would be known by it, so then all are shown in it."""
    cased = {item.kind for item in items if item.sentence != item.sentence.lower()}
    shown = str if cased == {item.kind for item in items} else str.lower
    rows = [[each.id, each.premise, shown(each.sentence), *[""] * len(SCALES)] for each in items]
    scales = [f"{name} (1-{levels})" for name, levels in SCALES.items()]
    return Table(["id", "premise", "sentence", *scales], rows)


def read_key(path: Path) -> Key:
    path = path / KEY if path.is_dir() else path
    if not path.exists():
        raise DataError(f"{path} does not exist. Give the {KEY} that was made with the sheet.")
    return read_json(path, Key, FORMAT_VERSION)


def read_ratings(path: Path, key: Key) -> Ratings:
    """Rows may be in any order, and columns may be added, moved or taken out."""
    items, seen = {item.id: item for item in key.items}, set[str]()
    ratings: Ratings = {scale: {} for scale in SCALES}
    (_, header), *rows = _grid(path).rows or [Row(1, [])]
    places, sentences = _places(header, path), {item.sentence.lower() for item in key.items}
    for number, cells in rows:
        origin, row = (
            f"{path}, row {number}",
            {n: "".join(cells[p : p + 1]) for n, p in places.items()},
        )
        if not (name := row["id"].lower()) and row.get("sentence", "").lower() not in sentences:
            continue  # Such as a sum below the rows.
        if name not in items or name in seen:
            fault = "comes twice." if name in seen else "is not in the key. Is it another sheet's?"
            raise DataError(f"{origin}: the id '{name:.20}' {fault}")
        _check_sentence(row.get("sentence"), items[name], origin)
        seen.add(name)
        for scale in filter(row.get, SCALES):
            ratings[scale][name] = _rating(row[scale], scale, origin)
    if not ratings["entailment"]:
        raise DataError(f"{path} has no ratings of entailment.")
    for scale, own in ratings.items():
        if len(own) < len(items):
            log.warning("%s rates the %s of %d of %d pairs.", path, scale, len(own), len(items))
    return ratings


def _grid(path: Path) -> Grid:
    if format_of(path) == ".xlsx":
        return read_workbook(path)
    if format_of(path) not in (".csv", ".tsv", ".txt"):
        raise DataError(f"{path}: save the sheet as CSV or .xlsx.")
    # Ids and ratings are ASCII, so it does not matter what the spreadsheet made of the rest.
    text = read_bytes(path).decode(OPENING.get().encoding, errors="replace")
    if "\0" in text:
        raise DataError(f"{path} is UTF-16 or no text. Save it as CSV, or give --encoding utf-16.")
    return grid_in(text.removeprefix("\ufeff"), path)


def _places(header: list[str], path: Path) -> dict[str, int]:
    names = [column_key(cell.partition("(")[0].strip()) for cell in header]
    for name in "id", *SCALES:
        if names.count(name) > 1 or (name not in names and name != "grammar"):
            raise DataError(f"{path} must have one column '{name}'. Keep the sheet's header.")
    return {name: names.index(name) for name in ("id", "sentence", *SCALES) if name in names}


def _check_sentence(shown: str | None, item: Item, origin: str) -> None:
    """Half of its words suffice, since a spreadsheet or a rater may have changed some."""
    if shown is None:
        return
    found, due = (set(re.findall("[a-z]+", text.lower())) for text in (shown, item.sentence))
    if 2 * len(found & due) < len(due):
        raise DataError(
            f"{origin}: the id is that of '{item.sentence:.60}'. Was a column sorted on its own, "
            "or is this another sheet's key?"
        )


def _rating(cell: str, scale: str, origin: str) -> int:
    whole = re.fullmatch(r"'?([0-9])(?:[.,]0*)?", cell)
    if not (whole and 1 <= int(whole[1]) <= SCALES[scale]):
        raise DataError(
            f"{origin}: {scale} is '{cell:.20}'. Give 1 to {SCALES[scale]}, or nothing."
        )
    return int(whole[1])
