"""`step`, `reset` and `place` as JAX functions."""

import re

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from tests.helpers import FAR_AWAY, KEY, RESTING_Y, VY, Y, coast, stage, to_rows

KEYS = jax.random.split(KEY, 8)
OFF = np.zeros((8, 2), np.int32)


def types(tree):
    leaves, structure = jax.tree.flatten(tree)
    return structure, [(leaf.shape, leaf.dtype, leaf.weak_type) for leaf in leaves]


def test_free_fall_follows_the_closed_form():
    rows, _ = coast(stage({"y": 25.0}), 60)
    ticks = np.arange(1, 61)
    np.testing.assert_allclose(rows[:, 0, VY], -9 * ticks / 60, atol=1e-4)
    np.testing.assert_allclose(rows[:, 0, Y], 25 - 9 * ticks * (ticks + 1) / 7200, atol=1e-4)


def test_the_step_is_straight_line_code():
    step = jax.jit(jax.vmap(rk.step, in_axes=(0, 0, None)))
    traced = step.trace(jax.vmap(rk.reset)(KEYS), OFF, rk.Params())
    assert not re.search(r"\b(cond|while|scan)\[|callback|gather", str(traced.jaxpr))
    compiled = traced.lower().compile().as_text()
    assert " fusion(" in compiled
    assert not re.search(r" (conditional|while|custom-call|infeed|outfeed)\(", compiled)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_the_step_lowers_for_accelerators(platform):
    arguments = jax.vmap(rk.reset)(KEYS), OFF, rk.Params()
    step = jax.jit(jax.vmap(rk.step, in_axes=(0, 0, None)))
    lowered = step.trace(*arguments).lower(lowering_platforms=(platform,)).as_text()
    assert "stablehlo.sqrt" in lowered
    assert not re.search(r"stablehlo\.(case|if|while|custom_call)\b", lowered)


def test_other_physics_compiles_nothing_anew(compilations):
    step = jax.jit(jax.vmap(rk.step, in_axes=(0, 0, None)))
    states = step(jax.vmap(rk.reset)(KEYS), OFF, rk.Params())
    compilations.clear()
    for name, spec in rk.Params.specs.items():
        step(states, OFF, rk.Params.as_stored(**{name: spec.high}))
    assert not compilations


def test_each_match_can_have_its_own_physics(compilations):
    step = jax.jit(jax.vmap(rk.step, in_axes=(0, 0, 0)))
    states, gravity = jax.vmap(rk.reset)(KEYS), np.arange(8.0)
    step(states, OFF, rk.Params(thrust=gravity))
    params = jax.vmap(lambda g: rk.Params(gravity=g))(gravity)
    compilations.clear()
    after = step(states, OFF, params)
    assert not compilations
    np.testing.assert_allclose(after.rockets[0].vy, -gravity / 60, rtol=1e-6)


def test_every_way_to_make_a_state_gives_the_same_strong_types():
    state = rk.reset(KEY)
    assert not any(leaf.weak_type for leaf in jax.tree.leaves(state))
    untyped = jax.tree.map(lambda leaf: 1, rk.Rocket())
    others = [
        rk.step(state, [1, 2]),
        rk.step(state, np.array([1, 2], np.uint8)),
        rk.reset(jax.random.PRNGKey(0)),
        rk.reset_solo(KEY, seat=1),
        rk.place(rk.Rocket(x=1, legs_out=1.0, death=rk.Death.RAM), untyped),
        jax.jit(lambda x: rk.place(rk.Rocket(x=x), rk.Rocket(fuel=x)))(1),
    ]
    for other in others:
        assert types(other) == types(state)


def test_64_bit_mode_changes_no_type():
    expected = types((rk.reset(KEY), rk.observe(rk.reset(KEY))))
    with jax.enable_x64(True):
        state = jax.eval_shape(lambda: rk.step(rk.reset(KEY), [1, 2], rk.Params()))
        assert types((state, jax.eval_shape(rk.observe, state))) == expected


def test_place_fills_the_tank_wraps_theta_and_works_under_vmap():
    params = rk.Params(fuel=40)
    states = jax.vmap(lambda turn: rk.place(rk.Rocket(theta=turn), rk.Rocket(fuel=7), params))(
        jnp.array([0.5, 0.5 + 4 * np.pi])
    )
    np.testing.assert_allclose(states.rockets[0].theta, 0.5, atol=1e-5)
    assert [rocket.fuel.tolist() for rocket in states.rockets] == [[40, 40], [7, 7]]
    assert states.tick.tolist() == states.outcome.tolist() == [0, 0]


def test_an_ended_match_no_longer_changes():
    ended = rk.step(stage({"y": 15.0, "vx": 3.0, "death": rk.Death.WALL}), [0, 0])
    assert ended.outcome == rk.Outcome.NO_WINNER
    chex.assert_trees_all_equal(rk.step(ended, [3, 1]), ended)


def test_a_rocket_keeps_its_count_when_it_dies():
    after = rk.step(stage({"y": 0.3, "stable_ticks": 17}, {"y": 15.0}), [0, 0])
    assert (after.rockets[0].death, after.rockets[0].stable_ticks) == (rk.Death.GROUND, 17)


def test_bits_without_a_booster_are_ignored():
    state = rk.reset(KEY)
    chex.assert_trees_all_equal(rk.step(state, [4 + 1, -2]), rk.step(state, [1, 2]))
    assert [rocket.action for rocket in rk.step(state, [1, 2]).rockets] == [1, 2]


@pytest.mark.parametrize("seat", [0, 1])
def test_the_solo_task_is_the_duel_without_an_opponent(seat):
    duel, solo = to_rows(rk.reset(KEY)), rk.reset_solo(KEY, seat=seat)
    assert to_rows(solo)[seat].tolist() == duel[seat].tolist()
    rows, state = coast(solo, 5)
    assert not state.rockets[1 - seat].alive
    assert rows[-1, 1 - seat].tolist() == to_rows(solo)[1 - seat].tolist()


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        (1, r"must have shape \(2,\), not \(\)"),
        ([1, 2, 3], r"must have shape \(2,\), not \(3,\)"),
        ([[1, 0], [0, 1]], r"must have shape \(2,\), not \(2, 2\)"),
        ([1.0, 2.0], "must be integers .* not float32"),
        ([True, False], "must be integers .* not bool"),
        (["left", "right"], "must be integers"),
        (None, "must be integers"),
    ],
)
def test_wrong_actions_are_named(actions, message):
    with pytest.raises(rk.InputError, match=message):
        rk.step(rk.reset(KEY), actions)


def test_wrong_arguments_are_named():
    state = rk.reset(KEY)
    with pytest.raises(rk.InputError, match="params must be a Params, not dict"):
        rk.step(state, [0, 0], {"thrust": 30})
    with pytest.raises(rk.InputError, match=r"params has shape \(2,\), but there is one match"):
        rk.step(state, [0, 0], rk.Params(thrust=[20, 30]))
    with pytest.raises(rk.InputError, match="place takes two Rockets"):
        rk.place(rk.Rocket(), rk.Params())


@pytest.mark.slow
def test_gradients_are_finite_where_distances_are_zero():
    situations = [
        stage({"y": 15.0}, {"y": 15.0}),
        stage({"y": 15.0, "theta": 1.0}, {"y": 15.0}),
        stage({"x": 10.0, "y": 7.2, "theta": np.pi / 2}),
        stage({"x": 10.0, "y": RESTING_Y}, FAR_AWAY | {"y": 0.24}),
        rk.reset(KEY, rk.Params(spawn_jitter=0)),
    ]
    states = jax.tree.map(lambda *leaves: jnp.stack(leaves), *situations)

    def total(states, params):
        return rk.observe(rk.step(states, np.tile([0, 0], (5, 1)), params), params).sum()

    gradient = jax.jit(jax.grad(total, argnums=(0, 1), allow_int=True))
    for params in (rk.Params(), rk.Params(gravity=0, leg_stiffness=0, fuel=0)):
        by_state, by_params = gradient(states, params)
        leaves = jax.tree.leaves((by_state, by_params))
        assert all(np.isfinite(leaf).all() for leaf in leaves if leaf.dtype == np.float32)
        # In free flight, all that depends on vx cancels but one position, in units of 10 m.
        assert by_state.rockets[0].vx[-1] == pytest.approx(-1 / 60 / 10, rel=1e-4)


@pytest.mark.parametrize("throttle", [False, True])
def test_an_intent_is_not_taken_for_a_mask(throttle):
    state = rk.reset(jax.random.key(0), params := rk.Params(throttle=throttle))
    turning = rk.load_pilot(lambda key, state, seat, params: rk.Intent.TURN_LEFT)
    for use in (
        lambda: rk.step(state, [rk.Intent.FORWARD, 0], params),
        lambda: turning(jax.random.key(0), state, 0, params),
        lambda: params.control("boosters").check([[rk.Intent.FORWARD | rk.Intent.BACK, 0]]),
    ):
        with pytest.raises(rk.InputError, match=r"not <Intent.*rk\.thrusters_for"):
            use()
    with pytest.raises(rk.InputError, match=r"takes an rk\.Intent"):
        rk.thrusters_for(rk.Action.BOTH, state, 0, params)


@pytest.mark.parametrize("action", [2**31, -(2**31) - 1, 2**70])
def test_an_action_that_is_too_large_is_named(action):
    with pytest.raises(rk.InputError, match="must fit in int32"):
        rk.step(rk.reset(jax.random.key(0)), [action, 0])
