import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from tests.helpers import KEY, from_rows, mirrored, reference, reference_params, stage

A = {"x": -3, "y": 12, "vx": 2, "vy": -1, "theta": 0.5, "omega": 1, "fuel": 20, "stable_ticks": 15}
B = {"x": 5, "y": 9, "vx": -4, "vy": 3, "theta": -1, "omega": 3, "fuel": 10, "legs_out": True}
TUNED = {"fuel": 40, "pad_x": 8, "pad_y": 4.6, "time_limit": 30, "mass": 2, "gravity": 5}


def named(state, seat, params=None):
    values = rk.observe(state, params)[seat].tolist()
    return dict(zip(rk.OBSERVATION_FIELDS, values, strict=True))


def test_every_published_field_has_its_meaning_and_scale():
    params = rk.Params(**TUNED)
    state = stage(A, B, params).replace(tick=jnp.int32(900))
    expected = {
        "x": -0.3,
        "y": 1.2,
        "target_dx": 1.1,
        "target_dy": -0.7,
        "vx": 0.4,
        "vy": -0.2,
        "sin": np.sin(0.5),
        "cos": np.cos(0.5),
        "omega": 0.5,
        "fuel": 0.5,
        "legs_out": 0,
        "landing": 0.25,
        "alive": 1,
        "opponent_dx": 0.8,
        "opponent_dy": -0.3,
        "opponent_target_dx": -1.3,
        "opponent_target_dy": -0.4,
        "opponent_vx": -0.8,
        "opponent_vy": 0.6,
        "opponent_sin": np.sin(-1),
        "opponent_cos": np.cos(-1),
        "opponent_omega": 1.5,
        "opponent_fuel": 0.25,
        "opponent_legs_out": 1,
        "opponent_landing": 0,
        "opponent_alive": 1,
        "time_left": 0.25,
        "gravity": 0.5,
        "boost": 29 / 2 / 20,
        "authority": 29 * 0.28 / (2.95 * 2 * ((0.48**2 + 1.4**2) / 12 + 0.28**2)) / 10,
        "endurance": 40 / 12.675 / 10,
    }
    assert tuple(expected) == rk.OBSERVATION_FIELDS
    assert named(state, 0, params) == pytest.approx(expected, abs=2e-6)


def test_both_seats_see_the_same_game():
    params = reference_params()
    states = from_rows(reference("ticks")["state"], params)
    np.testing.assert_allclose(
        rk.observe(mirrored(states), params), rk.observe(states, params)[:, ::-1], atol=1e-6
    )


def test_a_wreck_is_still_seen_but_has_no_fuel_legs_or_landing():
    living = named(stage(A, B | {"stable_ticks": 50}), 0)
    dead = named(stage(A, B | {"stable_ticks": 50, "death": rk.Death.RAM}), 0)
    gone = {f"opponent_{name}": 0 for name in ("fuel", "legs_out", "landing", "alive")}
    assert dead == living | gone
    assert all(living[name] > 0 for name in gone)


def test_a_wreck_against_a_wall_is_not_seen_to_move_into_it():
    state = rk.step(stage(A, {"x": 15.7, "y": 10, "vx": 9, "death": rk.Death.WALL}), [0, 0])
    assert state.rockets[1].vx == 9
    assert named(state, 0)["opponent_vx"] == 0


def test_it_stays_within_its_limit():
    params = rk.Params(fuel=0, burn_rate=0, idle_rate=0, time_limit=1e6)
    observation = rk.observe(stage({"vx": -1e8}, params=params), params)
    assert (observation.min(), observation.max()) == (-rk.OBSERVATION_LIMIT, rk.OBSERVATION_LIMIT)


def test_fields_are_served_by_name():
    state = stage(A, B)
    chosen = rk.observe(state, fields=["vy", "x"])
    np.testing.assert_allclose(chosen, [[-0.2, -0.3], [0.6, -0.5]], rtol=1e-6)
    with pytest.raises(rk.InputError, match="unknown observation field 'omgea': did you mean"):
        rk.observe(rk.reset(KEY), fields=["omgea"])


def test_seat_1_swaps_left_and_right():
    assert rk.mirror_action(jnp.arange(4), 0).tolist() == [0, 1, 2, 3]
    assert rk.mirror_action(jnp.arange(4), 1).tolist() == [0, 2, 1, 3]


def test_the_combat_fields_have_their_meanings_and_scales():
    state = stage(
        {"y": 10, "vx": 2, "vy": 1, "theta": 0.5}, {"x": 3, "y": 14, "vx": -1, "theta": 2}
    )
    bearing = np.arctan2(4, 3)
    expected = {
        "nearness": 2 / 7 / 0.5,
        "bearing_x": 0.6,
        "bearing_y": 0.8,
        "aim_cos": np.cos(bearing - (np.pi / 2 + 0.5)),
        "aim_sin": np.sin(bearing - (np.pi / 2 + 0.5)),
        "threat": np.cos(bearing + np.pi - (np.pi / 2 + 2)),
        "closing": (3 * 0.6 + 0.8) / 5,
        "passing": (-3 * 0.8 + 0.6) / 3,
    }
    seen = rk.observe(state, fields=rk.COMBAT_FIELDS)
    assert dict(zip(rk.COMBAT_FIELDS, seen[0].tolist(), strict=True)) == pytest.approx(
        expected, abs=1e-5
    )
    np.testing.assert_allclose(
        rk.observe(mirrored(state), fields=rk.COMBAT_FIELDS), seen[::-1], atol=1e-6
    )
    assert np.isfinite(rk.observe(stage({"y": 9}, {"y": 9}), fields=rk.COMBAT_FIELDS)).all()


def test_the_collision_fields_of_a_near_miss():
    # Closing at 12 m/s from 6 m, and drifting up at 5: the 5-12-13 triangle.
    state = stage({"x": -3, "y": 15, "vx": 12, "vy": 5}, {"x": 3, "y": 15, "theta": 0.5})
    metres = 6 * 5 / (13 + 0.5)
    seen = rk.observe(state, fields=(*rk.COLLISION_FIELDS, "aim_sin"))
    expected = [np.cos(0.5), 0.5 / 0.25, metres / (metres + 2) / 0.5, -1]
    np.testing.assert_allclose(seen[0], expected, atol=1e-5)
    # Each sees the other's aim in its own mirror.
    np.testing.assert_allclose(seen[:, 0], -seen[::-1, 3], atol=1e-6)
    together = stage({"y": 9}, {"y": 9})
    assert np.isfinite(rk.observe(together, fields=(*rk.COLLISION_FIELDS, "aim_sin"))).all()
