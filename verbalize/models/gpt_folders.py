"""Reads and writes GPT and GPT-2 in Hugging Face's format."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from safetensors.numpy import save_file

from verbalize.errors import ModelError
from verbalize.flax_models.gpt import Gpt2Config, GptConfig
from verbalize.flax_models.layers import ACTIVATIONS
from verbalize.models.folder import write_json
from verbalize.models.locating import CONFIG, SAFETENSORS, kind_of, read_settings, read_vocabulary
from verbalize.models.model import Model, Usage
from verbalize.models.tensors import check_shapes, read_safetensors
from verbalize.text.byte_pairs import SEPARATOR, BytePairs
from verbalize.text.vocabulary import END_ID

_TABLES = {"tokens_embed": "wte", "positions_embed": "wpe"}
_MASKS = ".attn.bias", ".attn.masked_bias"
_FIXED = {"scale_attn_weights": True, "scale_attn_by_inverse_layer_idx": False}
_SETTINGS = {
    "features": ("n_embd", 768),
    "heads": ("n_head", 12),
    "layers": ("n_layer", 12),
    "shared_positions": ("n_positions", 1024),
    "norm_epsilon": ("layer_norm_epsilon", 1e-5),
}
_TOKENS, _NEW_ROW_SPREAD = "tokens/embedding", 0.25


class _Slot(NamedTuple):
    paths: list[str]
    """Of the weights that it holds side by side."""
    shape: tuple[int, ...]


def import_gpt(folder: Path) -> Model:
    vocabulary = read_vocabulary(folder)
    assert isinstance(vocabulary, BytePairs)
    settings, tensors = read_settings(folder / CONFIG), _read_tensors(folder)
    config = _config(settings, vocabulary, folder)
    slots, rows = _slots(config), max(settings.get("vocab_size", 0), len(vocabulary.ids_in_order))
    shapes = {name: slot.shape for name, slot in slots.items()}
    check_shapes(tensors, shapes | {"wte.weight": (rows, config.features)}, folder)
    params = {_TOKENS: _renumbered(tensors["wte.weight"], vocabulary.origins)}
    for name, (paths, _) in slots.items():
        parts = np.split(tensors.pop(name), len(paths), axis=-1)
        params |= zip(paths, map(np.ascontiguousarray, parts), strict=True)
    limits = Usage()
    usage = Usage(
        max_input_tokens=min(limits.max_input_tokens, config.positions),
        max_output_tokens=min(limits.max_output_tokens, config.positions),
    )
    return Model(config, unflatten_dict(params, sep="/"), vocabulary, usage)


def export_gpt(model: Model, folder: Path) -> None:
    """With the published vocabulary, which has none of the markers of facts."""
    config, vocabulary, params = model.config, model.vocabulary, flatten_dict(model.params, sep="/")
    assert isinstance(config, GptConfig) and isinstance(vocabulary, BytePairs)
    if not model.usage.columns.input:
        raise ModelError("Only a GPT that was trained on source texts has a class in transformers.")
    tensors = {
        name: np.concatenate([params[path] for path in paths], axis=-1)
        for name, (paths, _) in _slots(config).items()
    } | {"wte.weight": params[_TOKENS][vocabulary.ids_in_order]}
    end, is_second = vocabulary.origins[END_ID], isinstance(config, Gpt2Config)
    for theirs, ours in () if is_second else _TABLES.items():
        tensors[f"{theirs}.weight"] = tensors.pop(f"{ours}.weight")
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    settings = {name: getattr(config, field) for field, (name, _) in _SETTINGS.items()}
    settings |= {"vocab_size": len(vocabulary.ids_in_order), "eos_token_id": end}
    settings |= (
        {"model_type": "gpt2", "activation_function": config.activation}
        if is_second
        else {"model_type": "openai-gpt", "afn": config.activation.removesuffix("_new")}
    )
    write_json(folder / CONFIG, settings | {"n_inner": config.mlp_features, "pad_token_id": end})
    (folder / vocabulary.file_name).write_bytes(vocabulary.serialized)


def _slots(config: GptConfig) -> dict[str, _Slot]:
    """By their names in transformers, all but the tokens' table."""
    width, hidden = config.features, config.mlp_features
    slots = {"wpe.weight": _Slot(["positions/embedding"], (config.shared_positions, width))}

    def add(name: str, paths: list[str], kind: str, *shape: int) -> None:
        slots[f"{name}.weight"] = _Slot([f"{path}/{kind}" for path in paths], shape)
        slots[f"{name}.bias"] = _Slot([f"{path}/bias" for path in paths], shape[-1:])

    for number in range(config.layers):
        ours, theirs = f"layers_{number}", f"h.{number}"
        fused = [f"{ours}/attention/{part}" for part in ("query", "key", "value")]
        add(f"{theirs}.attn.c_attn", fused, "kernel", width, 3 * width)
        add(f"{theirs}.attn.c_proj", [f"{ours}/attention/out"], "kernel", width, width)
        add(f"{theirs}.mlp.c_fc", [f"{ours}/mlp/wi"], "kernel", width, hidden)
        add(f"{theirs}.mlp.c_proj", [f"{ours}/mlp/wo"], "kernel", hidden, width)
        add(f"{theirs}.ln_1", [f"{ours}/attention_norm"], "scale", width)
        add(f"{theirs}.ln_2", [f"{ours}/mlp_norm"], "scale", width)
    if isinstance(config, Gpt2Config):
        add("ln_f", ["norm"], "scale", width)
    return slots


def _config(settings: Mapping[str, Any], vocabulary: BytePairs, folder: Path) -> GptConfig:
    is_second = kind_of(folder) == "gpt2"
    # What GPT's configuration calls gelu is the tanh form.
    first = settings.get("afn", "gelu").replace("gelu", "gelu_new")
    activation = settings.get("activation_function", "gelu_new") if is_second else first
    changed = [name for name, usual in _FIXED.items() if settings.get(name, usual) != usual]
    if unknown := changed + [activation] * (activation not in ACTIVATIONS):
        raise ModelError(f"{folder} departs from the published GPTs in '{unknown[0]}'.")
    sizes = {field: settings.get(name, usual) for field, (name, usual) in _SETTINGS.items()}
    return (Gpt2Config if is_second else GptConfig)(
        vocabulary_size=len(vocabulary),
        separator=vocabulary.encode(SEPARATOR)[-1],
        mlp_features=settings.get("n_inner") or 4 * sizes["features"],
        activation=activation,
        **sizes,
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
