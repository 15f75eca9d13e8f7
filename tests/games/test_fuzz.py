"""Random and scripted play, over the whole of the parameters' limits."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from tests.helpers import absurd_params

MATCHES = 4096


def anywhere(key, params):
    """A true start, or else one among the pads, so that absurd rockets meet things too."""
    keys = jax.random.split(key, 3)
    u = jax.random.uniform(keys[0], (2, 6), minval=-1, maxval=1)
    a, b = (
        rk.Rocket(
            x=params.pad_x + x * params.pad_width / 2,
            y=params.deck_y + (1 + y) * (params.height + params.leg_length),
            vx=10 * vx,
            vy=10 * vy,
            theta=3 * theta**3,
            omega=10 * omega,
        )
        for x, y, vx, vy, theta, omega in u
    )
    is_true = jax.random.bernoulli(keys[1])
    return jax.tree.map(
        functools.partial(jnp.where, is_true), rk.reset(keys[2], params), rk.place(a, b, params)
    )


@jax.jit
def play(key, params, decisions):
    pilots = ["random", "lander", "camper", "hunter"]
    env = rk.Env(MATCHES, period=1, start=anywhere, opponents=pilots)
    lander = jax.vmap(rk.load_pilot("lander"), (None, 0, None, 0))
    state, _ = env.reset(key, params)
    starts = state.matches

    def decide(count, carry):
        state, sound, deaths = carry
        noise = jax.random.randint(jax.random.fold_in(key, count), (MATCHES, 2), 0, 4)
        scripted = lander(key, state.matches, 0, params)[:, None]
        actions = jnp.where(jnp.arange(MATCHES)[:, None] % 2, noise, scripted)
        state, seen = env.step(state, actions, starts)
        sound &= jnp.isfinite(seen.final_observation).all((1, 2))
        for rocket in seen.final_state.rockets:
            sound &= (abs(rocket.theta) <= np.pi) & (rocket.fuel >= 0)
            for leaf in (rocket.x, rocket.y, rocket.vx, rocket.vy, rocket.omega):
                sound &= jnp.isfinite(leaf)
            deaths |= 1 << rocket.death
        return state, sound, deaths

    carry = state, jnp.ones(MATCHES, bool), jnp.zeros(MATCHES, jnp.int32)
    return jax.lax.fori_loop(0, decisions, decide, carry)[1:]


def assert_finite(seed, ticks):
    params = absurd_params(np.random.default_rng(seed), MATCHES)
    sound, deaths = play(jax.random.key(seed), params, ticks)
    assert sound.all(), jax.tree.map(lambda leaf: leaf[sound.argmin()], params)
    assert np.bitwise_or.reduce(np.asarray(deaths)) == 2 ** (rk.Death.RAM + 1) - 1


@pytest.mark.slow
@pytest.mark.long
def test_forty_million_ticks_stay_finite():
    seeds, ticks = range(8), 1250
    assert len(seeds) * ticks * MATCHES >= 40_000_000
    for seed in seeds:
        assert_finite(seed, ticks)
