"""Documents as a corpus. The stream's epochs are chunks of them, so that memory stays level."""

import logging
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Any

from verbalize.errors import DataError, SettingError
from verbalize.methods.features import DOCUMENT, Featurizer
from verbalize.methods.gaps.examples import Gapped, Gaps
from verbalize.methods.pairs import Chance, Pair
from verbalize.models.locating import NEW
from verbalize.records.columns import Columns
from verbalize.records.documents import Document, Documents, Shard
from verbalize.records.examples import Example, Fact
from verbalize.text.sentences import unwrapped
from verbalize.training.corpus import Corpus
from verbalize.training.recipe import PERPLEXITY, Recipe

log = logging.getLogger(__name__)

CHUNK_DOCUMENTS = 2000
_MOST_DEV, _DEV_SHARE = 200, 10
_VOCABULARY_CHARACTERS = 50_000_000


class Rounds:
    """Endless passes over shards, each in another order, which can be entered at any point."""

    def __init__(self, shards: Sequence[Shard], seed: int) -> None:
        self._shards, self._seed = [shard for shard in shards if shard.size], seed
        self.size = sum(shard.size for shard in shards)
        self._place, self._rest = 0, self.starting_at(0)

    def taken(self, start: int, size: int) -> list[Document]:
        rest = self._rest if start == self._place else self.starting_at(start)
        self._place, self._rest = start + size, rest
        return list(islice(rest, size))

    def starting_at(self, place: int) -> Iterator[Document]:
        first, skipped = divmod(place, self.size)
        for number in count(first):
            rng = Chance(self._seed, "train", 0, number).each_epoch("shards")
            for shard in (self._shards[n] for n in rng.permutation(len(self._shards))):
                if skipped < shard.size:
                    yield from shard.read(skipped)
                skipped = max(0, skipped - shard.size)


@dataclass(frozen=True)
class DocumentCorpus(Corpus):
    """`train` is a sample without gaps, which is all that choosing a vocabulary needs."""

    rounds: Rounds
    held_out: list[Document]
    digest: int
    gaps: Gaps
    seed: int
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Those of a task, which replace the recipe's."""

    @classmethod
    def of(
        cls, documents: Documents, dev: Documents | None, columns: Columns, recipe: Recipe
    ) -> "DocumentCorpus":
        if columns.target or columns.ignore:
            raise SettingError("Gaps need only documents. Name their column with --input.")
        shards = documents.shards("train")
        if not (rounds := Rounds(shards, recipe.seed)).size:
            raise DataError("The data holds no documents.")
        given = dev.shards("train") if dev else documents.shards("dev")
        held_out = dev_documents(given, rounds, recipe.seed)
        sample, size = list[Example](), 0
        for text, origin in islice(rounds.starting_at(0), rounds.size):
            sample.append(Example((Fact("", "", unwrapped(text)),), (), origin))
            if (size := size + len(text)) > _VOCABULARY_CHARACTERS * recipe.model.startswith(NEW):
                break
        digest = zlib.crc32(repr([shard.digest for shard in shards]).encode())
        named = Columns(input=columns.input or DOCUMENT)
        return cls(sample, [], named, rounds, held_out, digest, recipe.gap_settings, recipe.seed)

    def completed(self, recipe: Recipe) -> Recipe:
        own = {"input": DOCUMENT, "dev_metric": PERPLEXITY, "substitution": 0, "renaming": 0}
        is_open = not recipe.has_limit and self.rounds.size > CHUNK_DOCUMENTS
        return recipe.updated({**own, **self.settings} | ({"epochs": 1} if is_open else {}))

    def suited_to(self, featurizer: Featurizer) -> Corpus:
        chunks = _Chunks(self, featurizer)
        first = chunks.gapped(0)
        dev = [pair for each in chunks.of(self.held_out, "dev", 0) for pair in each.pairs]
        if not (pairs := [pair for each in first for pair in each.pairs]) or not dev:
            raise DataError(
                f"No {'held-out' if pairs else 'training'} document has two sentences that fit the "
                "model together. Give more or longer documents."
            )
        if left_out := sum(each.left_out for each in first):
            log.info(
                "%d of %d sentences in %d documents are left out, being too long or alone.",
                *(left_out, sum(each.sentences for each in first), len(first)),
            )
        size = round(len(pairs) * max(1, (self.rounds.size - len(self.held_out)) / len(first)))
        examples = [Example(pair.facts, (pair.text,), pair.origin) for pair in dev]
        return _GappedCorpus(self.train, examples, self.columns, chunks, pairs, size)


def dev_documents(given: Sequence[Shard], train: Rounds, seed: int) -> list[Document]:
    """Some of those that are `given`, or else every tenth of the first for training."""
    if (dev := Rounds(given, seed)).size:
        return dev.taken(0, min(dev.size, _MOST_DEV))
    if train.size < 2:
        raise DataError(
            "The data holds one document, so none can be held out. Give more, or --dev."
        )
    first = list(islice(train.starting_at(0), min(train.size, _MOST_DEV * _DEV_SHARE)))
    return first[::-_DEV_SHARE]  # From the end, since the last piece of a text is its shortest.


class _Chunks:
    def __init__(self, corpus: DocumentCorpus, featurizer: Featurizer) -> None:
        self.corpus, self._featurizer = corpus, featurizer
        self._held_out = {each.text for each in corpus.held_out}

    def gapped(self, number: int) -> list[Gapped]:
        size = min(CHUNK_DOCUMENTS, self.corpus.rounds.size)
        documents = self.corpus.rounds.taken(number * size, size)
        return self.of([d for d in documents if d.text not in self._held_out], "train", number)

    def of(self, documents: Sequence[Document], split: str, number: int) -> list[Gapped]:
        rng = Chance(self.corpus.seed, split, 0, number).each_epoch("gaps")
        return [self.corpus.gaps(each, self._featurizer, rng) for each in documents]


@dataclass(frozen=True)
class _GappedCorpus(Corpus):
    source: _Chunks
    first: list[Pair]
    estimated_size: int

    @property
    def size(self) -> int:
        return self.estimated_size

    @property
    def chunks(self) -> float:
        return max(1, self.source.corpus.rounds.size / CHUNK_DOCUMENTS)

    @property
    def fingerprint(self) -> str:
        return f"{self.source.corpus.digest:08x} {self.source.corpus.gaps}"

    def pairs_in(self, epoch: int) -> Sequence[Pair]:
        return (
            [p for each in self.source.gapped(epoch) for p in each.pairs] if epoch else self.first
        )
