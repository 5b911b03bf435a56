"""How a search chooses its next tokens: by beam, which includes greedy, or by sampling."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Protocol

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, Key

from verbalize.errors import SettingError, choose

LENGTH_PENALTIES: dict[str, Callable[[Array, float], Array]] = {
    "power": lambda length, alpha: length**alpha,  # As transformers and CTranslate2.
    "gnmt": lambda length, alpha: ((5 + length) / 6) ** alpha,  # As T5X; Wu et al. 2016, eq. 14.
}
MAX_WIDTH = 64


class Strategy(Protocol):
    """A hashable choice of tokens. The search compiles once for each."""

    independent: ClassVar[bool]
    """Whether the hypotheses each run their own course, or compete as one beam."""

    @property
    def width(self) -> int: ...

    def propose(self, logits: Float[Array, "K V"], key: Key[Array, ""]) -> Int[Array, "K C"]:
        """The tokens by which each hypothesis may continue."""

    def rank(self, log_probability: Array, length: Array) -> Array:
        """The score by which finished texts are ordered. `length` counts the end token."""


@dataclass(frozen=True)
class Beam:
    """Beam search with transformers' default stopping rule. A width of 1 is greedy search."""

    width: int = 1
    length_penalty: str = "power"
    alpha: float = 1.0
    independent: ClassVar[bool] = False

    def __post_init__(self) -> None:
        _check_width(self.width)
        choose("length penalty", self.length_penalty, LENGTH_PENALTIES)
        if not abs(self.alpha) <= 10:
            raise SettingError(f"alpha must lie between -10 and 10, not {self.alpha}.")

    def propose(self, logits: Float[Array, "K V"], key: Key[Array, ""]) -> Int[Array, "K C"]:
        # One more than the width, since one of them may be the end token.
        return top_tokens(logits, self.width + 1)

    def rank(self, log_probability: Array, length: Array) -> Array:
        return log_probability / LENGTH_PENALTIES[self.length_penalty](length, self.alpha)


@dataclass(frozen=True)
class Sampling:
    """`width` independent samples, the most probable first."""

    width: int = 1
    temperature: float = 1.0
    top_k: int | None = None
    top_p: float = 1.0
    independent: ClassVar[bool] = True

    def __post_init__(self) -> None:
        _check_width(self.width)
        if not self.temperature > 0:
            raise SettingError(f"The temperature must be above 0, not {self.temperature}.")
        if not 0 < self.top_p <= 1:
            raise SettingError(f"top_p must be above 0 and at most 1, not {self.top_p}.")
        if self.top_k is not None and self.top_k < 1:
            raise SettingError(f"top_k must be at least 1, not {self.top_k}.")

    def propose(self, logits: Float[Array, "K V"], key: Key[Array, ""]) -> Int[Array, "K C"]:
        if self.top_k is not None:
            last = jnp.take_along_axis(logits, top_tokens(logits, self.top_k)[:, -1:], axis=-1)
            logits = jnp.where(logits >= last, logits, -jnp.inf)
        shares = jax.nn.softmax(logits / self.temperature)
        if self.top_p < 1:
            shares = jnp.where(shares >= _nucleus_floor(shares, self.top_p), shares, 0)
        # Inverting the distribution takes one random number where Gumbel noise takes V.
        total = jnp.cumsum(shares, axis=-1)
        draw = jax.random.uniform(key, (len(logits), 1)) * total[:, -1:]
        return jnp.argmax((total >= draw) & (shares > 0), axis=-1, keepdims=True)

    def rank(self, log_probability: Array, length: Array) -> Array:
        return log_probability / length


def top_tokens(logits: Float[Array, "K V"], count: int) -> Int[Array, "K C"]:
    """The `count` best tokens, best first.

    They lie in the `count` blocks with the highest maxima, and on a CPU finding those blocks is
    twenty times faster than selecting from the whole vocabulary.
    """
    block, (rows, size) = 128, logits.shape
    if size <= block * count:
        return jax.lax.top_k(logits, min(count, size))[1]
    padded = jnp.pad(logits, ((0, 0), (0, -size % block)), constant_values=-jnp.inf)
    blocks = padded.reshape(rows, -1, block)
    _, best = jax.lax.top_k(blocks.max(axis=-1), count)
    shortlist = jnp.take_along_axis(blocks, best[:, :, None], axis=1).reshape(rows, -1)
    _, places = jax.lax.top_k(shortlist, count)
    tokens = jnp.take_along_axis(best, places // block, axis=1) * block + places % block
    return jnp.minimum(tokens, size - 1)


def _nucleus_floor(shares: Float[Array, "K V"], mass: float) -> Float[Array, "K 1"]:
    """The least share among the fewest tokens that hold `mass`, by bisection, not by sorting."""

    def halve(_: int, bounds: tuple[Array, Array]) -> tuple[Array, Array]:
        low, high = bounds
        middle = (low + high) / 2
        enough = jnp.where(shares >= middle, shares, 0).sum(axis=-1, keepdims=True) >= mass
        return jnp.where(enough, middle, low), jnp.where(enough, high, middle)

    largest = shares.max(axis=-1, keepdims=True)
    floor: Array = jax.lax.fori_loop(0, 32, halve, (jnp.zeros_like(largest), largest))[0]
    return floor


def _check_width(width: int) -> None:
    if not 1 <= width <= MAX_WIDTH:
        raise SettingError(f"A search takes 1 to {MAX_WIDTH} beams or samples, not {width}.")
