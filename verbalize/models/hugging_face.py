"""Imports T5 from a folder in Hugging Face's format."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from flax.serialization import msgpack_restore
from flax.traverse_util import flatten_dict, unflatten_dict

from verbalize.errors import ModelError
from verbalize.flax_models.layers import ACTIVATIONS
from verbalize.flax_models.t5 import T5Config
from verbalize.models.locating import MSGPACK, SAFETENSORS, read_settings, read_vocabulary
from verbalize.models.model import Model, Params
from verbalize.models.tensors import check_shapes, read_safetensors, slots_of

_EMBEDDING, _LOGITS = "token_embedder/embedding", "decoder/logits_dense/kernel"
_ALIASES = ("shared", "encoder.embed_tokens", "decoder.embed_tokens")
# The first T5 checkpoints hold this tensor, and no implementation reads it.
_LEFTOVER = "decoder.block.0.layer.1.EncDecAttention.relative_attention_bias"


def import_folder(folder: Path) -> Model:
    settings = read_settings(folder / "config.json")
    if (kind := settings.get("model_type", "t5")) != "t5":
        raise ModelError(
            f"{folder} holds a model of type '{kind}'. Give a T5, PEGASUS, BERT, GPT or GPT-2."
        )
    config, params = import_weights(settings, _read_tensors(folder), folder)
    vocabulary = read_vocabulary(folder)
    return _with_rows_for(Model(config, params, vocabulary))


def import_weights(
    settings: Mapping[str, Any], stored: Mapping[str, np.ndarray], where: Path
) -> tuple[T5Config, Params]:
    tensors = {name.removesuffix(".weight"): tensor for name, tensor in stored.items()}
    tensors.pop(_LEFTOVER, None)
    # transformers 5 declares every T5 tied, so only the tensors tell.
    declared_tied, head = settings.get("tie_word_embeddings", True), tensors.get("lm_head")
    copies = [tensors.pop(name) for name in _ALIASES if name in tensors]
    if not copies and head is not None and declared_tied:
        copies = [head]
    if any(not np.array_equal(copy, copies[0]) for copy in copies[1:]):
        raise ModelError(f"The encoder and decoder in {where} have different embeddings.")
    if copies:
        tensors["shared"] = copies[0]
    tied = declared_tied and (head is None or np.array_equal(head, copies[0]))
    if tied:
        tensors.pop("lm_head", None)
    config = _config(settings, tied, where)
    slots = slots_of(config)
    shapes = {s.hugging_face: s.shape[:: 1 if p == _EMBEDDING else -1] for p, s in slots.items()}
    check_shapes(tensors, shapes, where)
    params = {}
    for path, slot in slots.items():
        tensor = tensors.pop(slot.hugging_face)
        params[path] = np.ascontiguousarray(tensor if path == _EMBEDDING else tensor.T, np.float32)
    return config, unflatten_dict(params, sep="/")


def _config(settings: Mapping[str, Any], tied: bool, where: Path) -> T5Config:
    projection = settings.get("feed_forward_proj", "relu")
    activation = "gelu_new" if projection == "gated-gelu" else projection.removeprefix("gated-")
    activation = settings.get("dense_act_fn", activation)
    if activation not in ACTIVATIONS:
        raise ModelError(f"{where} uses '{activation}', which is none of {', '.join(ACTIVATIONS)}.")
    small = T5Config()
    layers = settings.get("num_layers", small.encoder_layers)
    return T5Config(
        vocabulary_size=settings.get("vocab_size", small.vocabulary_size),
        features=settings.get("d_model", small.features),
        heads=settings.get("num_heads", small.heads),
        head_features=settings.get("d_kv", small.head_features),
        mlp_features=settings.get("d_ff", small.mlp_features),
        mlp_activations=(activation, "linear") if "gated" in projection else (activation,),
        encoder_layers=layers,
        decoder_layers=settings.get("num_decoder_layers") or layers,
        position_buckets=settings.get("relative_attention_num_buckets", small.position_buckets),
        max_distance=settings.get("relative_attention_max_distance", small.max_distance),
        norm_epsilon=settings.get("layer_norm_epsilon", small.norm_epsilon),
        tied_logits=tied,
        scaled_logits=settings.get(
            "scale_decoder_outputs", settings.get("tie_word_embeddings", True)
        ),
    )


def _read_tensors(folder: Path) -> dict[str, np.ndarray]:
    if files := sorted(folder.glob(SAFETENSORS)):
        return read_safetensors(files)
    if files := sorted(folder.glob(MSGPACK)):
        return {
            ".".join(path[:-1]): tensor.T if path[-1] == "kernel" else tensor
            for file in files
            for path, tensor in flatten_dict(_read_msgpack(file)).items()
        }
    raise ModelError(
        f"{folder} has no model.safetensors or flax_model.msgpack. A pytorch_model.bin is a "
        "pickle, which can run code, and is not read: save the model again as safetensors."
    )


def _read_msgpack(path: Path) -> Any:
    try:
        return msgpack_restore(path.read_bytes())
    except ValueError:
        raise ModelError(f"{path} is damaged. Copy or download it again.") from None


def _with_rows_for(model: Model) -> Model:
    """T5's spare rows take the markers. A model without spare rows gets new ones."""
    missing = len(model.vocabulary) - model.config.vocabulary_size
    if missing <= 0:
        return model
    params = flatten_dict(model.params, sep="/")
    for path, axis in (_EMBEDDING, 0), (_LOGITS, 1):
        if path in params:
            # Rows from the end are those of rare pieces: distinct, and of the right scale.
            rows = np.take(params[path], np.arange(-missing, 0), axis, mode="wrap")
            params[path] = np.concatenate([params[path], -rows], axis)
    config = replace(model.config, vocabulary_size=len(model.vocabulary))
    return replace(model, config=config, params=unflatten_dict(params, sep="/"))
