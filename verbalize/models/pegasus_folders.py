"""Reads and writes PEGASUS in Hugging Face's format. Here it is a `PreNormTransformer`."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from verbalize.errors import ModelError
from verbalize.flax_models.layers import ACTIVATIONS
from verbalize.flax_models.positions import sinusoids
from verbalize.flax_models.transformer import PreNormConfig
from verbalize.methods.features import DOCUMENT, Method
from verbalize.models.locating import CONFIG, SAFETENSORS, read_settings, read_vocabulary
from verbalize.models.model import Model, Usage
from verbalize.models.tensors import check_shapes, read_safetensors, shapes_of
from verbalize.text.vocabulary import SENTENCE_MASK, WORD_MASK, Vocabulary

_TOKENS, _SHARED = "tokens/embedding", "model.shared.weight"
_COPIES = "lm_head.weight", *(f"model.{s}.embed_tokens.weight" for s in ("encoder", "decoder"))
_OFFSET = 103
"""The published tokeniser puts two masks and 101 unused ids after the end token."""
_PARTS = {
    "attention": "self_attn",
    "attention_norm": "self_attn_layer_norm",
    "encoder_decoder_attention": "encoder_attn",
    "encoder_decoder_attention_norm": "encoder_attn_layer_norm",
    "mlp_norm": "final_layer_norm",
    "norm": "layer_norm",
    "mlp": "",
    **{"query": "q_proj", "key": "k_proj", "value": "v_proj", "out": "out_proj"},
    **{"wi": "fc1", "wo": "fc2", "kernel": "weight", "scale": "weight"},
}


def import_pegasus(folder: Path) -> Model:
    settings, vocabulary = read_settings(folder / CONFIG), read_vocabulary(folder)
    config, tensors = _config(settings, folder), _read_tensors(folder)
    shapes = shapes_of(config)
    theirs = {_name(p): shape[:: -1 if p.endswith("kernel") else 1] for p, shape in shapes.items()}
    check_shapes(tensors, theirs, folder)
    params = {path: _turned(path, tensors.pop(_name(path))) for path in shapes}
    params[_TOKENS] = params[_TOKENS][_origins(folder, vocabulary, config.vocabulary_size)]
    config = replace(config, vocabulary_size=len(params[_TOKENS]))
    limit = min(settings.get("max_position_embeddings", 1024), 4096)
    usage = Usage(max_input_tokens=limit, method=Method(DOCUMENT))
    return Model(config, unflatten_dict(params, sep="/"), vocabulary, usage)


def pegasus_tensors(model: Model) -> dict[str, np.ndarray]:
    tensors = {
        _name(p): _turned(p, each) for p, each in flatten_dict(model.params, sep="/").items()
    }
    return tensors | {"final_logits_bias": np.zeros((1, len(tensors[_SHARED])), np.float32)}


def pegasus_settings(config: PreNormConfig, usage: Usage) -> dict[str, Any]:
    sizes = {"attention_heads": config.heads, "ffn_dim": config.mlp_features}
    return {
        "architectures": ["PegasusForConditionalGeneration"],
        "model_type": "pegasus",
        "vocab_size": config.vocabulary_size,
        "d_model": config.features,
        "encoder_layers": config.layers,
        "decoder_layers": config.decoder_layers or config.layers,
        "activation_function": config.activation,
        "scale_embedding": True,
        "max_position_embeddings": max(usage.max_input_tokens, usage.max_output_tokens + 1),
        "forced_eos_token_id": None,
    } | {f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()}


def _name(path: str) -> str:
    """
    >>> _name("decoder/layers_3/mlp/wi/kernel")
    'model.decoder.layers.3.fc1.weight'
    """
    parts = (_PARTS.get(part, part.replace("_", ".")) for part in path.split("/"))
    return _SHARED if path == _TOKENS else ".".join(["model", *filter(None, parts)])


def _turned(path: str, tensor: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(tensor.T if path.endswith("kernel") else tensor, np.float32)


def _config(settings: Mapping[str, Any], folder: Path) -> PreNormConfig:
    """What is not given has transformers' default."""
    heads, hidden = (
        {settings.get(f"{side}_{name}", usual) for side in ("encoder", "decoder")}
        for name, usual in (("attention_heads", 16), ("ffn_dim", 4096))
    )
    activation = settings.get("activation_function", "gelu")
    departures = {
        "the widths of its two sides": len(heads) + len(hidden) > 2,
        "scale_embedding": not settings.get("scale_embedding"),
        activation: activation not in ACTIVATIONS,
    }
    if name := next(filter(departures.get, departures), None):
        raise ModelError(f"{folder} departs from the published PEGASUS in {name}.")
    return PreNormConfig(
        vocabulary_size=settings.get("vocab_size", 50265),
        features=settings.get("d_model", 1024),
        heads=heads.pop(),
        mlp_features=hidden.pop(),
        layers=settings.get("encoder_layers", 12),
        decoder_layers=settings.get("decoder_layers", 12),
        activation=activation,
    )


def _read_tensors(folder: Path) -> dict[str, np.ndarray]:
    """Without those that hold nothing new. If one does, it stays and is reported as unused."""
    if not (files := sorted(folder.glob(SAFETENSORS))):
        raise ModelError(f"{folder} has no model.safetensors. Pickles are not read.")
    tensors = read_safetensors(files)
    for name, tensor in list(tensors.items()):
        if name in _COPIES:
            is_known = np.array_equal(tensor, tensors.setdefault(_SHARED, tensor))
        elif name.endswith("embed_positions.weight"):
            fixed = np.hstack(sinusoids(np.arange(len(tensor)), tensor.shape[1]))  # type: ignore[arg-type]
            is_known = np.allclose(tensor, fixed, atol=0.01)
        else:
            is_known = name == "final_logits_bias" and not tensor.any()
        if is_known:
            del tensors[name]
    return tensors


def _origins(folder: Path, vocabulary: Vocabulary, rows: int) -> list[int]:
    """For each of our ids, its row in the checkpoint. Our control tokens take the unused ones."""
    pieces = ModelProto.FromString((folder / vocabulary.file_name).read_bytes()).pieces
    if any(piece.piece == SENTENCE_MASK for piece in pieces) and len(vocabulary) <= rows:
        return list(range(rows))  # We wrote it.
    if len(pieces) + _OFFSET > rows:
        raise ModelError(f"{folder / vocabulary.file_name} is another model's. Copy it again.")
    known = {n: n + _OFFSET * (n > 1) for n in range(len(pieces))}
    known |= {vocabulary.id_of(SENTENCE_MASK): 2, vocabulary.id_of(WORD_MASK): 3}
    unused = cycle(sorted(set(range(rows)) - set(known.values())))
    return [known[n] if n in known else next(unused) for n in range(max(rows, len(vocabulary)))]
