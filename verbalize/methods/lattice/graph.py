"""A text's lattice: its routes, the weights of the edges between them, and its tokens."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from verbalize.methods.lattice.paraphraser import Paraphraser, Route
from verbalize.methods.lattice.words import bare, ending, tokenised, words_in
from verbalize.text.bigrams import START
from verbalize.text.vocabulary import END_ID

MOST_EDGES = 8
"""From one node."""
LATTICE_FEATURES = "encoder_strides", "encoder_shares", "encoder_entries"

Encode = Callable[[str], list[int]]
Edges = dict[int, float]
"""The routes that may come next, by their places, with their probabilities."""


class Graph(NamedTuple):
    """A route is a chain of nodes, whose inner edges weigh 1. The last is the end token."""

    routes: list[Route]
    """By where they start, the original word first."""
    tokens: list[list[int]]
    entries: Edges
    edges: list[Edges]

    @classmethod
    def of(cls, text: str, paraphraser: Paraphraser, encode: Encode, most_tokens: int) -> "Graph":
        """The lowest scores give way to the caps, and the original words never do."""
        words = words_in(text)
        spelled = [(Route(n, n + 1, [w], math.inf), encode(w)) for n, w in enumerate(words)]
        spelled.append((Route(len(words), len(words) + 1, ["</s>"], math.inf), [END_ID]))
        room, rivals = most_tokens - sum(len(ids) for _, ids in spelled), Counter[int]()
        for route in paraphraser.routes(words):
            ids = encode(" ".join(route.words))
            if len(ids) <= room and rivals[route.start] + 1 < MOST_EDGES:
                spelled.append((route, ids))
                room -= len(ids)
                rivals[route.start] += 1
        spelled.sort(key=lambda each: each[0].start)
        routes = [route for route, _ in spelled]
        starting: list[dict[int, str]] = [{} for _ in range(len(words) + 2)]
        for place, route in enumerate(routes):
            starting[route.start][place] = route.words[0]
        edges = [_weighed(paraphraser, route.words[-1], starting[route.end]) for route in routes]
        entries = _weighed(paraphraser, START, starting[0])
        return cls(routes, [ids for _, ids in spelled], entries, edges)

    @property
    def ids(self) -> list[int]:
        return list(chain.from_iterable(self.tokens))

    def marks(self) -> dict[str, np.ndarray]:
        """The features that `flax_models.lattice` reads."""
        firsts = list(accumulate(map(len, self.tokens), initial=0))
        strides = np.zeros((firsts[-1], MOST_EDGES), np.int16)
        shares, entries = np.zeros(strides.shape, np.float32), np.zeros(firsts[-1], np.float32)
        strides[:-1, 0] = shares[:-1, 0] = 1
        for following, edges in zip(firsts[1:], self.edges, strict=True):
            for slot, (place, share) in enumerate(edges.items()):
                strides[following - 1, slot] = firsts[place] - following + 1
                shares[following - 1, slot] = share
        entries[[firsts[place] for place in self.entries]] = list(self.entries.values())
        return dict(zip(LATTICE_FEATURES, (strides, shares, entries), strict=True))

    def drawn(self) -> str:
        """A line for each route, with its edges. Paraphrases hang below their first word."""
        labels = [START, *self._labels()]
        width, names = max(map(len, labels)), [" ".join(route.words) for route in self.routes]
        onward = (
            ", ".join(f"{names[place]} {share:.2f}" for place, share in edges.items())
            for edges in (self.entries, *self.edges)
        )
        lines = (f"{a:{width}}  → {b}" if b else a for a, b in zip(labels, onward, strict=True))
        return "\n".join(lines)

    def _labels(self) -> Iterator[str]:
        words = [route.words[0] for route in self.routes if route.score == math.inf]
        for place, (start, end, own, score) in enumerate(self.routes):
            if score == math.inf:
                yield own[0]
                continue
            branch = "├" if self.routes[place + 1].start == start else "└"
            replaced = f" (for {' '.join(words[start:end])})" if end > start + 1 else ""
            yield f"{branch} {' '.join(own)}{replaced}"


def _weighed(paraphraser: Paraphraser, before: str, following: dict[int, str]) -> Edges:
    if len(following) < 2:
        return dict.fromkeys(following, 1.0)
    bigrams = paraphraser.bigrams

    def units(key: str) -> list[str]:
        return [key] if key in bigrams.unigrams else tokenised(key)

    given, firsts = units(ending(before))[-1], (units(bare(w))[0] for w in following.values())
    shares = _normalised([10 ** bigrams.log_probability(given, word) for word in firsts])
    floored = _normalised([max(share, paraphraser.floor) for share in shares])
    return dict(zip(following, floored, strict=True))


def _normalised(weights: Sequence[float]) -> list[float]:
    total = sum(weights)
    return [weight / total for weight in weights]
