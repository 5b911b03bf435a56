"""Builds the TWT data set (Li et al. 2021): splits that share no table, and cut sentences."""

import json
import logging
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from verbalize.errors import DataError
from verbalize.methods.alignment import aligned
from verbalize.methods.cuts import prefix_of, random_cuts, rule_cuts, word_at
from verbalize.methods.pairs import Chance
from verbalize.records.examples import Example, table_example
from verbalize.records.files import staged
from verbalize.records.folders import SPLITS
from verbalize.records.reading import read, splits_of
from verbalize.records.tabfact import TABFACT_TAGS
from verbalize.records.tables import TITLE_ROW, Table
from verbalize.records.twt import TABLES_FOLDER, first_row, stored_table

log = logging.getLogger(__name__)

_HELD_OUT_SHARE = 0.1
_BE, _INFLECTED = re.compile(r"\bbe\b"), re.compile(r"\b(is|are|was|were)\b")

Splits = dict[str, list[Example]]


def cut(
    *sources: str | os.PathLike[str], out: str | os.PathLike[str], seed: int = 0
) -> dict[str, int]:
    """Writes the new folder `out` in TWT's format, and returns the cuts in each of its files."""
    if (folder := Path(out)).is_file() or any(folder.glob("*")) or folder.resolve() == Path.cwd():
        raise DataError(f"{folder} is in use. Choose a new --out.")
    names = [_name_of(source) for source in sources]
    if not sources or len(set(names)) < len(names):
        raise DataError("Give one or more sources of tables, whose names differ.")
    named = dict(zip(names, divided(*sources, seed=seed), strict=True))
    tables: dict[Table, int] = {}
    files = {
        f"{name}_{'random_' * is_random}{split}.jsonl": list(
            _records(name, examples, Chance(seed, split, 0) if is_random else None, tables)
        )
        for name, splits in named.items()
        for split, examples in splits.items()
        for is_random in (True, False)
    }
    with staged(folder) as partial:
        (partial / TABLES_FOLDER).mkdir()
        for table, number in tables.items():
            _write(partial / TABLES_FOLDER / f"{number}.json", [stored_table(table)])
        for name, records in files.items():
            _write(partial / name, records)
    return {name: sum(len(each["prefixes"]) for each in records) for name, records in files.items()}


def divided(*sources: str | os.PathLike[str], seed: int = 0) -> list[Splits]:
    """The sentences that state a fact. A table that two splits have stays in the later one."""
    every, owners = [_splits(source, seed) for source in sources], dict[object, str]()
    for split in SPLITS:
        owners |= {each.identity: split for splits in every for each in splits[split]}
    for source, splits in zip(sources, every, strict=True):
        for split, examples in splits.items():
            splits[split] = [each for each in examples if owners[each.identity] == split]
            log.info("%s: %d sentences are in the %s split.", source, len(splits[split]), split)
    if not any(splits["train"] for splits in every):
        raise DataError("No table is left for training. Each split needs tables of its own.")
    return every


def _splits(source: str | os.PathLike[str], seed: int) -> Splits:
    """A split that is absent, has no sentences, or is in another style, is held out of training."""
    splits = {split: _with_sentences(source, split) for split in splits_of(source) or ["train"]}
    train = splits.get("train") or [each for examples in splits.values() for each in examples]
    if not train:
        raise DataError(f"{source} has no sentences that state a fact of their table.")
    given = {name: own for name, own in splits.items() if own and splits.get("train")}
    style = _is_lemmatised(train)
    for name in [name for name, own in given.items() if _is_lemmatised(own) != style]:
        log.info(
            "%s: the %s split is not used, since only it or train is lemmatised.", source, name
        )
        del given[name]
    tables = list(dict.fromkeys(each.identity for each in train))
    tables = [tables[n] for n in Chance(seed, "train", 0).once("tables").permutation(len(tables))]
    share = max(1, round(_HELD_OUT_SHARE * len(tables)))
    count = min(len({each.identity for each in given.get("dev", ())}) or share, share)
    for name in [name for name in ("test", "dev") if name not in given]:
        log.info("%s: %d of its tables are held out as the %s split.", source, count, name)
        chosen, tables = set(tables[:count]), tables[count:]
        given[name] = [each for each in train if each.identity in chosen]
    return {"train": train, "dev": given["dev"], "test": given["test"]}


def _with_sentences(source: str | os.PathLike[str], split: str) -> list[Example]:
    examples = read(source, split=split).examples
    if bare := next((each for each in examples if not each.table), None):
        raise DataError(f"{bare.origin} has no table. Give ToTTo, TabFact, FeTaQA or your tables.")
    unique = {(each.table, each.references[0]): each for each in examples if each.references}
    kept = list(filter(_states_a_fact, unique.values()))
    if factless := len(unique) - len(kept):
        log.info("%s, %s: %d sentences state no fact, and are left out.", source, split, factless)
    return kept


def _is_lemmatised(examples: Sequence[Example]) -> bool:
    text = " ".join(each.references[0] for each in examples if each.tags == TABFACT_TAGS)
    return len(_BE.findall(text)) > len(_INFLECTED.findall(text))


def _states_a_fact(example: Example) -> bool:
    return bool(example.table and aligned(example.table, example.references[0]))


def cut_examples(examples: Sequence[Example], split: str, seed: int) -> list[Example]:
    """Those that are read from the folder that `cut` writes."""
    chance = Chance(seed, split, 0) if split == "train" else None
    return [
        table_example(table, [sentence], example.origin, prefix_of(sentence, cut))
        for example, table, sentence, cuts in _with_cuts(examples, chance)
        for cut in cuts
    ]


def _with_cuts(
    examples: Sequence[Example], chance: Chance | None
) -> Iterator[tuple[Example, Table, str, list[int]]]:
    """Each one's first sentence is cut at random, or without a `chance` by rule."""
    for item, example in enumerate(examples):
        sentence, table = example.references[0], example.table
        assert table
        rng = chance and chance._replace(item=item).once("cuts")
        if cuts := random_cuts(sentence, rng) if rng else rule_cuts(example, table, sentence):
            yield example, table, sentence, cuts


def _records(
    source: str, examples: Sequence[Example], chance: Chance | None, tables: dict[Table, int]
) -> Iterator[dict[str, Any]]:
    for example, table, sentence, cuts in _with_cuts(examples, chance):
        yield {
            "table_id": tables.setdefault(table, len(tables)),
            "output_sentence": sentence,
            "prefixes": [prefix_of(sentence, cut).rstrip() for cut in cuts],
            "start_indices": cuts,
            "source": source,
            "source_id": Path(example.origin).name,
            "matched_facts": _matched_facts(table, sentence),
        }


def _matched_facts(table: Table, sentence: str) -> dict[int, Any]:
    return {
        word_at(sentence, fact.span[0]): [
            sentence[slice(*fact.span)],
            [[max(c.row - first_row(table), TITLE_ROW), c.column - 1] for c in fact.cells],
        ]
        for fact in aligned(table, sentence)
    }


def _name_of(source: str | os.PathLike[str]) -> str:
    """Without the words by which a folder's files are given to splits."""
    words = re.findall(r"[^\W_]+", Path(source).resolve().stem.lower())
    marks = "|".join([*SPLITS.values(), "random"])
    return (
        "-".join(w for w in words if not re.fullmatch(rf"({marks})(set|data)?\d*", w)) or "tables"
    )


def _write(path: Path, records: Sequence[Mapping[str, Any]]) -> None:
    path.write_bytes("".join(json.dumps(r, ensure_ascii=False) + "\n" for r in records).encode())
