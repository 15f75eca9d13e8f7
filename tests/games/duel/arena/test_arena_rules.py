"""What each feature of an arena does, against closed forms."""

import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from rktbtl_jax.games.duel.arena.air import Wind
from rktbtl_jax.games.duel.arena.jars import Jar
from rktbtl_jax.games.duel.pilots.attitude import braking_turn
from tests.games.duel.arena.arena_helpers import TICKS, among, flown, quiet
from tests.helpers import FAR_AWAY, KEY, difference, replay, stage, to_rows

SECONDS = np.arange(1, TICKS + 1) / 60
DEBRIS = {"kind": "debris", "x": 5, "y": 15}


@pytest.mark.slow
def test_an_empty_arena_is_the_classic_duel():
    a, b = {"x": -2, "y": 15, "vx": 4}, {"x": 1, "y": 15.3, "theta": 1}
    ours = flown(among([], a, b, quiet(9)), quiet(9), action=1)
    classic = replay(stage(a, b), np.full((TICKS, 2), 1))
    assert difference(to_rows(ours)[:60], to_rows(classic)[:60]).max() < 1e-3


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(
    ("speed", "theta", "death"), [(2.9, 0, 0), (3.1, 0, rk.Death.OBSTACLE), (20, np.pi, 0)]
)
def test_a_wall_returns_a_share_of_the_speed_and_obeys_the_crush_test(side, speed, theta, death):
    wall = {"kind": "wall", "x": 5, "y": 10}
    start = among([wall], {"x": side * 5, "y": 12, "vy": -speed, "theta": theta})
    rocket = flown(start).rockets[0]
    assert (rocket.vy[45], rocket.death[45]) == (pytest.approx(0.35 * speed, abs=1e-3), death)


@pytest.mark.parametrize(("speed", "left"), [(0.9, 1), (4, 0.5), (7.1, 0)])
def test_debris_loses_hit_points_to_a_hit_and_its_twin_does_not(speed, left):
    states = flown(among([DEBRIS], {"x": -5, "y": 17.5, "vy": -speed, "theta": np.pi}))
    debris = states.arena.terrain[0]
    assert (debris.left[-1], debris.right[-1]) == (pytest.approx(left, abs=1e-4), 1)
    assert states.rockets[0].vy.max() == pytest.approx(0.35 * speed, abs=1e-3)


def test_broken_debris_is_gone():
    state = among([DEBRIS], {"x": 5, "y": 18, "vy": -2})
    broken = state.arena.terrain[0]._replace(right=jnp.float32(0))
    state = state.replace(arena=state.arena._replace(terrain=(broken, *state.arena.terrain[1:])))
    assert flown(state).rockets[0].y[-1] == pytest.approx(8, abs=1e-3)


def test_a_hazard_is_not_solid_and_wears_a_rocket_at_a_steady_rate():
    zone = {"kind": "hazard", "x": 5, "y": 15, "radius": 1}
    states = flown(among([zone], {"x": -5, "y": 15}, {"x": 2, "y": 15, "vx": 2}))
    np.testing.assert_allclose(states.arena.health[0], np.maximum(1 - SECONDS / 2, 0), atol=1e-4)
    assert states.rockets[0].death[118:120].tolist() == [0, rk.Death.HAZARD]
    assert states.arena.health[1][-1] == pytest.approx(0.5, abs=0.01)
    assert (states.rockets[1].vx == 2).all()


@pytest.mark.parametrize("side", [1, -1])
def test_drag_decays_exactly_toward_the_wind_which_is_mirrored(side):
    params = quiet(air={"drag": 0.7, "spin_drag": 1.3})
    state = among([], {"x": side * 3, "y": 15, "vx": side * 4, "vy": 1, "omega": 2}, params=params)
    wind = Wind(jnp.float32(1), jnp.float32(-0.5), jnp.int32(10**6))
    rocket = flown(state.replace(arena=state.arena._replace(wind=wind)), params).rockets[0]
    np.testing.assert_allclose(side * rocket.vx, 1 + 3 * np.exp(-0.7 * SECONDS), atol=1e-4)
    np.testing.assert_allclose(rocket.vy, -0.5 + 1.5 * np.exp(-0.7 * SECONDS), atol=1e-4)
    np.testing.assert_allclose(rocket.omega, 2 * np.exp(-1.3 * SECONDS), atol=1e-4)


def test_the_wind_changes_at_its_interval():
    params = quiet(air={"wind": 5, "interval": 1.5})
    outward = flown(among([], {"y": 15}, params=params), params).arena.wind.outward
    assert (np.flatnonzero(np.diff(outward)) + 2).tolist() == [90, 180, 270]


@pytest.mark.parametrize("drag", [0, 1e-3, 0.3, 5, 1000])
def test_the_braking_turn_is_exact_under_drag(drag):
    params = rk.Params(arena={"air": {"spin_drag": drag}})
    kick, spin, turn = float(params.angular_authority) / 60, 6.0, 0
    while (spin := spin * np.exp(-drag / 60) - kick) > 0:
        turn += spin / 60
    assert braking_turn(jnp.float32(-6), params) == pytest.approx(-turn, abs=2e-3)


def with_a_jar(a, b=FAR_AWAY, x=3.0, boosts=False, expires=TICKS):
    state = among([], a, b)
    place = map(jnp.float32, (x, 15, 0.5))
    jar = Jar(jnp.bool_(boosts), *place, jnp.int32(expires), jnp.bool_(True), jnp.bool_(True))
    supply = state.arena.supply._replace(jars=(jar, state.arena.supply.jars[1]))
    return state.replace(arena=state.arena._replace(supply=supply))


@pytest.mark.parametrize(
    ("x", "places", "gains"),
    [
        (3, (3, -8), (30, 0)),
        (3, (3, -3), (30, 30)),
        (3, (2.6, 3.4), (15, 15)),
        (0, (0.4, -8), (30, 0)),
        (0, (0.4, -0.4), (15, 15)),
    ],
)
def test_a_jar_refuels_whoever_touches_it_and_a_tie_is_shared(x, places, gains):
    states = flown(with_a_jar(*({"x": at, "y": 15, "fuel": 50} for at in places), x=x))
    fuel = [rocket.fuel[-1] - 50 + 0.375 * 5 for rocket in states.rockets]
    np.testing.assert_allclose(fuel, gains, atol=0.01)


def test_a_tank_does_not_overflow_and_a_jar_expires():
    states = flown(with_a_jar({"x": 3, "y": 15, "fuel": 90}, expires=100))
    jar = states.arena.supply.jars[0]
    assert (states.rockets[0].fuel.max(), jar.right.sum(), jar.left.sum()) == (100, 0, 99)


def test_a_boost_multiplies_thrust_for_its_time():
    params = quiet(jars={"boost_time": 0.1})
    speeds = flown(with_a_jar({"x": -3, "y": 15}, boosts=True), params, action=3).rockets[0].vy
    pushes = np.diff(speeds[:10], prepend=0) * 60 / (2 * 29 / 1.4)
    np.testing.assert_allclose(pushes, [1] + [1.5] * 6 + [1] * 3, rtol=1e-4)


def test_a_transient_stands_crumbles_and_goes():
    params = quiet(transients={"pause": 0.01, "lifetime": 3, "crumbling": 1})
    pair = flown(among([], {"x": 10, "y": 22}, params=params), params).arena.transients[0].obstacle
    came = np.argmax(pair.right > 0)
    gone = came + np.argmin(pair.right[came:] > 0)
    assert 135 <= gone - came <= 225
    np.testing.assert_allclose(pair.right[gone - 61 : gone], [1, *np.arange(60, 0, -1) / 60], 1e-4)


@pytest.mark.slow
def test_the_senses_measure_what_is_there_from_either_seat():
    wall = {"kind": "pillar", "x": 7, "y": 15, "length": 2}
    zone = {"kind": "hazard", "x": 3, "y": 11, "radius": 1}
    state = with_a_jar({"x": 4, "y": 15}, {"x": -4, "y": 15}, x=2, boosts=True)
    terrain = among([wall, zone, DEBRIS | {"x": 6, "y": 17}], {"y": 9}).arena.terrain
    seen = rk.observe(state.replace(arena=state.arena._replace(terrain=terrain)), quiet())
    np.testing.assert_array_equal(seen[0], seen[1])
    expected = {
        "range_right": 0.28,
        "range_left": 1,
        "range_down": 1,
        "range_up": 1,
        "range_up_right": (8**0.5 - 0.7) / 10,
        "solid_dx": 0.2,
        "solid_dy": 0.2,
        "solid_nearness": 2 / (1.3 + 8**0.5),
        "solid_integrity": 1,
        "transient_nearness": 0,
        "hazard_dx": -0.1,
        "hazard_dy": -0.4,
        "jar_dx": -0.2,
        "jar_boosts": 1,
        "health": 1,
    }
    by_name = dict(zip(rk.observation_fields(quiet()), seen[0].tolist(), strict=True))
    assert {name: by_name[name] for name in expected} == pytest.approx(expected, abs=1e-4)


def test_in_the_classic_duel_the_arena_fields_see_pads_and_bounds():
    seen = rk.observe(stage({"x": 10, "y": 12}), fields=rk.ARENA_FIELDS)[0].tolist()
    found = {name: value for name, value in zip(rk.ARENA_FIELDS, seen, strict=True) if value}
    diagonal = 0.6 * 2**0.5
    assert found == pytest.approx(
        {"range_right": 0.6, "range_down": 0.46, "range_up_right": diagonal}
        | {"range_down_right": diagonal, "health": 1, "opponent_health": 1}
        | {f"range_{way}": 1 for way in ("left", "up", "up_left", "down_left")},
        abs=1e-4,
    )


def test_a_state_must_go_with_its_own_arena():
    for state, params in [(rk.reset(KEY), quiet()), (among([], {"y": 9}), None)]:
        with pytest.raises(rk.InputError, match="of another arena than params"):
            rk.step(state, [0, 0], params)
