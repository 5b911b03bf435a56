"""A GRU encoder-decoder with additive attention (Cho et al. 2014; Bahdanau et al. 2015).

In a packed row the state starts afresh with each example.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from flax import linen as nn
from flax.linen.partitioning import param_with_axes
from jaxtyping import Array, Bool, Float, Int

from verbalize.flax_models.dropout import NO_DROPOUT, Dropout
from verbalize.flax_models.layers import Dense, Embedding
from verbalize.flax_models.network import (
    Batch,
    Network,
    end_of_prompt,
    source_bias,
    source_segments,
    target_segments,
)
from verbalize.flax_models.products import multiply
from verbalize.flax_models.stacks import Part

States = Float[Array, "B K H"]


@dataclass(frozen=True)
class GruConfig:
    vocabulary_size: int
    features: int = 256
    """Of the embeddings, and of the attention's sums."""
    mlp_features: int = 512
    """Of a state."""
    heads: ClassVar[int] = 1


class _Read(NamedTuple):
    keys: Float[Array, "B S D"]
    values: Float[Array, "B S 2H"]


class _Recurrent(Part):
    @nn.nowrap
    def new_dense(self, features: int, *, use_bias: bool = True) -> Dense:
        return Dense(features, ("embed", "mlp"), self.dtype, use_bias=use_bias)

    def setup(self) -> None:
        self.from_input = self.new_dense(3 * self.config.mlp_features)
        self.from_state = self.new_dense(3 * self.config.mlp_features)


class _Reader(_Recurrent):
    def __call__(self, x: Float[Array, "B S D"], segments: Int[Array, "B S"]) -> Array:
        from_state = self.from_state.function(self.config.mlp_features)

        def advance(state: Array, token: tuple[Array, Array]) -> tuple[Array, Array]:
            given, is_first = token
            state = jnp.where(is_first[:, None], 0, state)
            return (state := _gated(given, from_state(state), state)), state

        zeros = jnp.zeros((len(x), self.config.mlp_features))
        tokens = self.from_input(x.swapaxes(0, 1)), _firsts(segments).T
        states: Array = jax.lax.scan(advance, zeros, tokens)[1]
        return states.swapaxes(0, 1)


class _Writer(_Recurrent):
    def setup(self) -> None:
        super().setup()
        config = self.config
        self.from_context = self.new_dense(3 * config.mlp_features, use_bias=False)
        self.query = self.new_dense(config.features, use_bias=False)
        self.first = self.new_dense(config.mlp_features)
        initial = nn.initializers.normal(config.features**-0.5)
        self.scores = param_with_axes("scores", initial, (config.features,), axes=("mlp",))

    def advancing(self, read: _Read) -> Callable[[States, Array, Array], tuple[States, Array]]:
        """From states, `from_input` of their tokens and a bias, to new states and contexts."""
        size, scores = self.config.mlp_features, self.scores
        from_state, query = self.from_state.function(size), self.query.function(size)
        from_context = self.from_context.function(2 * size)

        @jax.checkpoint  # Storing the sums of every step takes longer than computing them again.
        def energies(queries: Float[Array, "B K D"]) -> Float[Array, "B K S"]:
            return (jnp.tanh(queries[:, :, None] + read.keys[:, None]) * scores).sum(axis=-1)

        def advance(state: States, given: Array, bias: Array) -> tuple[States, Array]:
            weights = jax.nn.softmax(energies(query(state)) + bias)
            context = multiply("bks,bsh->bkh", weights, read.values)
            return _gated(given + from_context(context), from_state(state), state), context

        return advance

    def __call__(
        self, x: Float[Array, "B T D"], read: _Read, bias: Float[Array, "B T S"], firsts: Array
    ) -> tuple[Array, Array, Array]:
        """For each token the state before it, the state after it, and its context."""
        advance, means = self.advancing(read), jax.nn.softmax(bias)
        initial = jnp.tanh(self.first(multiply("bts,bsh->bth", means, read.values)))

        def step(state: States, token: list[Array]) -> tuple[States, tuple[Array, ...]]:
            given, own_bias, own_initial, is_first = token
            before = jnp.where(is_first[..., None], own_initial, state)
            state, context = advance(before, given, own_bias)
            return state, (before, state, context)

        tokens = [a.swapaxes(0, 1)[:, :, None] for a in (self.from_input(x), bias, initial, firsts)]
        found = jax.lax.scan(step, initial[:, :1], tokens)[1]
        before, after, contexts = (each[:, :, 0].swapaxes(0, 1) for each in found)
        return before, after, contexts


class Gru(Network):
    config: GruConfig

    def setup(self) -> None:
        config = self.config
        self.tokens = Embedding(config.vocabulary_size, config.features, self.dtype)
        self.forward, self.backward = self.new_part(_Reader), self.new_part(_Reader)
        self.key = Dense(config.features, ("embed", "mlp"), self.dtype, use_bias=True)
        self.writer = self.new_part(_Writer)
        self.output = Dense(config.vocabulary_size, ("embed", "vocab"), self.dtype, use_bias=True)

    def __call__(self, batch: Batch, dropout: Dropout = NO_DROPOUT) -> Float[Array, "B T V"]:
        _, states, contexts = self._written(self._read(batch, dropout), batch, dropout)
        return self.output(dropout(jnp.concat([states, contexts], axis=-1), "output"))

    def remember(self, batch: Batch) -> _Read:
        return self._read(batch, NO_DROPOUT)

    def start(
        self, sources: tuple[Array, ...], batch: Batch, width: int, room: int
    ) -> tuple[tuple[_Read, Array, States], Int[Array, " B"]]:
        read, (last, token) = _Read(*sources), end_of_prompt(batch)
        before = self._written(read, batch, NO_DROPOUT)[0]
        states = jnp.take_along_axis(before, last[:, None, None], axis=1).repeat(width, axis=1)
        return (read, source_bias(batch, jnp.ones_like(token)[:, None])[:, 0], states), token

    def step(
        self,
        state: tuple[_Read, Array, States],
        tokens: Int[Array, "B K"],
        parents: Int[Array, "B K"],
    ) -> tuple[Float[Array, "B K V"], tuple[_Read, Array, States]]:
        read, bias, states = state
        inherited = jnp.take_along_axis(states, parents[:, :, None], axis=1)
        given = self.writer.from_input(self._embedded(tokens))
        states, contexts = self.writer.advancing(read)(inherited, given, bias)
        return self.output(jnp.concat([states, contexts], axis=-1)), (read, bias, states)

    def _embedded(self, tokens: Int[Array, "B T"]) -> Float[Array, "B T D"]:
        embedded: Array = self.tokens(tokens) * self.config.features**0.5
        return embedded

    def _read(self, batch: Batch, dropout: Dropout) -> _Read:
        x = dropout(self._embedded(batch["encoder_input_tokens"]), "source")
        segments = source_segments(batch)
        backward = self.backward(x[:, ::-1], segments[:, ::-1])[:, ::-1]
        values = jnp.concat([self.forward(x, segments), backward], axis=-1)
        return _Read(self.key(values), values)

    def _written(self, read: _Read, batch: Batch, dropout: Dropout) -> tuple[Array, Array, Array]:
        x = dropout(self._embedded(batch["decoder_input_tokens"]), "target")
        segments = target_segments(batch)
        return self.writer(x, read, source_bias(batch, segments)[:, 0], _firsts(segments))


def _gated(given: Array, recurrent: Array, state: Array) -> Array:
    """The gates reset, update and new, in cuDNN's and PyTorch's form."""
    (reset, update, new), own = jnp.split(given, 3, axis=-1), jnp.split(recurrent, 3, axis=-1)
    kept = jax.nn.sigmoid(update + own[1])
    return (1 - kept) * jnp.tanh(new + jax.nn.sigmoid(reset + own[0]) * own[2]) + kept * state


def _firsts(segments: Int[Array, "B T"]) -> Bool[Array, "B T"]:
    return (segments != jnp.roll(segments, 1, axis=1)).at[:, 0].set(True)
