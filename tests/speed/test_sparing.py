"""Sparing changes no result, however it is worked out."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rktbtl_jax.speed.queues import flagged, put
from rktbtl_jax.speed.sparing import if_needed, where_needed, while_needed
from rktbtl_jax.speed.tiles import in_tiles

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


@pytest.mark.parametrize("share", [0, 0.05, 1])
def test_an_entry_may_be_one_of_several_in_a_match(share):
    def work(entries, own, shared):
        return entries * own + shared

    needed, own = share > ROWS, ROWS[:, 0]
    after = jax.jit(lambda *given: where_needed(given[0], work, given[1:], given[1]))(
        needed, ROWS, own, 1.0
    )
    np.testing.assert_allclose(after, np.where(needed, ROWS * own[:, None] + 1, ROWS), rtol=1e-6)


@given(st.integers(0, 2**32 - 1), st.sampled_from([0, 0.02, 0.5, 1]))
def test_the_queue_holds_each_flagged_index_once(seed, share):
    needed = np.random.default_rng(seed).random(SIZE + 3) < share
    for form in (flagged, jax.jit(flagged, static_argnums=1)):  # the plain one, and the CPU's
        queue, count = map(np.asarray, form(jnp.asarray(needed), 5))
        np.testing.assert_array_equal(np.sort(queue[:count]), np.flatnonzero(needed))
        np.testing.assert_array_equal(queue[count:], np.full(SIZE + 8 - count, SIZE + 3))


def test_both_ways_to_put_values_back_agree():
    indices, wanted = jnp.array([7, SIZE, 2]), ROWS.copy()
    wanted[[7, 2]] = ROWS[[0, 2]]
    for form in (put, jax.jit(put)):
        np.testing.assert_array_equal(form([jnp.asarray(ROWS)], indices, [ROWS[:3]])[0], wanted)


@pytest.mark.parametrize("count", [3001, 4096, 9001])
def test_tiles_advance_every_match_once(count):
    def advance(matches, inputs):
        return matches[0] + inputs[0] * inputs[1], matches[1]

    own = np.arange(count)
    after = jax.jit(in_tiles, static_argnums=0)(advance, (own, -own), (own, 2))
    np.testing.assert_array_equal(after, (3 * own, -own))
