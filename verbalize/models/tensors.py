"""Checks stored tensors against a network, so that none is missing, unused or misshapen."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from flax.traverse_util import flatten_dict
from safetensors import SafetensorError
from safetensors.numpy import load_file

from verbalize.errors import ModelError, choose
from verbalize.flax_models.networks import Config, traced_variables
from verbalize.flax_models.seq2seq import ADDITIONS
from verbalize.flax_models.t5 import T5Config


class Slot(NamedTuple):
    """One parameter of T5: its shape here, and its name in a Hugging Face checkpoint."""

    shape: tuple[int, ...]
    hugging_face: str


def slots_of(config: T5Config) -> dict[str, Slot]:
    """By path. Written out, because tracing the network to learn it would slow every start."""
    width, joined = config.features, config.heads * config.head_features
    slots = {"token_embedder/embedding": Slot((config.vocabulary_size, width), "shared")}
    if not config.tied_logits:
        slots["decoder/logits_dense/kernel"] = Slot((width, config.vocabulary_size), "lm_head")
    attention = {name: Slot((width, joined), name[0]) for name in ("query", "key", "value")}
    attention["out"] = Slot((joined, width), "o")
    gates = len(config.mlp_activations)
    inputs = ["wi"] if gates == 1 else [f"wi_{index}" for index in range(gates)]
    mlp = {name: Slot((width, config.mlp_features), name) for name in inputs}
    mlp["wo"] = Slot((config.mlp_features, width), "wo")
    sublayers = {
        "encoder": [
            ("attention", "attention", "SelfAttention", attention),
            ("mlp", "mlp", "DenseReluDense", mlp),
        ],
        "decoder": [
            ("self_attention", "self_attention", "SelfAttention", attention),
            ("encoder_decoder_attention", "cross_attention", "EncDecAttention", attention),
            ("mlp", "mlp", "DenseReluDense", mlp),
        ],
    }
    for stack, depth in ("encoder", config.encoder_layers), ("decoder", config.decoder_layers):
        slots[f"{stack}/{stack}_norm/scale"] = Slot((width,), f"{stack}.final_layer_norm")
        slots[f"{stack}/relpos_bias/rel_embedding"] = Slot(
            (config.heads, config.position_buckets),
            f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias",
        )
        for layer in range(depth):
            for place, (name, norm, module, kernels) in enumerate(sublayers[stack]):
                ours, theirs = f"{stack}/layers_{layer}", f"{stack}.block.{layer}.layer.{place}"
                slots[f"{ours}/pre_{norm}_layer_norm/scale"] = Slot(
                    (width,), f"{theirs}.layer_norm"
                )
                for kernel, (shape, short) in kernels.items():
                    slots[f"{ours}/{name}/{kernel}/kernel"] = Slot(
                        shape, f"{theirs}.{module}.{short}"
                    )
    return slots


def shapes_of(config: Config) -> dict[str, tuple[int, ...]]:
    """Of all the weights, by path."""
    if not isinstance(config, T5Config):
        traced = flatten_dict(traced_variables(config)["params"], sep="/")
        return {path: tensor.shape for path, tensor in traced.items()}
    return {path: slot.shape for path, slot in slots_of(config).items()} | {
        f"with_{name}/{path}": weights.shape
        for name in config.additions
        for path, weights in choose("addition", name, ADDITIONS)
        .first_weights(config.features)
        .items()
    }


def read_safetensors(paths: Iterable[Path]) -> dict[str, np.ndarray]:
    tensors: dict[str, np.ndarray] = {}
    for path in paths:
        try:
            tensors |= load_file(path)
        except SafetensorError as error:
            raise ModelError(f"{path} is damaged ({error}). Copy or download it again.") from None
    return tensors


def check_shapes(
    tensors: Mapping[str, np.ndarray], shapes: Mapping[str, tuple[int, ...]], where: Path
) -> None:
    faults = {
        "missing": [name for name in shapes if name not in tensors],
        "unused": [name for name in tensors if name not in shapes],
        "of the wrong shape": [
            f"{name} {tensors[name].shape}, not {shape}"
            for name, shape in shapes.items()
            if name in tensors and tensors[name].shape != shape
        ],
    }
    if any(faults.values()):
        listed = (
            f"{len(names)} {kind}: {'; '.join(names[:5])}"
            for kind, names in faults.items()
            if names
        )
        raise ModelError(
            f"The weights in {where} do not fit its configuration. {'. '.join(listed)}."
        )
