"""Asks an instruction-tuned T5 whether a premise entails a sentence."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from verbalize import machine
from verbalize.errors import DataError, ModelError
from verbalize.flax_models.frozen import freeze
from verbalize.flax_models.network import Batch, Network
from verbalize.flax_models.networks import network_of
from verbalize.flax_models.t5 import T5Config
from verbalize.methods.batches import collate, pack
from verbalize.methods.features import Features
from verbalize.models.loading import load_model
from verbalize.progress import progress_bar
from verbalize.text.vocabulary import END_ID

QUESTION = "Premise: {} Hypothesis: {} Does the premise entail the hypothesis?"
ANSWERS = "yes", "it is not possible to tell", "no"
"""Those that Flan-T5 was taught, in the order of `LABELS`. Their first tokens are compared."""
_SHORT_ROW, _LONG_ROW, _PAIRS_IN_ROW, _BATCH_TOKENS, _PAIRS_AT_ONCE = 160, 512, 5, 1280, 1024


class Judge:
    def __init__(self, name: str) -> None:
        machine.prepare()
        model, dtype = load_model(name), machine.product_dtype("auto")
        if not isinstance(model.config, T5Config):
            raise ModelError(
                f"A judge is an instruction-tuned T5, such as Flan-T5. {name} is none."
            )
        self.name, self.fingerprint, self.dtype = name, model.fingerprint(), np.dtype(dtype)
        self._network, self._variables = (
            network_of(model.config, dtype),
            freeze(model.params, dtype),
        )
        self._vocabulary, self._known = model.vocabulary, dict[tuple[str, str], np.ndarray]()

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> Float[np.ndarray, "N 3"]:
        """The probabilities of entailment, neutral and contradiction."""
        new = [pair for pair in dict.fromkeys(pairs) if pair not in self._known]
        with progress_bar("Judging") as report:
            for start in range(0, len(new), _PAIRS_AT_ONCE):
                self._judge(new[start : start + _PAIRS_AT_ONCE])
                done = min(start + _PAIRS_AT_ONCE, len(new))
                report(done / len(new), f"{done} of {len(new)} pairs")
        return np.array([self._known[pair] for pair in pairs]).reshape(-1, len(ANSWERS))

    def _judge(self, pairs: Sequence[tuple[str, str]]) -> None:
        asked = list(map(self._asked, pairs))
        pair_of = {id(features): pair for features, pair in zip(asked, pairs, strict=True)}
        for least, width in (0, _SHORT_ROW), (_SHORT_ROW, _LONG_ROW):
            shape, height = (width, _PAIRS_IN_ROW), _BATCH_TOKENS // width
            rows = pack([each for each in asked if least < len(each.source) <= width], shape)
            for start in range(0, len(rows), height):
                batch = collate(part := rows[start : start + height], shape, height)
                shares = _shares(self._network, self._variables, batch, self._answers)
                for row, found in zip(part, np.asarray(shares), strict=False):
                    self._known |= zip((pair_of[id(each)] for each in row), found, strict=False)

    def _asked(self, pair: tuple[str, str]) -> Features:
        ids = self._vocabulary.encode(" ".join(QUESTION.format(*pair).split()))
        if len(ids) >= _LONG_ROW:
            raise DataError(
                f"The judge reads up to {_LONG_ROW} tokens, but '{pair[0]:.40}…' with its sentence "
                f"has {len(ids) + 1}. Shorten it or leave it out."
            )
        return Features([*ids, END_ID], [END_ID])

    @cached_property
    def _answers(self) -> Int[np.ndarray, " 3"]:
        return np.array([self._vocabulary.encode(answer)[0] for answer in ANSWERS])


@partial(jax.jit, static_argnums=0)
def _shares(
    network: Network, variables: dict[str, Any], batch: Batch, answers: Int[Array, " 3"]
) -> Float[Array, "B T 3"]:
    return jax.nn.softmax(jnp.asarray(network.apply(variables, batch))[..., answers])
