import jax
import jax.numpy as jnp
import numpy as np
import pytest

from verbalize.flax_models.dropout import Dropout
from verbalize.flax_models.positions import relative_buckets
from verbalize.flax_models.products import product


@pytest.mark.parametrize(
    ("bidirectional", "expected"),
    [(True, [15, 10, 8, 1, 0, 17, 24, 26, 31]), (False, [31, 17, 8, 1, 0, 0, 0, 0, 0])],
)
def test_position_buckets_are_those_of_t5(bidirectional, expected):
    offsets = np.array([-200, -20, -8, -1, 0, 1, 8, 20, 200])
    buckets = relative_buckets(offsets, bidirectional=bidirectional, buckets=32, max_distance=128)
    assert buckets.tolist() == expected


def test_dropout_masks_are_even_and_unrelated():
    ones = jnp.ones((400, 512))
    masks = [Dropout(seed, 0.1)(ones, site) for seed, site in [(0, "a"), (1, "a"), (0, "b")]]
    masks += [jnp.roll(masks[0], 1, axis) for axis in (0, 1)]
    flat = np.reshape(masks, (len(masks), -1))
    np.testing.assert_allclose((flat == 0).mean(axis=1), 0.1, atol=0.003)
    np.testing.assert_allclose(flat.mean(axis=1), 1, atol=0.003)
    np.testing.assert_allclose(np.corrcoef(flat), np.eye(len(masks)), atol=0.01)


def test_bfloat16_products_have_nearly_the_gradients_of_float32():
    left, right = np.random.default_rng(0).normal(size=(2, 3, 16, 16)).astype(np.float32)

    def gradients(multiply):
        return jax.grad(lambda *operands: (multiply(*operands) ** 2).mean(), (0, 1))(left, right)

    narrow = gradients(lambda a, b: product("bij,bjk->bik", a, b, jnp.bfloat16))
    np.testing.assert_allclose(narrow, gradients(jnp.matmul), atol=2e-3)
