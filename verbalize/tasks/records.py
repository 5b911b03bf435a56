"""Where a task's records come from: any DATA, or a builder of TensorFlow Datasets."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple, Protocol

import seqio
import tensorflow_datasets as tfds

from verbalize.errors import DataError, choose
from verbalize.records.catalog import RELEASES
from verbalize.records.columns import ANY_COLUMNS, Columns
from verbalize.records.entailment import ENTAILMENT, HYPOTHESIS, LABELS, PREMISE
from verbalize.records.examples import Example, Fact
from verbalize.records.reading import has_split, read
from verbalize.records.webnlg import UNSEEN_IN_3, UNSEEN_IN_2017, entry_of
from verbalize.training.corpus import Corpus

Location = str | os.PathLike[str]

TFDS_PREFIX = "tfds:"
_WEBNLG_TESTS = "test", "test_seen", "test_unseen"


class Records(Protocol):
    """Reads nothing before it is asked for examples."""

    @property
    def test_splits(self) -> tuple[str, ...]: ...

    @property
    def corpus(self) -> Corpus: ...

    def test_examples(self) -> list[Example]: ...


@dataclass(frozen=True)
class Files:
    data: str
    dev: str | None
    test: str | None
    columns: Columns
    seed: int

    @classmethod
    def of(
        cls,
        data: Location,
        dev: Location | None,
        test: Location | None,
        columns: Columns,
        seed: int,
    ) -> "Files":
        dev_path, test_path = (os.fspath(each) if each else None for each in (dev, test))
        return cls(os.fspath(data), dev_path, test_path, columns, seed)

    @property
    def test_splits(self) -> tuple[str, ...]:
        if (name := self.test or self.data) in RELEASES and name.startswith("webnlg"):
            return _WEBNLG_TESTS
        return ("test",) if self.test or name in RELEASES or has_split(name, "test") else ()

    @cached_property
    def corpus(self) -> Corpus:
        return Corpus.read(self.data, self.dev, self.columns, self.seed)

    def test_examples(self) -> list[Example]:
        test = read(self.test or self.data, trained=self.corpus.columns)
        test.require_references()
        return test.examples


class _Builder(NamedTuple):
    version: str
    test_split: str
    examples_of: Callable[[Iterable[Mapping[str, Any]], str], list[Example]]
    test_splits: tuple[str, ...] = _WEBNLG_TESTS
    columns: Columns = ANY_COLUMNS
    """With a source text, an input of the dev or test split is not trained on."""


class Tfds:
    def __init__(self, name: str) -> None:
        self._builder = choose("TFDS data set", name, _BUILDERS)
        self._name = f"{name}:{self._builder.version}"

    @property
    def test_splits(self) -> tuple[str, ...]:
        return self._builder.test_splits

    @cached_property
    def corpus(self) -> Corpus:
        dev, columns = self._examples("validation"), self._builder.columns
        held_out = {each.identity for each in dev + self.test_examples()} if columns.input else ()
        return Corpus(
            [e for e in self._examples("train") if e.identity not in held_out], dev, columns
        )

    def test_examples(self) -> list[Example]:
        return self._examples(self._builder.test_split)

    def _examples(self, split: str) -> list[Example]:
        folder = seqio.utils.LazyTfdsLoader(self._name).data_dir  # T5X's --tfds_data_dir.
        try:
            dataset = tfds.load(self._name, split=split, data_dir=folder)
        except Exception as error:  # It raises the errors of each library that it downloads with.
            raise DataError(
                f"TensorFlow Datasets could not give {self._name}: {error!s:.300}. Set "
                "TFDS_DATA_DIR to a folder with a prepared copy, or read the publisher's files."
            ) from None
        return self._builder.examples_of(dataset.as_numpy_iterator(), f"{self._name}, {split}")


def _of_web_nlg(elements: Iterable[Mapping[str, Any]], origin: str) -> list[Example]:
    """It has an element per reference, and keeps neither their order nor that of the inputs."""

    def entry(element: Mapping[str, Any]) -> Example:
        cells = _decoded(element["input_text"]["table"]["content"])
        triples = [cells[start : start + 3] for start in range(0, len(cells), 3)]
        category, text = element["input_text"]["context"].decode(), element["target_text"].decode()
        return entry_of(triples, [text], category, UNSEEN_IN_2017, origin)

    return list(_merged(sorted(map(entry, elements), key=lambda e: (e.facts, e.references))))


def _of_gem(elements: Iterable[Mapping[str, Any]], origin: str) -> list[Example]:
    def entry(element: Mapping[str, Any]) -> Example:
        texts = _decoded(element["references"]) or [element["target"].decode()]
        category, name = element["category"].decode(), element["webnlg_id"].decode()
        return entry_of(
            _decoded(element["input"]), texts, category, UNSEEN_IN_3, f"{origin} {name}"
        )

    in_order = sorted(elements, key=lambda element: int(element["gem_id"].rpartition(b"-")[2]))
    return list(_merged(map(entry, in_order)))


def _of_snli(elements: Iterable[Mapping[str, Any]], origin: str) -> list[Example]:
    entailed = (each for each in elements if each["label"] == LABELS.index(ENTAILMENT))
    pairs = sorted({(each[PREMISE].decode(), each[HYPOTHESIS].decode()) for each in entailed})
    return list(_merged(Example((Fact("", "", given),), (text,), origin) for given, text in pairs))


def _merged(examples: Iterable[Example]) -> Iterator[Example]:
    """Neighbours with the same facts and origin are one input."""
    for _, group in groupby(examples, key=lambda each: (each.facts, each.origin)):
        alike = list(group)
        yield replace(alike[0], references=tuple(t for each in alike for t in each.references))


def _decoded(texts: Iterable[bytes]) -> list[str]:
    return [text.decode() for text in texts]


_BUILDERS = {
    "web_nlg": _Builder("0.1.0", "test_all", _of_web_nlg),
    "gem/web_nlg_en": _Builder("1.1.0", "test", _of_gem),
    "snli": _Builder("1.1.0", "test", _of_snli, ("test",), Columns(HYPOTHESIS, PREMISE)),
}
