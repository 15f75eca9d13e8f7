"""Training with bfloat16 products."""

import flax.linen as nn
import jax
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree

import rktbtl_jax as rk
from rktbtl_jax.pilots.network import ActorCritic, evaluate, initial_weights
from tests.helpers import KEY, row_of
from tests.sprint import TINY, hurried
from training import sweep, train
from training.networks.half_precision import in_half_precision


@pytest.mark.slow
@pytest.mark.parametrize("rows", [1, 7, 512])
@pytest.mark.parametrize("hidden", [(16, 1, 16), (9, 33), (128, 128, 128)], ids=str)
def test_values_and_gradients_are_those_of_float32_but_for_rounding(hidden, rows):
    network, x = ActorCritic(hidden, 4), jax.random.normal(KEY, (rows, 6))
    # All numbers are positive, so that nothing cancels and no unit is near its kink.
    weights = jax.tree.map(
        lambda leaf: leaf + 3 if leaf.ndim == 1 else abs(leaf) / 4,
        initial_weights(KEY, network, row_of(6)),
    )

    def results(network):
        total = jax.value_and_grad(lambda weights: evaluate(network, weights, abs(x))[1].sum())
        return ravel_pytree(jax.jit(total)(weights))[0]

    half, full = results(in_half_precision(network)), results(network)
    # bfloat16 keeps 8 bits, and a number passes through at most 6 roundings.
    np.testing.assert_allclose(half, full, rtol=6 * 2**-8)
    assert (half != full).any()


@pytest.mark.slow
def test_it_learns_and_saves_a_plain_policy(tmp_path):
    game = {"exploit": "idle", "eval_matches": 100, "physics": hurried(), "hidden": [16, 16]}
    trained = train(
        preset="smoke", steps=4e4, half_precision=True, out=tmp_path, quiet=True, **game
    )
    assert trained.metrics["wins"][-1] >= 0.9
    assert rk.load_pilot(tmp_path).description == trained.pilot.description


@pytest.mark.slow
def test_a_sweep_in_a_league_takes_it():
    swept = sweep(**TINY, hidden=[16, 16], half_precision=True, seeds=2, quiet=True)
    assert np.isfinite(swept.metrics["kl"]).all()


def test_it_is_refused_for_a_network_of_ones_own():
    with pytest.raises(rk.InputError, match="give your own a dtype"):
        in_half_precision(nn.Dense(5))


@pytest.mark.slow
def test_exploiters_and_their_target_take_it():
    league = {"exploiters": 2, "exploiter_steps": 2000, "hidden": [16] * 2}
    metrics = train(**TINY, half_precision=True, quiet=True, **league).metrics
    assert np.isfinite(metrics["kl"]).all()
