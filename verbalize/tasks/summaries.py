"""Documents with their summaries in SeqIO: PEGASUS's twelve data sets, and a user's own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import seqio
import tensorflow as tf

from verbalize.methods.features import DOCUMENT, Featurizer, Method
from verbalize.methods.pairs import Pair
from verbalize.records.examples import Fact
from verbalize.text.sentences import fitted
from verbalize.text.vocabulary import END_ID

_LONGEST = 512
_WITHOUT_VALIDATION = {"train": "train[:90%]", "validation": "train[90%:]", "test": "test"}


class Published(NamedTuple):
    name: str
    document: str = "document"
    summary: str = "summary"
    splits: Mapping[str, str] | None = None

    def source(self) -> Any:
        return seqio.TfdsDataSource(self.name, splits=self.splits or tuple(_WITHOUT_VALIDATION))

    def as_records(self, dataset: Any) -> Any:
        return dataset.map(
            lambda each: {
                "values": each[self.document][None],
                "text": each[self.summary],
                "references": each[self.summary][None],
            }
        )


PUBLISHED = {
    "xsum": Published("xsum:1.1.0"),
    "cnn_dailymail": Published("cnn_dailymail:3.4.0", "article", "highlights"),
    "newsroom": Published("newsroom:1.0.0", "text"),
    "multi_news": Published("multi_news:2.1.0"),
    "gigaword": Published("gigaword:1.2.0"),
    "wikihow": Published("wikihow/all:1.2.0", "text", "headline"),
    "reddit_tifu": Published("reddit_tifu/long_split:1.1.2", "documents", "tldr"),
    "big_patent": Published("big_patent/all:2.1.2", "description", "abstract"),
    "arxiv": Published("scientific_papers/arxiv:1.1.1", "article", "abstract"),
    "pubmed": Published("scientific_papers/pubmed:1.1.1", "article", "abstract"),
    "aeslc": Published("aeslc:1.0.0", "email_body", "subject_line"),
    "billsum": Published("billsum:3.0.0", "text", splits=_WITHOUT_VALIDATION),
}


@dataclass(frozen=True)
class Fitting:
    """Both sides keep the whole sentences that fit. Scores are against the whole summary."""

    language: str
    input = DOCUMENT

    def __call__(
        self,
        dataset: Any,
        output_features: Mapping[str, Any],
        sequence_length: Mapping[str, int] | None,
    ) -> Any:
        vocabulary = output_features["inputs"].vocabulary.lossless
        limits = [(sequence_length or {}).get(side, _LONGEST) for side in ("inputs", "targets")]
        method = Method(DOCUMENT, language=self.language)
        featurizer = Featurizer(vocabulary, limits[0], limits[1], method)

        def encode(text: bytes, values: np.ndarray) -> list[Any]:
            facts = tuple(Fact("", "", value.decode()) for value in values)
            source = featurizer.source(Pair(facts, "", ""))
            target, cut = fitted(text.decode(), featurizer.encode, limits[1] - 1, self.language)
            found = source.tokens, [*target, END_ID], [source.sentences_left_out, cut]
            return [np.array(each, np.int32) for each in found]

        def add_tokens(example: dict[str, Any]) -> dict[str, Any]:
            given, names = [example["text"], example["values"]], ("inputs", "targets", "left_out")
            arrays = tf.numpy_function(encode, given, [tf.int32] * 3, stateful=False)
            own = {n: tf.ensure_shape(a, [None]) for n, a in zip(names, arrays, strict=True)}
            return example | own | {"targets_pretokenized": example["text"]}

        return dataset.map(add_tokens)
