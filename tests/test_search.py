"""The search, on a model small enough to enumerate."""

from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import log_softmax, softmax
from scipy.stats import chisquare

from verbalize import Beam, Sampling
from verbalize.decoding.search import Search
from verbalize.decoding.strategies import top_tokens

END = 1


def run_search(tables, strategy):
    """`tables` has the logits by input, step and last token."""
    batch, room = tables.shape[:2]

    def step(position, last, parents):
        return jnp.asarray(tables)[jnp.arange(batch)[:, None], position, last], position + 1

    wanted, seeds = jnp.ones(batch, bool), jnp.arange(batch, dtype=jnp.uint32)
    search = Search.begin(
        0, strategy, (), wanted=wanted, seeds=seeds, room=room, last=jnp.zeros(batch, int)
    )
    search = search.run(step, strategy, limit=room, end_id=END, until_idle=batch)
    assert search.done.all()
    return jax.device_get(search.finished)


def all_texts(table):
    room, size = table.shape[:2]
    for length in range(1, room + 1):
        for text in product(range(size), repeat=length):
            if END not in text[:-1] and (text[-1] == END or length == room):
                steps = enumerate(zip((0, *text), text, strict=False))
                yield text, sum(log_softmax(table[t, last])[token] for t, (last, token) in steps)


@pytest.mark.parametrize(
    ("strategy", "penalty"),
    [
        (Beam(64, alpha=0), lambda length: 1),
        (Beam(64, "power", 0.6), lambda length: length**0.6),
        (Beam(64, "gnmt", 2.0), lambda length: ((5 + length) / 6) ** 2),
    ],
)
def test_a_wide_beam_finds_what_exhaustive_search_finds(strategy, penalty):
    tables = np.random.default_rng(0).normal(size=(10, 4, 3, 3)).astype(np.float32)
    found = run_search(tables, strategy)
    for table, tokens, scores in zip(tables, found.tokens, found.scores, strict=True):
        ranked = sorted((-total / penalty(len(text)), text) for text, total in all_texts(table))
        np.testing.assert_allclose(scores[: len(ranked)], [-cost for cost, _ in ranked], rtol=1e-4)
        assert tuple(tokens[0, : len(ranked[0][1])]) == ranked[0][1]
        assert np.isneginf(scores[len(ranked) :]).all()


def test_the_named_penalties_choose_differently():
    def prefers_long(name):
        beam = Beam(4, name, 0.6)
        return beam.rank(-7, 15) > beam.rank(-4, 5)

    assert prefers_long("power")
    assert not prefers_long("gnmt")


@pytest.mark.parametrize(
    ("settings", "kept"),
    [({}, 4), ({"temperature": 2.0}, 4), ({"top_k": 2}, 2), ({"top_p": 0.85}, 3)],
)
def test_samples_follow_the_distribution(settings, kept):
    logits = np.log([0.5, 0.3, 0.15, 0.05]).astype(np.float32)
    found = run_search(np.broadcast_to(logits, (500, 1, 4, 4)), Sampling(8, **settings))
    counts = np.bincount(found.tokens.ravel(), minlength=4)
    expected = softmax(logits[:kept].astype(float) / settings.get("temperature", 1))
    assert not counts[kept:].any()
    assert chisquare(counts[:kept], 4000 * expected).pvalue > 0.001


@pytest.mark.parametrize("size", [100, 1000, 32128])
def test_top_tokens_are_those_of_a_full_sort(size):
    logits = np.random.default_rng(size).normal(size=(6, size)).astype(np.float32)
    logits[0, -5:] += 9  # All in the last block.
    np.testing.assert_array_equal(top_tokens(logits, 5), np.argsort(-logits)[:, :5])
