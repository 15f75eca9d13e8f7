"""The duel's easy starts and shaping."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from rktbtl_jax.core.aids import StartMix
from rktbtl_jax.games.duel.shaping import shaping
from tests.helpers import KEY, RESTING_Y, mirrored, stage, to_rows


@pytest.mark.slow
def test_easy_starts_are_playable_and_fade_to_the_true_start():
    def start(key, params, easy, scattered):
        true_key, key = jax.random.split(key)
        return params.training_start(key, rk.reset(true_key), StartMix(easy, scattered, 0.0, False))

    draw = jax.jit(jax.vmap(start, (0, None, None, None)))
    keys, params = jax.random.split(KEY, 2000), rk.Params()
    true, easy, scattered = (draw(keys, params, *s) for s in [(0.0, 0.0), (1.0, 0.5), (0.0, 1.0)])
    assert np.abs(to_rows(true)[..., :6] - [[x, 22, 0, 0, 0, 0] for x in (-10, 10)]).max() <= 1
    assert not true.tick.any()
    assert easy.rockets[0].alive.all()
    assert easy.rockets[1].alive.mean() == pytest.approx(0.7, abs=0.04)
    assert rk.step(easy, np.zeros((2000, 2), int)).rockets[0].alive.mean() > 0.99
    for rocket in rk.step(scattered, np.zeros((2000, 2), int)).rockets:
        assert rocket.alive.mean() > 0.99
        assert np.histogram(rocket.x, 4, (-14, 14))[0].min() > 200
        assert 49 < rocket.fuel.min() < 55


def test_shaping_rises_on_the_way_to_a_win_from_either_seat():
    flying, dead = {"x": 5.0, "y": 15.0}, {"x": 5.0, "y": 15.0, "death": rk.Death.RAM}
    way = [
        stage({"x": -10.0, "y": 20.0}, flying),
        stage({"x": 3.0, "y": 15.0}, flying),
        stage({"x": 3.0, "y": 15.0}, dead),
        stage({"x": 10.0, "y": 10.0}, dead),
        stage({"x": 10.0, "y": RESTING_Y, "stable_ticks": 30}, dead),
    ]
    for before, after in itertools.pairwise(way):
        reward = shaping(before, after, 0, rk.Params())
        assert reward > 0
        assert shaping(mirrored(before), mirrored(after), 1, rk.Params()) == reward
    assert shaping(way[1], way[2], 1, rk.Params()) < 0
    assert shaping(way[2], way[3], 1, rk.Params()) == 0


def test_hovering_to_the_end_of_the_clock_costs_as_much_as_a_crash():
    before = stage({"y": 15.0})
    crashed = stage({"y": 15.0, "death": rk.Death.FEET})
    timed_out = before.replace(outcome=jnp.int32(rk.Outcome.NO_WINNER))
    rewards = [shaping(before, after, 0, rk.Params()) for after in (crashed, timed_out)]
    assert rewards[0] == rewards[1] < -0.5
