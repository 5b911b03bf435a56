"""The networks that write, by their configurations."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

from verbalize.flax_models.bert2bert import Bert2Bert, Bert2BertConfig
from verbalize.flax_models.seq2seq import Seq2Seq
from verbalize.flax_models.t5 import T5, T5Config

Config = T5Config | Bert2BertConfig

CONFIGS: dict[str, type[Config]] = {"t5": T5Config, "bert2bert": Bert2BertConfig}
"""By the names that a model folder gives them."""
_NETWORKS: dict[type[Config], type[Seq2Seq]] = {T5Config: T5, Bert2BertConfig: Bert2Bert}


def network_of(config: Config, dtype: DTypeLike = jnp.float32, **parts: Any) -> Seq2Seq:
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
