"""Models that start from nothing, with a vocabulary that is trained on their data."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np
from flax.traverse_util import unflatten_dict

from verbalize.errors import SettingError, choose
from verbalize.flax_models.gru import GruConfig
from verbalize.flax_models.networks import Config
from verbalize.flax_models.transformer import PreNormConfig, TransformerConfig
from verbalize.models.locating import NEW
from verbalize.models.model import Model
from verbalize.models.tensors import shapes_of
from verbalize.records.examples import Example
from verbalize.text.sentence_pieces import SentencePieces

_CONFIGS: dict[str, Callable[..., Config]] = {
    f"{NEW}gru": GruConfig,
    f"{NEW}transformer": TransformerConfig,
    f"{NEW}prenorm": PreNormConfig,
    f"{NEW}pegasus-base": partial(
        PreNormConfig, features=768, heads=12, mlp_features=3072, layers=12
    ),
    f"{NEW}pegasus-large": partial(
        PreNormConfig, features=1024, heads=16, mlp_features=4096, layers=16
    ),
}
_MOST_LAYERS, _MOST_FEATURES = 64, 16_384


def config_named(name: str) -> Callable[[int], Config]:
    """For a vocabulary's size.

    >>> config_named("new:prenorm,features=512,layers=2")(4000).features
    512
    """
    kind, *listed = name.replace(" ", "").split(",")
    usual = (config_for := choose("new model", kind, _CONFIGS))(0)
    known = {
        f.name: f.name for f in fields(usual) if f.name.endswith(("features", "heads", "layers"))
    }
    sizes: dict[str, Any] = {}
    for size, _, value in (each.partition("=") for each in listed):
        most = _MOST_LAYERS if choose("size", size, known).endswith("layers") else _MOST_FEATURES
        if not (value.isdecimal() and 1 <= int(value[:9]) <= most):
            raise SettingError(f"In {name}, give {size} a number from 1 to {most}.")
        sizes[size] = int(value)
    if (config := config_for(0, **sizes)).features % math.lcm(2, config.heads):
        raise SettingError(f"In {name}, the features must be even and a multiple of the heads.")
    return partial(config_for, **sizes)


def vocabulary_for(
    examples: Sequence[Example], size: int, kind: str = "bpe", more: Iterable[str] = ()
) -> SentencePieces:
    facts = (fact for each in examples for fact in each.facts + each.background)
    texts = [part for fact in facts for part in fact if part]
    references = (text for each in examples for text in each.references)
    return SentencePieces.trained([*texts, *references, *more], size, kind)


def new_model(config: Config, vocabulary: SentencePieces, seed: int) -> Model:
    """NumPy draws the weights, since a run that resumes on other devices must find the same."""
    rng = np.random.default_rng(seed)

    def drawn(path: str, shape: tuple[int, ...]) -> np.ndarray:
        kind = path.rpartition("/")[2]
        if kind in ("scale", "bias"):
            return np.full(shape, kind == "scale", np.float32)
        inputs = shape[-1] if kind == "embedding" else shape[0]
        return rng.standard_normal(shape, np.float32) * np.float32(inputs**-0.5)

    params = {path: drawn(path, shape) for path, shape in sorted(shapes_of(config).items())}
    return Model(config, unflatten_dict(params, sep="/"), vocabulary)
