"""The networks that write, by their configurations."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

from verbalize.flax_models.bert2bert import Bert2Bert, Bert2BertConfig
from verbalize.flax_models.gpt import Gpt, Gpt2, Gpt2Config, GptConfig
from verbalize.flax_models.gru import Gru, GruConfig
from verbalize.flax_models.network import Network
from verbalize.flax_models.t5 import T5, T5Config
from verbalize.flax_models.transformer import (
    PreNormConfig,
    PreNormTransformer,
    Transformer,
    TransformerConfig,
)

Config = T5Config | Bert2BertConfig | TransformerConfig | GruConfig | GptConfig

_KINDS: dict[str, tuple[type[Config], type[Network]]] = {
    "t5": (T5Config, T5),
    "bert2bert": (Bert2BertConfig, Bert2Bert),
    "transformer": (TransformerConfig, Transformer),
    "prenorm": (PreNormConfig, PreNormTransformer),
    "gru": (GruConfig, Gru),
    "gpt": (GptConfig, Gpt),
    "gpt2": (Gpt2Config, Gpt2),
}
CONFIGS = {name: config for name, (config, _) in _KINDS.items()}
"""By the names that a model folder gives them."""
_NETWORKS = dict(_KINDS.values())


def name_of(config: Config) -> str:
    return next(name for name, kind in CONFIGS.items() if type(config) is kind)


def network_of(config: Config, dtype: DTypeLike = jnp.float32, **parts: Any) -> Network:
    return _NETWORKS[type(config)](config, dtype, **parts)


@cache
def traced_variables(config: Config) -> Mapping[str, Any]:
    """The shapes of the weights and the names of their axes. It takes a second."""
    tokens = np.ones((1, 1), np.int32)
    batch = {"encoder_input_tokens": tokens, "decoder_input_tokens": tokens}
    variables: Mapping[str, Any] = jax.eval_shape(
        lambda: network_of(config).init(jax.random.key(0), batch)
    )
    return variables
