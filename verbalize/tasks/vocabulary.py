"""The lossless vocabulary, as SeqIO sees it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import seqio
import tensorflow as tf
import tensorflow_text

from verbalize.models.locating import load_vocabulary
from verbalize.text.sentence_pieces import SentencePieces
from verbalize.text.vocabulary import END_ID, Vocabulary

_load = cache(load_vocabulary)


@dataclass(frozen=True, eq=False)
class LosslessVocabulary(seqio.Vocabulary):  # type: ignore[misc]
    """That of a model, by folder or Hub name. Nothing is read before the first use."""

    model: str = "google-t5/t5-small"
    _extra_ids = 0

    def __eq__(self, other: object) -> bool:
        """By content, since a fine-tuned model has the vocabulary of its base."""
        if not isinstance(other, LosslessVocabulary):
            return False
        return self.model == other.model or self.lossless.serialized == other.lossless.serialized

    def __hash__(self) -> int:
        # Not of the content, which registering a task must not read.
        return hash(LosslessVocabulary)

    @property
    def lossless(self) -> Vocabulary:
        return _load(self.model)

    @property
    def eos_id(self) -> int:
        return END_ID

    @property
    def unk_id(self) -> int:
        return self.lossless.id_of("<unk>")

    @property
    def _base_vocab_size(self) -> int:
        return len(self.lossless)

    def _encode(self, s: str) -> list[int]:
        return self.lossless.encode(s)

    def _decode(self, ids: Iterable[int]) -> str:
        return self.lossless.decode(ids)

    def _encode_tf(self, s: Any) -> Any:
        if isinstance(self.lossless, SentencePieces):
            return self._tf_tokenizer().tokenize(s)
        ids = tf.numpy_function(self._encode_bytes, [s], tf.int32, stateful=False)
        return tf.ensure_shape(ids, [None])

    def _decode_tf(self, ids: Any) -> Any:
        if isinstance(self.lossless, SentencePieces):
            return self._tf_tokenizer().detokenize(tf.cast(ids, tf.int32))
        return tf.numpy_function(self._decode_rows, [ids], tf.string, stateful=False)

    def _tf_tokenizer(self) -> Any:
        return tensorflow_text.SentencepieceTokenizer(model=self.lossless.serialized)

    def _encode_bytes(self, text: bytes) -> np.ndarray:
        return np.array(self._encode(text.decode()), np.int32)

    def _decode_rows(self, ids: np.ndarray) -> np.ndarray:
        texts = [self._decode(ids[place]).encode() for place in np.ndindex(ids.shape[:-1])]
        return np.array(texts, object).reshape(ids.shape[:-1])
