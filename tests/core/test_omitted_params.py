"""A state that was made with other parameters never meets the defaults by omission."""

import jax
import numpy as np
import pytest

import rktbtl_jax as rk
from tests.helpers import KEY
from training import train

BIG_TANK = rk.Params(fuel=400)
USES = {
    "observe": rk.observe,
    "step": lambda state: rk.step(state, [0, 0]),
    "script": lambda state: rk.load_pilot("idle")(KEY, state, 0),
    "policy": lambda state: rk.load_pilot("rookie")(KEY, state, 0),
}


def forgetful(key, state, seat, params):
    return 3 * (rk.observe(state)[seat, 0] > 0)


@pytest.mark.parametrize("use", [*USES.values(), rk.render], ids=[*USES, "render"])
def test_it_raises_where_values_are_concrete(use):
    for state in (rk.reset(KEY, BIG_TANK), rk.step(rk.reset(KEY), [0, 0], BIG_TANK)):
        with pytest.raises(rk.InputError, match="pass them as params"):
            use(state)


@pytest.mark.parametrize(
    "use",
    [
        pytest.param(use, id=name, marks=[pytest.mark.slow] * (name == "step"))
        for name, use in USES.items()
    ],
)
def test_under_jit_only_the_matches_with_other_parameters_are_spoilt(use):
    states = jax.vmap(rk.reset, (None, 0))(KEY, rk.Params(fuel=[100, 400]))
    for good, spoilt in jax.tree.leaves(jax.device_get(jax.jit(jax.vmap(use))(states))):
        assert np.isfinite(good).all()
        if spoilt.dtype != bool:
            assert np.all(
                np.isnan(spoilt) if spoilt.dtype == np.float32 else (spoilt < 0) & (good >= 0)
            )


def test_the_defaults_may_be_given_in_one_place_and_left_out_in_another():
    state = jax.jit(rk.reset)(KEY, rk.Params(fuel=100))
    assert rk.observe(rk.step(state, [0, 0], rk.Params()))[0, 7] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: rk.rollout(forgetful, None, params=BIG_TANK),
        lambda: rk.duel(forgetful, "idle", params=BIG_TANK),
        lambda: rk.Env(2, opponents=[forgetful]).reset(KEY, BIG_TANK),
        lambda: rk.Env(2, reward=lambda _, after, *__: rk.observe(after)[0, 0]).reset(
            KEY, BIG_TANK
        ),
        lambda: rk.Env(2, start=lambda key, _: rk.reset(key, BIG_TANK)).reset(KEY),
        lambda: train(preset="smoke", opponents=[forgetful], randomise={"fuel": [100, 400]}),
    ],
)
def test_a_users_function_that_leaves_them_out_is_refused(misuse):
    with pytest.raises(rk.InputError, match="pass them as params"):
        misuse()
