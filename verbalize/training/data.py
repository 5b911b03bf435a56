"""What may be given to train on, and the corpus that each kind makes."""

from typing import Protocol, runtime_checkable

from verbalize.errors import SettingError
from verbalize.records.columns import ANY_COLUMNS, Columns
from verbalize.records.documents import Documents, DocumentsIn
from verbalize.records.reading import Data
from verbalize.training.corpus import Corpus
from verbalize.training.pretraining import DocumentCorpus
from verbalize.training.recipe import Recipe


@runtime_checkable
class CorpusSource(Protocol):
    """Data that knows its own splits and epochs, as a SeqIO task does."""

    def corpus(self, dev: Data | None, recipe: Recipe) -> Corpus: ...


TrainingData = Data | Documents | CorpusSource


def corpus_of(data: TrainingData, dev: Data | None, columns: Columns, recipe: Recipe) -> Corpus:
    if isinstance(data, CorpusSource):
        if columns != ANY_COLUMNS:
            raise SettingError("A task has no columns to name with --target, --input or --ignore.")
        return data.corpus(dev, recipe)
    if not isinstance(data, Documents):
        if not recipe.gaps:
            return Corpus.read(data, dev, columns, recipe.seed)
        data = DocumentsIn(data, columns.input)
    held_out = None if dev is None else DocumentsIn(dev, columns.input, "dev")
    return DocumentCorpus.of(data, held_out, columns, recipe)
