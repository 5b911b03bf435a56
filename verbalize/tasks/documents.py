"""Documents in SeqIO, and the preprocessor that gives them gaps."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import seqio
import tensorflow as tf
import tensorflow_datasets as tfds

from verbalize.errors import DataError, choose
from verbalize.methods.features import DOCUMENT, Featurizer, Method
from verbalize.methods.gaps.masking import MASKED, WordMasking
from verbalize.methods.pairs import Chance
from verbalize.records.documents import Document, Documents, Shard
from verbalize.text.sentences import ENGLISH
from verbalize.training.pretraining import Rounds, dev_documents
from verbalize.training.recipe import Recipe

_SHUFFLE_BUFFER, _PART_DOCUMENTS = 1000, 20_000
_SPLITS = {"train": "train", "validation": "dev"}
_STRING, _IDS = tf.TensorSpec([], tf.string), tf.TensorSpec([None], tf.int32)


@dataclass(frozen=True)
class TfdsDocuments:
    """The feature `text` of a prepared data set, such as `c4/en`."""

    name: str

    def shards(self, split: str) -> Sequence[Shard]:
        info, own = self._builder.info, "validation" if split == "dev" else split
        if own not in info.splits:
            return []
        ends = np.cumsum(lengths := info.splits[own].shard_lengths).tolist()
        return [
            Shard(size, zlib.crc32(f"{info.full_name} {end}".encode()), partial(read, end - size))
            for size, end in zip(lengths, ends, strict=True)
            for read in [partial(self._read, own, end)]
        ]

    @cached_property
    def _builder(self) -> Any:
        folder = seqio.utils.LazyTfdsLoader(f"{self.name.partition(':')[0]}:0.0.0").data_dir
        try:
            builder = tfds.builder(self.name, data_dir=folder)
        except (tfds.core.DatasetNotFoundError, ValueError, AssertionError) as error:
            raise DataError(f"TensorFlow Datasets has no {self.name}: {error!s:.200}") from None
        if not builder.is_prepared() or "text" not in builder.info.features:
            raise DataError(
                f"{builder.data_dir} holds no prepared {self.name} with a feature 'text'. Set "
                "TFDS_DATA_DIR to a folder that does."
            )
        return builder

    def _read(self, split: str, end: int, start: int, skipped: int) -> Iterator[Document]:
        dataset = self._builder.as_dataset(split=f"{split}[{start + skipped}:{end}]")
        for number, each in enumerate(dataset.as_numpy_iterator(), start + skipped + 1):
            yield Document(each["text"].decode(), f"{self.name}, {split} document {number}")


@dataclass(frozen=True)
class Joined:
    """Reading all of each corpus weights it by its size."""

    corpora: Sequence[Documents]

    def shards(self, split: str) -> Sequence[Shard]:
        return [shard for each in self.corpora for shard in each.shards(split)]


class DocumentSource(seqio.DataSource):  # type: ignore[misc]
    """Its dev documents are those that the built-in trainer holds out."""

    def __init__(self, documents: Documents, seed: int) -> None:
        self._documents, self._seed = documents, seed
        super().__init__(splits=tuple(_SPLITS))

    @cached_property
    def _train(self) -> Sequence[Shard]:
        return self._documents.shards("train")

    @cached_property
    def _dev(self) -> list[Document]:
        train = Rounds(self._train, self._seed)
        return dev_documents(self._documents.shards("dev"), train, self._seed)

    @property
    def supports_arbitrary_sharding(self) -> bool:
        return True

    def list_shards(self, split: str) -> Sequence[str]:
        parts = -(-self.num_input_examples(split) // _PART_DOCUMENTS)
        return [f"{split}-{number}" for number in range(parts)]

    def num_input_examples(self, split: str) -> int:
        is_train = choose("split", split, _SPLITS) == "train"
        return sum(shard.size for shard in self._train) if is_train else len(self._dev)

    def get_dataset(
        self,
        split: str = "train",
        shuffle: bool = True,
        seed: int | None = None,
        shard_info: Any = None,
        **unused: Any,
    ) -> Any:
        """A host's part is one stretch of the documents, so it opens few of the files."""
        index, parts = (shard_info.index, shard_info.num_shards) if shard_info else (0, 1)
        size, dev = self.num_input_examples(split), self._dev
        start, end = size * index // parts, size * (index + 1) // parts

        def elements() -> Iterator[dict[str, str]]:
            if split != "train":
                yield from (each._asdict() for each in dev[start:end])
                return
            held_out, rest = (
                {d.text for d in dev},
                Rounds(self._train, self._seed).starting_at(start),
            )
            found = (next(rest) for _ in range(start, end))
            yield from (each._asdict() for each in found if each.text not in held_out)

        signature = dict.fromkeys(Document._fields, _STRING)
        dataset = tf.data.Dataset.from_generator(elements, output_signature=signature)
        return dataset.shuffle(_SHUFFLE_BUFFER, seed=seed) if shuffle else dataset


@dataclass(frozen=True)
class Gapping:
    """Its lengths are the recipe's and not SeqIO's, so that all its work can be cached."""

    recipe: Recipe

    def __call__(self, dataset: Any, output_features: Mapping[str, Any]) -> Any:
        recipe, vocabulary = self.recipe, output_features["inputs"].vocabulary.lossless
        limits = recipe.max_input_tokens, recipe.max_target_tokens
        featurizer = Featurizer(
            vocabulary, *limits, Method(DOCUMENT, language=recipe.language or ENGLISH)
        )
        gaps, masking = recipe.gap_settings, WordMasking(vocabulary, recipe.masked_words)
        marks = ["decoder_known", MASKED] if MASKED in output_features else []

        def pairs(text: bytes, origin: bytes, seed: np.ndarray) -> Iterator[dict[str, Any]]:
            chance = Chance(int(seed[0]) % 2**32, "train", int(seed[1]) % 2**32)
            found = gaps(Document(text.decode(), origin.decode()), featurizer, chance.once("gaps"))
            for number, pair in enumerate(found.pairs):
                source, target, own = masking(featurizer(pair), chance._replace(epoch=number))
                yield {name: own.get(name, [0] * len(target)) for name in marks} | {
                    "inputs": source,
                    "targets": target,
                    "targets_pretokenized": pair.text,
                    "origin": pair.origin,
                }

        signature = dict.fromkeys(["inputs", "targets", *marks], _IDS)
        signature |= dict.fromkeys(["targets_pretokenized", "origin"], _STRING)
        seeded = seqio.map_over_dataset(lambda each, seed: each | {"seed": seed}, num_seeds=1)
        return seeded(dataset).flat_map(
            lambda each: tf.data.Dataset.from_generator(
                pairs, args=[each["text"], each["origin"], each["seed"]], output_signature=signature
            )
        )
