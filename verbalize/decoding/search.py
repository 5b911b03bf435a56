"""The one search loop. It knows a model only by its step function.

Each row of a search has its own step count, so a finished row can take a new input while the
others go on.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, UInt32

from verbalize.decoding.strategies import Strategy

Step = Callable[[Any, Int[Array, "B K"], Int[Array, "B K"]], tuple[Float[Array, "B K V"], Any]]
"""From a state, each hypothesis's last token and its parent, to logits and the next state."""


class Constraint(Protocol):
    """A pytree of arrays that narrows what may be written."""

    def allowed(
        self, history: Int[Array, "B K T"], steps: Int[Array, " B"]
    ) -> Bool[Array, "... V"]:
        """The tokens that may follow the first `steps` tokens of `history`."""


class Hypotheses(NamedTuple):
    """K texts per input, the best first. One that does not exist scores minus infinity."""

    tokens: Int[Array, "B K T"]
    scores: Float[Array, "B K"]

    def best(self, count: int) -> tuple["Hypotheses", Int[Array, "B K"]]:
        scores, places = jax.lax.top_k(self.scores, count)
        tokens = jnp.take_along_axis(self.tokens, places[:, :, None], axis=1)
        return Hypotheses(tokens, scores), places


class Search(NamedTuple):
    """B inputs under way. An array is shared by all rows if it has no first axis of length B."""

    state: Any
    constraints: tuple[Constraint, ...]
    seeds: UInt32[Array, " B"]
    steps: Int[Array, " B"]
    last: Int[Array, "B K"]
    parents: Int[Array, "B K"]
    live: Hypotheses
    finished: Hypotheses
    done: Bool[Array, " B"]

    @classmethod
    def begin(
        cls,
        state: Any,
        strategy: Strategy,
        constraints: tuple[Constraint, ...],
        *,
        wanted: Bool[Array, " B"],
        seeds: UInt32[Array, " B"],
        room: int,
        last: Int[Array, " B"],
    ) -> "Search":
        """Each row goes on from its `last` token. Those not `wanted` only fill the batch."""
        shape = len(wanted), strategy.width
        tokens = jnp.zeros((*shape, room), jnp.int32)
        impossible = jnp.full(shape, -jnp.inf, jnp.float32)
        # Beams start as one hypothesis, or they would all be the same.
        roots = strategy.width if strategy.independent else 1
        return cls(
            state,
            constraints,
            seeds,
            steps=jnp.zeros(len(wanted), jnp.int32),
            last=jnp.broadcast_to(last[:, None], shape),
            parents=jnp.zeros(shape, jnp.int32),
            live=Hypotheses(tokens, impossible.at[:, :roots].set(0)),
            finished=Hypotheses(tokens, impossible),
            done=~wanted,
        )

    @property
    def idle(self) -> Bool[Array, " B"]:
        """The rows that are done, or have run out of room."""
        return self.done | (self.steps == self.live.tokens.shape[-1])

    def widened(self, rows: int) -> "Search":
        """The same search with idle rows added."""
        extra = rows - len(self.done)

        def pad(array: Array) -> Array:
            shared = array.shape[:1] != self.done.shape
            return array if shared else jnp.pad(array, [(0, extra)] + [(0, 0)] * (array.ndim - 1))

        padded: Search = jax.tree.map(pad, self)
        return padded._replace(done=jnp.pad(self.done, (0, extra), constant_values=True))

    def admit(self, newcomers: "Search", rows: Int[Array, " N"]) -> "Search":
        """Puts a narrower search, which has just begun, into `rows`."""
        return jax.tree.map(
            lambda old, new: old if old.shape == new.shape else old.at[rows].set(new),
            self,
            newcomers,
        )

    def run(
        self, step: Step, strategy: Strategy, *, limit: int, end_id: int, until_idle: int
    ) -> "Search":
        """Advances until that many rows are idle.

        A text finishes with `end_id`, or is cut at `limit` tokens. Constraints remove tokens but do
        not renormalise the rest, so scores stay the model's own.
        """
        return jax.lax.while_loop(
            lambda search: search.idle.sum() < until_idle,
            lambda search: _advance(search, step, strategy, limit, end_id),
            self,
        )


def _advance(search: Search, step: Step, strategy: Strategy, limit: int, end_id: int) -> Search:
    (batch, width, room), active = search.live.tokens.shape, ~search.idle
    logits, state = step(search.state, search.last, search.parents)
    log_total = jax.nn.logsumexp(logits, axis=-1, keepdims=True)
    for constraint in search.constraints:
        logits = jnp.where(constraint.allowed(search.live.tokens, search.steps), logits, -jnp.inf)
    keys = jax.vmap(jax.random.fold_in)(jax.vmap(jax.random.key)(search.seeds), search.steps)
    proposed = jax.vmap(strategy.propose)(logits, keys)
    scores = jnp.take_along_axis(logits, proposed, axis=-1) - log_total
    scores = (scores + search.live.scores[:, :, None]).reshape(batch, -1)

    choices, lengths = proposed.shape[-1], search.steps[:, None] + 1
    proposed = proposed.reshape(batch, -1)
    here = jnp.arange(room) == search.steps[:, None, None]
    tokens = jnp.where(here, proposed[:, :, None], jnp.repeat(search.live.tokens, choices, axis=1))
    ends = (proposed == end_id) | (lengths == limit)

    # A text may finish only while it is among the K best candidates.
    leading, places = Hypotheses(tokens, scores).best(width)
    finishes = jnp.take_along_axis(ends, places, axis=1) & active[:, None]
    ranks = jnp.where(finishes, strategy.rank(leading.scores, lengths), -jnp.inf)
    finished, _ = Hypotheses(
        jnp.concatenate([search.finished.tokens, leading.tokens], axis=1),
        jnp.concatenate([search.finished.scores, ranks], axis=1),
    ).best(width)

    live, places = Hypotheses(tokens, jnp.where(ends, -jnp.inf, scores)).best(width)
    hopeful = strategy.rank(live.scores[:, 0], lengths[:, 0]) > finished.scores[:, -1]
    return search._replace(
        state=state,
        steps=search.steps + active,
        last=jnp.take_along_axis(proposed, places, axis=1),
        parents=places // choices,
        live=live,
        finished=finished,
        done=search.done | (active & ~hopeful),
    )
