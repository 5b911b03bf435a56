"""Imports GPT and GPT-2 from folders in Hugging Face's format."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from flax.traverse_util import unflatten_dict

from verbalize.errors import ModelError
from verbalize.flax_models.gpt import Gpt2Config, GptConfig
from verbalize.flax_models.layers import ACTIVATIONS
from verbalize.models.locating import CONFIG, SAFETENSORS, kind_of, read_settings, read_vocabulary
from verbalize.models.model import Model, Usage
from verbalize.models.tensors import check_shapes, read_safetensors
from verbalize.text.byte_pairs import SEPARATOR, BytePairs

_TABLES = {"tokens_embed": "wte", "positions_embed": "wpe"}
_MASKS = ".attn.bias", ".attn.masked_bias"
_FIXED = {"scale_attn_weights": True, "scale_attn_by_inverse_layer_idx": False}
_NEW_ROW_SPREAD = 0.25


def import_gpt(folder: Path) -> Model:
    vocabulary = read_vocabulary(folder)
    assert isinstance(vocabulary, BytePairs)
    settings, tensors = read_settings(folder / CONFIG), _read_tensors(folder)
    config = _config(settings, vocabulary, folder)
    width, hidden = config.features, config.mlp_features
    norms = {"norm": "ln_f"} if isinstance(config, Gpt2Config) else {}
    dense = dict[str, tuple[str, int, int]]()
    for number in range(config.layers):
        ours, theirs = f"layers_{number}", f"h.{number}"
        norms |= {f"{ours}/attention_norm": f"{theirs}.ln_1", f"{ours}/mlp_norm": f"{theirs}.ln_2"}
        dense |= {
            f"{ours}/attention/query,key,value": (f"{theirs}.attn.c_attn", width, 3 * width),
            f"{ours}/attention/out": (f"{theirs}.attn.c_proj", width, width),
            f"{ours}/mlp/wi": (f"{theirs}.mlp.c_fc", width, hidden),
            f"{ours}/mlp/wo": (f"{theirs}.mlp.c_proj", hidden, width),
        }
    rows = max(settings.get("vocab_size", 0), 1 + max(filter(None, vocabulary.origins)))
    shapes: dict[str, tuple[int, ...]] = {
        "wte.weight": (rows, width),
        "wpe.weight": (config.shared_positions, width),
    }
    shapes |= {f"{name}.{part}": (width,) for name in norms.values() for part in ("weight", "bias")}
    for name, inputs, outputs in dense.values():
        shapes |= {f"{name}.weight": (inputs, outputs), f"{name}.bias": (outputs,)}
    check_shapes(tensors, shapes, folder)

    params = {
        "tokens/embedding": _renumbered(tensors["wte.weight"], vocabulary.origins),
        "positions/embedding": tensors["wpe.weight"],
    }
    for path, name in norms.items():
        params |= {f"{path}/scale": tensors[f"{name}.weight"]}
        params |= {f"{path}/bias": tensors[f"{name}.bias"]}
    for path, (name, *_) in dense.items():
        parent, _, fused = path.rpartition("/")
        for ours, theirs in ("kernel", "weight"), ("bias", "bias"):
            parts = np.split(tensors.pop(f"{name}.{theirs}"), len(fused.split(",")), axis=-1)
            for each, part in zip(fused.split(","), parts, strict=True):
                params[f"{parent}/{each}/{ours}"] = np.ascontiguousarray(part)
    limits = Usage()
    usage = Usage(
        max_input_tokens=min(limits.max_input_tokens, config.positions),
        max_output_tokens=min(limits.max_output_tokens, config.positions),
    )
    return Model(config, unflatten_dict(params, sep="/"), vocabulary, usage)


def _config(settings: Mapping[str, Any], vocabulary: BytePairs, folder: Path) -> GptConfig:
    is_second, width = kind_of(folder) == "gpt2", settings.get("n_embd", 768)
    # What GPT's configuration calls gelu is the tanh form.
    first = settings.get("afn", "gelu").replace("gelu", "gelu_new")
    activation = settings.get("activation_function", "gelu_new") if is_second else first
    changed = [name for name, usual in _FIXED.items() if settings.get(name, usual) != usual]
    if unknown := changed + [activation] * (activation not in ACTIVATIONS):
        raise ModelError(f"{folder} departs from the published GPTs in '{unknown[0]}'.")
    return (Gpt2Config if is_second else GptConfig)(
        vocabulary_size=len(vocabulary),
        separator=vocabulary.encode(SEPARATOR)[-1],
        features=width,
        heads=settings.get("n_head", 12),
        mlp_features=settings.get("n_inner") or 4 * width,
        layers=settings.get("n_layer", 12),
        shared_positions=settings.get("n_positions", 1024 if is_second else 512),
        activation=activation,
        norm_epsilon=settings.get("layer_norm_epsilon", 1e-5),
    )


def _read_tensors(folder: Path) -> dict[str, np.ndarray]:
    if not (files := sorted(folder.glob(SAFETENSORS))):
        raise ModelError(f"{folder} has no model.safetensors. Pickles are not read.")
    tensors = {}
    for name, tensor in read_safetensors(files).items():
        first, _, rest = name.removeprefix("transformer.").partition(".")
        if not name.endswith(_MASKS):
            tensors[f"{_TABLES.get(first, first)}.{rest}"] = tensor.astype(np.float32, copy=False)
    # Any other output layer stays, and is reported as unused.
    if "lm_head.weight" in tensors:
        head = tensors["lm_head.weight"]
        if np.array_equal(head, tensors.setdefault("wte.weight", head)):
            del tensors["lm_head.weight"]
    return tensors


def _renumbered(table: np.ndarray, origins: Sequence[int | None]) -> np.ndarray:
    """A new token lies near the mean. GPT-2's logits are about -100, so a zero row would win."""
    rows, mean = table[[origin or 0 for origin in origins]], table.mean(axis=0)
    new = [number for number, origin in enumerate(origins) if origin is None]
    rows[new] = mean + _NEW_ROW_SPREAD * (table[: len(new)] - mean)
    return rows
