"""The one search loop. It knows a model only by its step function."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, Key

from verbalize.decoding.strategies import Strategy

Step = Callable[[Any, Int[Array, "B K"], Int[Array, "B K"]], tuple[Float[Array, "B K V"], Any]]
"""From a state, each hypothesis's last token and its parent, to logits and the next state."""


class Constraint(Protocol):
    """A pytree of arrays that narrows what may be written."""

    def allowed(self, history: Int[Array, "B K T"], step: Int[Array, ""]) -> Bool[Array, "... V"]:
        """The tokens that may follow the first `step` tokens of `history`."""


class Hypotheses(NamedTuple):
    """K texts per input, the best first. One that does not exist scores minus infinity."""

    tokens: Int[Array, "B K T"]
    scores: Float[Array, "B K"]

    def best(self, count: int) -> tuple["Hypotheses", Int[Array, "B K"]]:
        scores, places = jax.lax.top_k(self.scores, count)
        tokens = jnp.take_along_axis(self.tokens, places[:, :, None], axis=1)
        return Hypotheses(tokens, scores), places


class _Loop(NamedTuple):
    step: Int[Array, ""]
    state: Any
    last: Int[Array, "B K"]
    parents: Int[Array, "B K"]
    live: Hypotheses
    finished: Hypotheses
    done: Bool[Array, " B"]


def search(
    step: Step,
    state: Any,
    strategy: Strategy,
    constraints: tuple[Constraint, ...],
    *,
    wanted: Bool[Array, " B"],
    keys: Key[Array, " B"],
    room: int,
    limit: int | Int[Array, ""],
    start_id: int,
    end_id: int,
) -> tuple[Hypotheses, Bool[Array, " B"]]:
    """Searches for at most `room` steps; returns the finished texts and which inputs are done.

    A text finishes with `end_id`, or is cut at `limit` tokens. An input that is not done needs more
    room. Rows that are not `wanted` only fill the batch. Constraints remove tokens but do not
    renormalise the rest, so scores stay the model's own.
    """
    batch, width = len(wanted), strategy.width

    def advance(loop: _Loop) -> _Loop:
        logits, state = step(loop.state, loop.last, loop.parents)
        log_total = jax.nn.logsumexp(logits, axis=-1, keepdims=True)
        for constraint in constraints:
            logits = jnp.where(constraint.allowed(loop.live.tokens, loop.step), logits, -jnp.inf)
        step_keys = jax.vmap(jax.random.fold_in, (0, None))(keys, loop.step)
        proposed = jax.vmap(strategy.propose)(logits, step_keys)
        scores = jnp.take_along_axis(logits, proposed, axis=-1) - log_total
        scores = (scores + loop.live.scores[:, :, None]).reshape(batch, -1)

        choices, length = proposed.shape[-1], loop.step + 1
        proposed = proposed.reshape(batch, -1)
        tokens = jnp.repeat(loop.live.tokens, choices, axis=1).at[:, :, loop.step].set(proposed)
        ends = (proposed == end_id) | (length == limit)

        # A text may finish only while it is among the K best candidates.
        leading, places = Hypotheses(tokens, scores).best(width)
        finishes = jnp.take_along_axis(ends, places, axis=1) & ~loop.done[:, None]
        ranks = jnp.where(finishes, strategy.rank(leading.scores, length), -jnp.inf)
        finished, _ = Hypotheses(
            jnp.concatenate([loop.finished.tokens, leading.tokens], axis=1),
            jnp.concatenate([loop.finished.scores, ranks], axis=1),
        ).best(width)

        live, places = Hypotheses(tokens, jnp.where(ends, -jnp.inf, scores)).best(width)
        hopeful = strategy.rank(live.scores[:, 0], length) > finished.scores[:, -1]
        last = jnp.take_along_axis(proposed, places, axis=1)
        return _Loop(length, state, last, places // choices, live, finished, loop.done | ~hopeful)

    nothing = Hypotheses(
        jnp.zeros((batch, width, room), jnp.int32), jnp.full((batch, width), -jnp.inf, jnp.float32)
    )
    # Beams start as one hypothesis, or they would all be the same.
    roots = width if strategy.independent else 1
    first = _Loop(
        step=jnp.int32(0),
        state=state,
        last=jnp.full((batch, width), start_id, jnp.int32),
        parents=jnp.zeros((batch, width), jnp.int32),
        live=nothing._replace(scores=nothing.scores.at[:, :roots].set(0)),
        finished=nothing,
        done=~wanted,
    )
    end = jax.lax.while_loop(lambda loop: (loop.step < room) & ~loop.done.all(), advance, first)
    return end.finished, end.done
