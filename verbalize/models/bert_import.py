"""Imports BERT and RoBERTa from folders in Hugging Face's format."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from verbalize.errors import ModelError
from verbalize.flax_models.bert import BertConfig
from verbalize.flax_models.layers import ACTIVATIONS
from verbalize.models.locating import CONFIG, SAFETENSORS, fetch, read_settings
from verbalize.models.model import Params
from verbalize.models.tensors import read_safetensors
from verbalize.models.text_encoder import TextEncoder

_TOKENIZER, _TOKENIZER_CONFIG, _MODULES = "tokenizer.json", "tokenizer_config.json", "modules.json"
_SENTENCE_CONFIG, _POOLING = "sentence_bert_config.json", "1_Pooling/config.json"
_FIRST_POSITIONS = {"bert": 0, "roberta": 2, "xlm-roberta": 2}

Tensors = Callable[[str], np.ndarray]
"""Gives a tensor by its name in Hugging Face's BERT, with kernels as (inputs, outputs)."""


def load_encoder(
    name: str, layers: int | None = None, max_tokens: int | None = None
) -> TextEncoder:
    """Its first `layers` layers, or all of them."""
    folder = fetch(name, [CONFIG, _TOKENIZER, _TOKENIZER_CONFIG], weights=True)
    settings = read_settings(folder / CONFIG)
    if (kind := settings.get("model_type", "bert")) not in _FIRST_POSITIONS:
        raise ModelError(f"{name} is of type '{kind}'. Give a BERT or a RoBERTa.")
    if not (folder / _TOKENIZER).exists() or not any(folder.glob(SAFETENSORS)):
        raise ModelError(f"{name} needs {_TOKENIZER} and model.safetensors. Pickles are not read.")
    config = bert_config(settings, _FIRST_POSITIONS[kind])
    if layers is not None and layers > config.layers:
        raise ModelError(f"{name} has {config.layers} layers, not {layers}.")
    params = bert_params(bert_tensors(folder, name), config.layers if layers is None else layers)
    if max_tokens is None and (folder / _TOKENIZER_CONFIG).exists():
        max_tokens = read_settings(folder / _TOKENIZER_CONFIG).get("model_max_length")
    try:
        tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
    except Exception as error:  # It has no error class of its own.
        raise ModelError(f"{folder / _TOKENIZER} is damaged: {error}.") from None
    return TextEncoder(config, params, tokenizer, max_tokens or config.positions)


def load_sentence_encoder(name: str) -> TextEncoder:
    """One of sentence-transformers that takes the mean of its tokens' vectors."""
    folder = fetch(name, [_MODULES, _SENTENCE_CONFIG, _POOLING], weights=False)
    steps = {step["type"].rpartition(".")[2] for step in read_settings(folder / _MODULES)}
    pooling, settings = read_settings(folder / _POOLING), read_settings(folder / _SENTENCE_CONFIG)
    modes = {
        on if key == "pooling_mode" else key for key, on in pooling.items() if "mode" in key and on
    }
    is_mean = modes in ({"mean"}, {"pooling_mode_mean_tokens"})
    if (
        steps - {"Transformer", "Pooling", "Normalize"}
        or not is_mean
        or settings.get("do_lower_case")
    ):
        raise ModelError(f"{name} must pool by the mean, with no further layer or lower-casing.")
    return load_encoder(name, max_tokens=settings.get("max_seq_length"))


def bert_tensors(folder: Path, name: str) -> Tensors:
    stored = {
        re.sub(r"^(ro)?berta?\.", "", key).replace(".gamma", ".weight").replace(".beta", ".bias"): t
        for key, t in read_safetensors(sorted(folder.glob(SAFETENSORS))).items()
    }

    def tensor(key: str) -> np.ndarray:
        if key not in stored:
            raise ModelError(f"The weights of {name} lack {key}.")
        found = stored.pop(key)
        return np.ascontiguousarray(found if "embeddings" in key else found.T, np.float32)

    return tensor


def bert_config(settings: Mapping[str, Any], first_position: int = 0) -> BertConfig:
    if (activation := settings.get("hidden_act", "gelu")) not in ACTIVATIONS:
        raise ModelError(
            f"The model uses '{activation}', which is none of {', '.join(ACTIVATIONS)}."
        )
    return BertConfig(
        vocabulary_size=settings["vocab_size"],
        features=settings["hidden_size"],
        heads=settings["num_attention_heads"],
        mlp_features=settings["intermediate_size"],
        layers=settings["num_hidden_layers"],
        positions=settings["max_position_embeddings"],
        token_types=settings["type_vocab_size"],
        activation=activation,
        norm_epsilon=settings.get("layer_norm_eps", 1e-12),
        first_position=first_position,
    )


def bert_params(tensor: Tensors, layers: int) -> Params:
    def norm(name: str) -> Params:
        return {
            "scale": tensor(f"{name}.LayerNorm.weight"),
            "bias": tensor(f"{name}.LayerNorm.bias"),
        }

    def layer(name: str) -> Params:
        parts = "query", "key", "value"
        attention = {part: dense(tensor, f"{name}.attention.self.{part}") for part in parts}
        return {
            "attention": attention | {"out": dense(tensor, f"{name}.attention.output.dense")},
            "attention_norm": norm(f"{name}.attention.output"),
            "mlp": {
                "wi": dense(tensor, f"{name}.intermediate.dense"),
                "wo": dense(tensor, f"{name}.output.dense"),
            },
            "mlp_norm": norm(f"{name}.output"),
        }

    tables = {
        ours: {"embedding": tensor(f"embeddings.{theirs}_embeddings.weight")}
        for ours, theirs in [("tokens", "word"), ("positions", "position"), ("types", "token_type")]
    }
    return {
        "embedder": tables | {"norm": norm("embeddings")},
        "layers": [layer(f"encoder.layer.{number}") for number in range(layers)],
    }


def dense(tensor: Tensors, name: str) -> Params:
    return {"kernel": tensor(f"{name}.weight"), "bias": tensor(f"{name}.bias")}
