"""Advantage filtering draws as often as the priorities say, and biases no sum."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from rktbtl_jax.runtime.devices import AXIS
from tests.helpers import KEY
from tests.ppo_runs import run_of
from training.ppo import Batch
from training.variants.filtering import draw_by_priority

KEYS = jax.random.split(KEY, 4000)


def test_each_row_is_drawn_within_one_of_its_due():
    priority = np.random.default_rng(0).exponential(size=(40, 3)).astype(np.float32) ** 3
    priority[::4, 0] = 0
    rows, _ = jax.vmap(lambda key: draw_by_priority(key, jnp.asarray(priority), 10))(KEYS[:100])
    counts = np.sum(np.asarray(rows)[:, :, None] == np.arange(40)[:, None], 1)
    due = 10 * priority / priority.sum(0)
    assert (np.abs(counts - due) < 1).all()
    assert not counts[:, ::4, 0].any()


def test_a_column_without_priorities_gives_finite_weights():
    rows, weight = draw_by_priority(KEY, jnp.zeros((8, 1)), 2)
    assert ((rows >= 0) & (rows < 8)).all()
    np.testing.assert_allclose(weight, 4, rtol=1e-5)


def test_a_sum_over_the_drawn_decisions_is_on_average_the_sum_over_all():
    run = run_of(sample_share=0.25)
    shape, rng = (run.algorithm.horizon, run.league.agents), np.random.default_rng(0)
    advantage, active = rng.standard_t(3, shape), rng.random(shape) < 0.8
    batch = Batch(*[None] * len(Batch._fields))._replace(
        advantage=advantage, target=advantage**2, active=active, weight=np.full(shape, 2.0)
    )
    batch = jax.tree.map(jnp.asarray, batch)

    def on_one_device(key):
        return jax.vmap(lambda: run.algorithm.filtered(batch, key), axis_name=AXIS, axis_size=1)()

    drawn = jax.jit(jax.vmap(on_one_device))(KEYS)
    assert drawn.target[0].size == advantage.size // 4
    assert drawn.active.all()
    assert np.abs(drawn.advantage).mean() > 1.3 * np.abs(advantage).mean()
    for found, term in [(drawn.target, advantage**2), (1.0, 1.0)]:
        expected = 2 * np.sum(term * active)
        assert drawn.total(found, drawn.active) / len(KEYS) == pytest.approx(expected, rel=0.005)


def test_the_smallest_share_still_fills_every_minibatch():
    run = run_of(sample_share=0.01, horizon=1, minibatches=32)
    assert run.algorithm.used_share[0] >= 32


def test_a_network_with_memory_is_refused():
    with pytest.raises(rk.InputError, match="whole sequences, so sample_share must be 1"):
        run_of(memory=8, sample_share=0.5)
