"""SeqIO preprocessors. Each wraps the function that the built-in trainer calls.

They take examples with `subjects`, `attributes` and `values`, three string vectors with an entry
per fact, and `text`.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import seqio
import tensorflow as tf

from verbalize.errors import DataError, SettingError
from verbalize.methods.features import Featurizer
from verbalize.methods.order import ORDERS, reorder
from verbalize.methods.pairs import Chance, Pair
from verbalize.records.examples import Example, Fact
from verbalize.tasks.sources import FACT_FEATURES
from verbalize.tasks.vocabulary import LosslessVocabulary

Facts = tuple[Fact, ...]


def shuffle_facts(dataset: Any, order_seed: int = 0) -> Any:
    """Gives each example one random order, the same in every epoch and after a restart.

    A training example is known by its `item` number. Without one, its facts seed the order.
    """

    def arrange(facts: Facts, split: bytes, item: int) -> Facts:
        if split == b"train" and item >= 0:
            chance = Chance(order_seed, "train", int(item))
            return ORDERS["shuffled"](Pair(facts, "", ""), chance).facts
        return reorder([Example(facts)], "shuffled", order_seed, split.decode())[0].facts

    return dataset.map(
        lambda example: _rearranged(
            example, arrange, example.get("split", "train"), example.get("item", -1)
        )
    )


def shuffle_facts_each_epoch(dataset: Any) -> Any:
    """Gives each training example a new order whenever it is read, drawn from SeqIO's seed."""

    def arrange(facts: Facts, split: bytes, seed: np.ndarray) -> Facts:
        chance = Chance(int(seed[0]) % 2**32, "train", int(seed[1]) % 2**32)
        order = "shuffled_each_epoch" if split == b"train" else "file"
        return ORDERS[order](Pair(facts, "", ""), chance).facts

    def shuffle(example: dict[str, Any], seed: Any) -> dict[str, Any]:
        return _rearranged(example, arrange, example.get("split", "train"), seed)

    return seqio.map_over_dataset(shuffle, num_seeds=1)(dataset)


def tokenize(dataset: Any, output_features: Mapping[str, Any]) -> Any:
    """Adds `inputs` and `targets`, with their end tokens, and both as text."""
    if not isinstance(output_features["inputs"].vocabulary, LosslessVocabulary):
        raise SettingError("tokenize needs features with a verbalize.tasks.LosslessVocabulary.")
    vocabulary = output_features["inputs"].vocabulary.lossless
    featurizer = Featurizer(vocabulary, 0, 0).unlimited()

    def encode(text: bytes, *parts: np.ndarray) -> tuple[np.ndarray, np.ndarray, bytes]:
        source, target, _ = featurizer(Pair(_facts(parts), text.decode(), ""))
        spelled = vocabulary.display(source).encode()
        return np.array(source, np.int32), np.array(target, np.int32), spelled

    def add_tokens(example: dict[str, Any]) -> dict[str, Any]:
        given = _features(example, "text", *FACT_FEATURES)
        inputs, targets, spelled = tf.numpy_function(
            encode, given, [tf.int32, tf.int32, tf.string], stateful=False
        )
        return example | {
            "inputs": tf.ensure_shape(inputs, [None]),
            "targets": tf.ensure_shape(targets, [None]),
            "inputs_pretokenized": tf.ensure_shape(spelled, []),
            "targets_pretokenized": example["text"],
        }

    return dataset.map(add_tokens)


def refuse_overlong(dataset: Any, sequence_length: Mapping[str, int] | None = None) -> Any:
    """SeqIO would trim such an example without a word."""

    def check(example: dict[str, Any]) -> dict[str, Any]:
        for name, limit in (sequence_length or {}).items():
            size = tf.size(example[name])
            advice = (
                f"tokens in {name}, but the limit is {limit}. Raise TASK_FEATURE_LENGTHS under "
                f"T5X, or MAX_{name.removesuffix('s').upper()}_TOKENS under verbalize train."
            )
            message = tf.strings.join([example["origin"], ": ", tf.as_string(size), " ", advice])
            tf.debugging.Assert(size <= limit, [message])
        return example

    return dataset.map(check)


def _features(example: dict[str, Any], *names: str) -> list[Any]:
    if missing := [name for name in names if name not in example]:
        raise DataError(f"This preprocessor needs examples with the features {', '.join(missing)}.")
    return [example[name] for name in names]


def _facts(parts: tuple[np.ndarray, ...]) -> Facts:
    return tuple(Fact(*map(bytes.decode, fact)) for fact in zip(*parts, strict=True))


def _rearranged(example: dict[str, Any], arrange: Callable[..., Facts], *given: Any) -> Any:
    def in_python(*tensors: Any) -> list[np.ndarray]:
        facts = arrange(_facts(tensors[:3]), *tensors[3:])
        return [np.array([f[part].encode() for f in facts], object) for part in range(3)]

    tensors = [*_features(example, *FACT_FEATURES), *given]
    parts = tf.numpy_function(in_python, tensors, [tf.string] * 3, stateful=False)
    shaped = (tf.ensure_shape(part, [None]) for part in parts)
    return example | dict(zip(FACT_FEATURES, shaped, strict=True))
