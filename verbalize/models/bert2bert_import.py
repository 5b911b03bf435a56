"""Starts an encoder-decoder from a BERT in Hugging Face's format."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from verbalize.flax_models.bert2bert import Bert2BertConfig
from verbalize.models.bert_import import bert_config, bert_params, bert_tensors, dense
from verbalize.models.locating import CONFIG, read_settings, read_vocabulary
from verbalize.models.model import Model, Params
from verbalize.text.vocabulary import PAD_ID
from verbalize.text.word_pieces import WordPieces

_HEAD = "cls.predictions"


def import_bert2bert(folder: Path) -> Model:
    """Both halves are copies of it. Only the attention between them is new."""
    settings, vocabulary = read_settings(folder / CONFIG), read_vocabulary(folder)
    assert isinstance(vocabulary, WordPieces)
    config, tensor = (
        Bert2BertConfig(**asdict(bert_config(settings))),
        bert_tensors(folder, str(folder)),
    )
    bert = bert_params(tensor, config.layers)
    tokens, positions, types = (
        bert["embedder"][n]["embedding"] for n in ("tokens", "positions", "types")
    )
    rows = np.arange(config.vocabulary_size)
    rows[list(vocabulary.traded)] = list(vocabulary.traded.values())
    rows[PAD_ID] = vocabulary.opening[0]  # The decoder starts from padding, and BERT from [CLS].
    half = {
        "tokens": {"embedding": tokens[rows]},
        "positions": {"embedding": positions + types[0]},
        "norm": bert["embedder"]["norm"],
    }
    rng, spread = np.random.default_rng(0), settings.get("initializer_range", 0.02)
    layers = {f"layers_{number}": layer for number, layer in enumerate(bert["layers"])}
    reading = {name: own | _cross(config.features, spread, rng) for name, own in layers.items()}
    norm = f"{_HEAD}.transform.LayerNorm"
    params = {
        "encoder": half | layers,
        "decoder": half | reading,
        "transform": dense(tensor, f"{_HEAD}.transform.dense"),
        "transform_norm": {"scale": tensor(f"{norm}.weight"), "bias": tensor(f"{norm}.bias")},
        "logits_bias": tensor(f"{_HEAD}.bias")[rows],
    }
    return Model(config, params, vocabulary)


def _cross(features: int, spread: float, rng: np.random.Generator) -> Params:
    zeros = np.zeros(features, np.float32)
    attention = {
        name: {
            "kernel": spread * rng.standard_normal((features, features), np.float32),
            "bias": zeros,
        }
        for name in ("query", "key", "value", "out")
    }
    return {
        "encoder_decoder_attention": attention,
        "encoder_decoder_attention_norm": {"scale": zeros + 1, "bias": zeros},
    }
