"""The optimisers by name, and the one that suits each network."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import optax
from jax.typing import ArrayLike

from verbalize.flax_models.networks import Config, name_of

_MAX_GRADIENT_NORM, _WEIGHT_DECAY = 1.0, 0.01


def _adam(rate: optax.ScalarOrSchedule) -> optax.GradientTransformation:
    clip = optax.clip_by_global_norm(_MAX_GRADIENT_NORM)
    return optax.chain(clip, optax.adamw(rate, weight_decay=_WEIGHT_DECAY))


OPTIMIZERS: dict[str, Callable[[optax.ScalarOrSchedule], optax.GradientTransformation]] = {
    "adafactor": optax.adafactor,
    "adam": _adam,
}


class Updates(NamedTuple):
    name: str
    learning_rate: float
    warmup_steps: int = 0

    @classmethod
    def usual(cls, config: Config, name: str | None = None) -> "Updates":
        """A network's own. With another optimiser, the rate is one that suits that optimiser."""
        own = _USUAL[name_of(config)]
        return own if name in (None, own.name) else _OTHERWISE[name or ""]

    def optimizer(self) -> optax.GradientTransformation:
        def warming(step: ArrayLike) -> ArrayLike:
            return self.learning_rate * jnp.minimum(jnp.add(step, 1) / self.warmup_steps, 1)

        return OPTIMIZERS[self.name](warming if self.warmup_steps else self.learning_rate)


_OTHERWISE = {"adafactor": Updates("adafactor", 0.002), "adam": Updates("adam", 5e-5)}
_USUAL = {
    "t5": _OTHERWISE["adafactor"],
    "bert2bert": _OTHERWISE["adafactor"],
    "transformer": Updates("adam", 1e-3, warmup_steps=200),
    "prenorm": Updates("adam", 1e-3, warmup_steps=200),
    "gru": Updates("adam", 1e-3),
    "gpt": _OTHERWISE["adam"],
    "gpt2": _OTHERWISE["adam"],
}
