"""Any registered task or mixture as data for the built-in trainer.

Its tokens are turned back into facts and texts, so a task may have any vocabulary.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, count, islice
from typing import Any

import numpy as np
import seqio
import tensorflow as tf

from verbalize.errors import DataError, SettingError, VerbalizeError
from verbalize.methods.pairs import Chance, Pair, pairs_of
from verbalize.methods.sources import facts_in
from verbalize.records.columns import ANY_COLUMNS
from verbalize.records.documents import Documents
from verbalize.records.examples import Example, Fact
from verbalize.records.reading import Data, Dataset
from verbalize.tasks.lattices import Paraphrased
from verbalize.tasks.pretraining import PRETRAINING
from verbalize.tasks.registry import find_task
from verbalize.tasks.sources import RecordSource
from verbalize.tasks.summaries import Fitting
from verbalize.tasks.tables import MARKS, TABLE_FEATURES, example_in
from verbalize.tasks.vocabulary import LosslessVocabulary
from verbalize.training.corpus import Corpus
from verbalize.training.data import corpus_of
from verbalize.training.pretraining import DocumentCorpus
from verbalize.training.recipe import DEFAULT_RECIPE, Recipe

MAX_EPOCH_PAIRS = 200_000
"""A task may be endless, so an epoch is at most this many of its examples."""
_SAMPLE_PAIRS = 100

Element = Mapping[str, Any]


@dataclass(frozen=True)
class TaskData:
    """Give it to `verbalize.train` or `verbalize.inspect` in place of a file."""

    name: str

    def corpus(self, dev: Data | None, recipe: Recipe) -> Corpus:
        with suppress(RuntimeError):  # Too late if the user's program has run TensorFlow.
            tf.config.set_visible_devices([], "GPU")  # It would take the memory that JAX needs.
        provider = find_task(self.name, recipe.task_module)
        if provider in PRETRAINING:
            return _with_gaps(*PRETRAINING[provider], dev, recipe)
        reader = _Reader(provider, recipe)
        first = Dataset(reader.epoch(0), reader.columns)
        given = dev if dev is not None else reader.dev_examples() or None
        if given is None and reader.inputs_vary():
            raise DataError(
                f"The inputs of {self.name} change from epoch to epoch, so none can be held out. "
                "Give it a validation split, or give --dev."
            )
        split = Corpus.split(first, given, recipe.seed)
        # In a mixture, one task's dev input may be another's training input.
        overlaps = given is None or len(reader.tasks) > 1
        held_out = {each.identity for each in split.dev if overlaps}

        def draw(epoch: int) -> list[Example]:
            drawn = reader.epoch(epoch) if epoch else first.examples
            if kept := [each for each in drawn if each.identity not in held_out]:
                return kept
            raise DataError(f"{self.name} has no training input that is not also a dev input.")

        dev_examples = split.dev if dev is not None else _merged(split.dev)
        return _DrawnCorpus(draw(0), dev_examples, split.columns, draw, reader.input)


@dataclass(frozen=True)
class _DrawnCorpus(Corpus):
    """A task's preprocessors and a mixture's draws make each epoch anew."""

    draw: Callable[[int], list[Example]]
    input: str | None

    def completed(self, recipe: Recipe) -> Recipe:
        """The task has chosen the order."""
        return recipe.updated(
            {"order": recipe.order or "file", "input": recipe.input or self.input}
        )

    def pairs_in(self, epoch: int) -> Sequence[Pair]:
        return pairs_of(self.draw(epoch) if epoch else self.train)


class _Reader:
    def __init__(self, provider: Any, recipe: Recipe) -> None:
        if missing := {"inputs", "targets"} - provider.output_features.keys():
            raise DataError(
                f"The task {provider.name} has no feature '{min(missing)}' to train on."
            )
        self._provider, self._seed = provider, recipe.seed
        self.tasks = seqio.get_subtasks(provider)
        has_tables = all(MARKS[0] in task.output_features for task in self.tasks)
        inputs = {_own_input(task) for task in self.tasks}
        if len(inputs) > 1:
            raise DataError(
                f"{provider.name} mixes tasks that read paraphrases or documents with others."
            )
        self.input = inputs.pop()
        self._kept = TABLE_FEATURES if has_tables else ("values",) if self.input else ()
        self._trained = [task for task in self.tasks if "train" in task.splits]
        self._lengths = {"inputs": recipe.max_input_tokens, "targets": recipe.max_target_tokens}
        sources = [task.source for task in self.tasks]
        ours = {each.records.corpus.columns for each in sources if isinstance(each, RecordSource)}
        self.columns = ours.pop() if len(ours) == 1 else ANY_COLUMNS
        every = chain.from_iterable(self._elements(task, "train") for task in self._trained)
        self._epoch_size = sum(1 for _ in islice(every, MAX_EPOCH_PAIRS))
        if not self._epoch_size:
            raise DataError(f"{provider.name} has no examples in a split named 'train'.")
        passes = (self._elements(provider, "train", number, shuffle=True) for number in count())
        self._endless, self._epochs_read = chain.from_iterable(passes), 0

    def epoch(self, number: int) -> list[Example]:
        """Epochs are asked for in order. A resumed run reads past the earlier ones."""
        skipped, self._epochs_read = (number - self._epochs_read) * self._epoch_size, number + 1
        elements = islice(self._endless, skipped, skipped + self._epoch_size)
        return [
            self._example(element, [self._text(element, "targets")], f"example {place}")
            for place, element in enumerate(elements, start=1)
        ]

    def dev_examples(self) -> list[Example]:
        examples = []
        for task in self.tasks:
            split = next((name for name in ("validation", "dev") if name in task.splits), None)
            elements = islice(self._elements(task, split) if split else (), MAX_EPOCH_PAIRS)
            for place, element in enumerate(elements, start=1):
                listed = np.ravel(element.get("references", ())).tolist()
                texts = [text.decode() for text in listed if isinstance(text, bytes)]
                texts = texts or [self._text(element, "targets")]
                examples.append(self._example(element, texts, f"{split} example {place}"))
        return examples

    def inputs_vary(self) -> bool:
        """Beyond the order of their facts."""

        def sample(task: Any, number: int) -> set[object]:
            elements = islice(self._elements(task, "train", number), _SAMPLE_PAIRS)
            return {self._example(element, (), "").identity for element in elements}

        return any(sample(task, 0) != sample(task, 1) for task in self._trained)

    def _elements(
        self, provider: Any, split: str, number: int = 0, shuffle: bool = False
    ) -> Iterator[Element]:
        """Each `number` of a pass has its own seed. A mixture's pass has no end."""
        seed = Chance(self._seed, split, number).once("task").integers(2**31)
        mixing = {"num_epochs": None, "copy_pretokenized": True, "passthrough_features": self._kept}
        try:
            yield from provider.get_dataset(
                self._lengths,
                split,
                use_cached=any(task.requires_caching for task in self.tasks),
                shuffle=shuffle,
                seed=int(seed),
                trim_output_features=False,
                **{"num_epochs": 1} if isinstance(provider, seqio.Task) else mixing,
            ).as_numpy_iterator()
        except VerbalizeError:
            raise
        except (tf.errors.OpError, ValueError, AssertionError) as error:
            raise DataError(f"SeqIO could not read {provider.name}: {_gist(error)}") from None

    def _example(self, element: Element, texts: Iterable[str], place: str) -> Example:
        origin = f"{self._provider.name}, {place}"
        if self.input:  # Its tokens are those of all the paraphrases, or of a part.
            values = (Fact("", "", value.decode()) for value in element["values"])
            return Example(tuple(values), tuple(texts), origin)
        if self._kept:
            return example_in(element, list(texts), origin)
        vocabulary = self._provider.output_features["inputs"].vocabulary
        facts: tuple[Fact, ...] = (
            facts_in(element["inputs"].tolist(), vocabulary.lossless)
            if isinstance(vocabulary, LosslessVocabulary)
            else (Fact("", "", self._text(element, "inputs")),)
        )
        return Example(facts, tuple(texts), origin)

    def _text(self, element: Element, feature: str) -> str:
        """The text before tokenisation, which lost nothing, unless later steps changed the ids."""
        vocabulary = self._provider.output_features[feature].vocabulary
        decoded = vocabulary.decode(element[feature].tolist())
        if not isinstance(decoded, str):
            raise DataError(f"The {feature} of {self._provider.name} have no text vocabulary.")
        if isinstance(original := element.get(f"{feature}_pretokenized"), bytes):
            unchanged = vocabulary.decode(vocabulary.encode(original.decode())) == decoded
            return original.decode() if unchanged else decoded
        return decoded


def _with_gaps(documents: Documents, own: Recipe, dev: Data | None, recipe: Recipe) -> Corpus:
    """The task has chosen the gaps."""
    asked = recipe.gap_settings
    if asked != own.gap_settings and (recipe.gaps or asked != DEFAULT_RECIPE.gap_settings):
        raise SettingError("A task has its own gaps. For others, give its documents as DATA.")
    corpus = corpus_of(documents, dev, ANY_COLUMNS, recipe)
    assert isinstance(corpus, DocumentCorpus)
    names = "masked_words", "language", "max_input_tokens", "max_target_tokens"
    unset = (name for name in names if getattr(recipe, name) == getattr(DEFAULT_RECIPE, name))
    settings = {name: getattr(own, name) for name in unset}
    return replace(corpus, gaps=own.gap_settings, settings=settings)


def _own_input(task: Any) -> str | None:
    """How it spells its source texts, if not plainly."""
    owners = (getattr(step, "__self__", None) for step in task.preprocessors)
    return next((each.input for each in owners if isinstance(each, Paraphrased | Fitting)), None)


def _merged(examples: Iterable[Example]) -> list[Example]:
    """Elements with the same input are one example with several references."""
    inputs: dict[object, Example] = {}
    for example in examples:
        known = inputs.setdefault(key := (example.identity, example.prefix), example)
        references = tuple(dict.fromkeys(known.references + example.references))
        inputs[key] = replace(known, references=references)
    return list(inputs.values())


def _gist(error: Exception) -> str:
    """TensorFlow wraps a failed assertion in the names of its nodes."""
    message = str(getattr(error, "message", error))
    return message.rpartition("assertion failed: [")[2].partition("]\n")[0][:500]
