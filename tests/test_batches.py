from collections import Counter
from functools import partial
from itertools import islice, takewhile

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from verbalize import Columns, Recipe, read
from verbalize.flax_models.attention import ATTENTIONS, attend_fused
from verbalize.flax_models.dropout import NO_DROPOUT
from verbalize.flax_models.t5 import T5
from verbalize.methods.batches import collate, pack
from verbalize.methods.features import Features
from verbalize.training import stream as stream_module
from verbalize.training.corpus import Corpus
from verbalize.training.job import Job
from verbalize.training.layout import Layout
from verbalize.training.learner import Learner
from verbalize.training.loss import token_losses
from verbalize.training.row_shape import RowShape
from verbalize.training.stream import Cursor


def job_of(data, model, **settings):
    return Job.prepare(Corpus.read(data, None, Columns(), 0), model, Recipe(**settings))


@given(st.lists(st.tuples(st.integers(1, 512), st.integers(1, 512)), min_size=1, max_size=40))
def test_packing_keeps_every_example_and_overfills_no_row(lengths):
    features = [Features([n] * source, [n] * target) for n, (source, target) in enumerate(lengths)]
    shape = RowShape.fitting(features)
    rows = pack(features, shape)
    assert sorted(each for row in rows for each in row) == features
    assert all(sum(len(e[side]) for e in row) <= shape[side] for row in rows for side in (0, 1))


@pytest.mark.parametrize("batch_size", [None, 50])
def test_an_epoch_has_each_pair_once_and_can_be_entered_anywhere(
    cafes, tiny_model, batch_size, monkeypatch
):
    monkeypatch.setattr(stream_module, "_WINDOW_PAIRS", 100)
    stream = job_of(cafes, tiny_model, batch_size=batch_size, substitution=0).stream
    steps = list(islice(stream.steps(Cursor()), 12))
    count = 1 + len(list(takewhile(lambda step: step.following.epoch == 0, steps)))
    seen = [each for step in steps[:count] for row in step.rows for each in row]
    assert Counter(map(repr, seen)) == Counter(map(repr, stream.first.plain))
    if batch_size:
        assert [step.examples for step in steps[:4]] == [50, 50, 44, 50]
    for place, step in enumerate(steps[:-1]):
        assert next(stream.steps(step.following)) == steps[place + 1]


def test_no_input_is_on_both_sides_of_the_dev_split():
    graphs = [[["a", "p", str(n)], ["a", "q", "x"]] for n in range(30)]
    rows = [{"triples": g[::way], "text": f"T{way}."} for g in graphs for way in (1, -1)]
    corpus = Corpus.read(rows, None, Columns(), 0)
    train, dev = ({frozenset(each.facts) for each in side} for side in (corpus.train, corpus.dev))
    assert (len(train), len(dev), train & dev) == (27, 3, set())
    assert len(corpus.train + corpus.dev) == len(read(rows).examples)


def test_fused_attention_and_remat_change_no_gradient(cafes, tiny_model):
    stream = job_of(cafes, tiny_model).stream
    batch = collate(next(stream.steps(Cursor())).rows[:3], stream.shape, 4)

    def gradient(**parts):
        losses = partial(token_losses, T5(tiny_model.config, **parts), dropout=NO_DROPOUT)
        return jax.jit(jax.grad(lambda params: losses(params, batch)[0].sum()))(tiny_model.params)

    close = partial(np.testing.assert_allclose, rtol=1e-3, atol=1e-4)
    jax.tree.map(close, gradient(attend=attend_fused, remat=True), gradient())


@pytest.mark.skipif(jax.default_backend() != "gpu", reason="There is no GPU.")
@pytest.mark.parametrize("attend", ATTENTIONS.values())
def test_a_gpu_has_the_gradient_of_a_cpu(cafes, tiny_model, attend):
    stream = job_of(cafes, tiny_model).stream
    batch = collate(next(stream.steps(Cursor())).rows[:3], stream.shape, 4)

    def gradient(*dtype, **parts):
        losses = partial(token_losses, T5(tiny_model.config, *dtype, **parts), dropout=NO_DROPOUT)
        return jax.jit(jax.grad(lambda params: losses(params, batch)[0].sum()))(tiny_model.params)

    with jax.default_device(jax.devices("cpu")[0]):
        expected = jax.tree.leaves(jax.device_get(gradient()))
    for dtype, most in (jax.numpy.float32, 3e-3), (jax.numpy.bfloat16, 0.1):
        found = jax.tree.leaves(jax.device_get(gradient(dtype, attend=attend)))
        for own, exact in zip(found, expected, strict=True):
            assert np.linalg.norm(own - exact) <= most * np.linalg.norm(exact)


def test_accumulation_equals_one_large_batch(cafes, tiny_model):
    def after_two_steps(microbatch_tokens):
        settings = {"batch_size": 40, "precision": "float32"}
        job = job_of(cafes, tiny_model, microbatch_tokens=microbatch_tokens, **settings)
        layout = Layout.over(jax.devices(), tiny_model.config, job.recipe)
        learner = Learner(layout, job.recipe, job.stream.shape, job.stream.step_rows)
        state, losses = learner.initial(tiny_model.params), []
        for number, step in zip((1, 2), job.stream.steps(Cursor()), strict=False):
            state, loss = learner.step(state, step.rows, step.shape, number)
            losses.append(loss)
        # Adafactor's steps ignore the gradient's scale, but its second moments show it.
        return losses, state.params, state.optimizer

    jax.tree.map(
        lambda small, large: np.testing.assert_allclose(small, large, rtol=2e-3, atol=2e-5),
        after_two_steps(700),
        after_two_steps(100_000),
    )
