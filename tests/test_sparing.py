"""Sparing changes no result, however it is worked out."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rktbtl_jax.speed.sparing import if_needed, where_needed, while_needed

SIZE = 200
ROWS = np.random.default_rng(0).random((SIZE, 3), np.float32)


@jax.jit
def spared(needed, rows, scale):
    def work(rows, scale):
        return rows * scale, rows.sum(-1)

    return where_needed(needed, work, (rows, scale), (-rows, rows[..., 0]))


@pytest.mark.parametrize("count", [0, 1, 32, 33, SIZE - 1, SIZE])
def test_it_works_on_just_those_that_need_it(count):
    needed = np.random.default_rng(count).permutation(SIZE) < count
    scaled, summed = spared(needed, ROWS, 2.0)
    np.testing.assert_array_equal(scaled, np.where(needed[:, None], 2 * ROWS, -ROWS))
    np.testing.assert_allclose(summed, np.where(needed, ROWS.sum(-1), ROWS[:, 0]), rtol=1e-6)


def test_it_can_be_differentiated_and_mapped():
    needed = np.arange(SIZE) % 3 == 0
    slope = jax.grad(lambda scale: spared(needed, ROWS, scale)[0].sum())(2.0)
    assert slope == pytest.approx(ROWS[needed].sum(), rel=1e-5)
    both = jax.vmap(spared, (0, None, None))(jnp.stack([needed, ~needed]), ROWS, 1.0)[0]
    np.testing.assert_array_equal(both[0], -both[1])


@jax.jit
def halved(values, limits):
    def halve(values, limits):
        return values / 2, values / 2 > limits

    return while_needed(halve, values > limits, values, limits, 3)


@pytest.mark.parametrize("limit", [2.0, 0.95, 0.3, 0.001])
def test_each_match_gets_just_the_passes_that_it_needs(limit):
    values, limits = ROWS[:, 0], np.float32(limit) * (1 + ROWS[:, 1] / 100)
    needed = np.maximum(np.ceil(np.log2(values / limits)), 0)
    for form in (halved, jax.vmap(halved)):
        after, is_unfinished = form(values, limits)
        np.testing.assert_array_equal(after, values / 2 ** np.minimum(needed, 3))
        np.testing.assert_array_equal(is_unfinished, needed > 3)
    slopes = jax.grad(lambda values: halved(values, limits)[0].sum())(values)
    np.testing.assert_array_equal(slopes, 0.5 ** np.minimum(needed, 3))


@pytest.mark.parametrize("count", [0, 1, SIZE])
def test_rare_work_is_done_where_it_is_needed(count):
    needed, columns = np.arange(SIZE) < count, ROWS.T
    after = jax.jit(lambda needed, a: if_needed(needed, lambda: 2 * a, -a))(needed, columns)
    np.testing.assert_array_equal(after, np.where(needed, 2 * columns, -columns))
