"""Differences 2 to 10 from the original game, numbered as in docs/rules.md."""

import jax
import numpy as np
import pytest

import rktbtl_jax as rk
from tests.helpers import (
    DEATH,
    FAR_AWAY,
    KEY,
    LEGS_OUT,
    OMEGA,
    PARKED,
    RESTING_Y,
    STABLE_TICKS,
    STANDING_Y,
    THETA,
    VX,
    VY,
    X,
    Y,
    centreline,
    coast,
    difference,
    from_rows,
    mirrored,
    reference,
    reference_params,
    replay,
    stage,
    swap_bits,
    to_rows,
)

PARKED_HOME = {"x": -10.0, "y": RESTING_Y, "legs_out": True}
INERTIA = 1.0777


def test_2_theta_stays_wrapped_through_many_flips():
    rows, _ = coast(stage({"y": 26.0, "omega": 25.0}), 90)
    assert np.abs(rows[:, 0, THETA]).max() <= np.pi
    assert np.unwrap(rows[:, 0, THETA])[-1] == pytest.approx(25 * 1.5, abs=1e-3)


def test_2_a_rocket_can_land_after_a_flip():
    _, state = coast(stage(PARKED | {"theta": 2 * np.pi}), 60)
    assert state.outcome == rk.Outcome.SEAT_0_WINS


def test_3_a_landed_rocket_can_be_killed():
    rammer = {"x": 8.3, "y": 8.3, "vx": 9.0, "theta": -np.pi / 2}
    params = rk.Params(legs_out_distance=0)
    _, state = coast(stage(PARKED | {"stable_ticks": 200}, rammer, params), 4, params)
    assert [rocket.death for rocket in state.rockets] == [rk.Death.RAM, rk.Death.NONE]


def test_3_being_knocked_loose_restarts_the_count():
    nudger = {"x": 8.4, "y": 9.25, "vx": 2.5, "vy": 0.5, "theta": -np.pi / 2}
    rows, _ = coast(stage(PARKED | {"stable_ticks": 200}, nudger), 8)
    assert rows[0, 0, STABLE_TICKS] == 201
    assert rows[-1, 0, [STABLE_TICKS, DEATH]].tolist() == [0, rk.Death.NONE]


def test_3_a_landed_rocket_can_take_off():
    rows, _ = coast(stage(PARKED | {"stable_ticks": 200}, PARKED_HOME), 20, action=3)
    assert rows[-1, 0, Y] > RESTING_Y + 1.5
    assert rows[-1, 0, STABLE_TICKS] == 0


def test_4_a_nose_bounces_off_the_floor_and_the_engine_follows():
    theta = 2.8
    rows, _ = coast(stage({"y": 1.0, "vx": 1.0, "vy": -12.0, "theta": theta}), 200)
    first, lever = rows[0, 0], -0.98 * np.sin(theta)
    assert centreline(first)[1][1] == pytest.approx(0, abs=1e-5)
    assert first[VY] + first[OMEGA] * lever == pytest.approx(0.35 * 12.15, abs=1e-4)
    assert first[OMEGA] * INERTIA == pytest.approx(lever * 1.4 * (first[VY] + 12.15), rel=1e-3)
    assert first[[VX, DEATH]].tolist() == [1, rk.Death.NONE]

    living = rows[rows[:, 0, DEATH] == 0, 0]
    assert centreline(living)[1][:, 1].min() > -1e-5
    assert rows[-1, 0, DEATH] == rk.Death.GROUND


@pytest.mark.parametrize("tilt", [0, 1e-5, -1e-5, 0.019, -0.019])
@pytest.mark.parametrize(
    ("higher", "flip", "deaths"),
    [(0.0, 0, [6, 6]), (0.9, 0, [0, 6]), (1.5, np.pi, [0, 0]), (-0.5, np.pi, [6, 6])],
)
def test_5_a_slight_tilt_does_not_decide_who_dies(tilt, higher, flip, deaths):
    a = {"x": -0.53, "y": 15.0, "vx": 6.0, "theta": tilt}
    rows, _ = coast(stage(a, {"x": 0.0, "y": 15 + higher, "theta": flip}), 1)
    assert rows[0, :, DEATH].tolist() == deaths

    # The impulse acts at the middle of the shared stretch.
    low, high = (higher - 0.98, higher + 0.42) if flip else (higher - 0.42, higher + 0.98)
    middle = (max(low, -0.42) + min(high, 0.98)) / 2
    assert rows[0, 0, OMEGA] * INERTIA / (1.4 * (6 - rows[0, 0, VX])) == pytest.approx(
        middle, abs=0.015
    )


@pytest.mark.parametrize("tilt", [0, 1e-5, -1e-5, 0.019, -0.019])
def test_5_holds_for_pads(tilt):
    params = rk.Params(legs_out_distance=0)
    flat = {"x": 10.0, "y": 7.67, "vy": -4.0, "theta": np.pi / 2 + tilt}
    rows, _ = coast(stage(flat, FAR_AWAY, params), 1, params)
    assert rows[0, 0, DEATH] == rk.Death.PAD
    lever = rows[0, 0, OMEGA] * INERTIA / (1.4 * (rows[0, 0, VY] + 4.15))
    assert lever == pytest.approx(-0.28, abs=0.01)


@pytest.mark.parametrize(
    "rocket",
    [
        {"x": 6.6, "y": STANDING_Y - 0.3, "vx": 1.0},  # from the side
        {"x": 6.9, "y": STANDING_Y - 0.5, "vy": 1.0},  # from below
    ],
)
def test_6_a_foot_that_did_not_come_down_passes_through(rocket):
    params = rk.Params(gravity=0)
    rows, _ = coast(stage(rocket, FAR_AWAY, params), 25, params)
    foot_x, foot_depth = rows[-1, 0, X] + 0.635, STANDING_Y - rows[-1, 0, Y]
    assert foot_x > 7.4
    assert 0 < foot_depth < 0.4
    assert rows[-1, 0, LEGS_OUT]
    assert rows[-1, 0, [VX, VY, OMEGA, DEATH]].tolist() == [
        *(rocket.get(name, 0) for name in ("vx", "vy")),
        0,
        0,
    ]


def test_6_a_foot_that_rose_through_the_deck_can_land_on_it():
    rows, _ = coast(stage({"x": 6.9, "y": STANDING_Y - 0.5, "vy": 3.5}), 40)
    assert rows[:25, 0, OMEGA].tolist() == [0] * 25
    assert rows[-1, 0, OMEGA] > 0.5


def test_6_feet_that_are_not_carried_do_not_count_as_touching():
    params = rk.Params(gravity=0)
    state = stage(PARKED, FAR_AWAY, params)
    under = state.replace(rockets=(state.rockets[0].replace(feet_under=3), state.rockets[1]))
    assert coast(state, 1, params)[0][0, 0, STABLE_TICKS] == 1
    assert coast(under, 1, params)[0][0, 0, STABLE_TICKS] == 0


def assert_mirrors(state, actions, params=None):
    after = rk.step(state, actions, params)
    image = rk.step(mirrored(state), swap_bits(actions[..., ::-1]), params)
    assert difference(to_rows(image), to_rows(mirrored(after))).max() < 1e-4
    np.testing.assert_array_equal(image.outcome, mirrored(after).outcome)
    return after


def test_7_every_reference_tick_mirrors():
    ticks, params = reference("ticks"), reference_params()
    assert_mirrors(from_rows(ticks["state"], params), ticks["action"], params)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ({"y": 15.0}, {"y": 15.0}),
        ({"x": 1.0, "y": 15.0, "theta": 1.0}, {"x": 1.1, "y": 15.0, "vx": -5.0}),
        ({"x": 10.0, "y": 7.2, "vy": -5.0}, {"x": -3.0, "y": 15.0}),
        ({"x": -0.5, "y": 15.0, "vx": 70.0, "omega": 30.0}, {"x": 0.7, "y": 15.4, "theta": 2.0}),
    ],
)
def test_7_crossed_and_deep_contacts_mirror(a, b):
    assert np.isfinite(to_rows(assert_mirrors(stage(a, b), np.array([1, 3])))).all()


def test_8_the_clock_ends_a_stand_off():
    state = stage(PARKED, PARKED_HOME | {"x": -10.0})
    states = replay(state, np.zeros((3605, 2), int))
    assert states.outcome[3598] == rk.Outcome.PLAYING
    assert states.outcome[3599] == rk.Outcome.NO_WINNER
    assert states.tick[-1] == 3600
    assert to_rows(states)[-1, :, DEATH].tolist() == [0, 0]


@pytest.mark.parametrize(("ticks", "outcome"), [(60, 1), (59, 3)])
def test_8_a_win_on_the_last_tick_counts(ticks, outcome):
    params = rk.Params(time_limit=ticks / 60)
    _, state = coast(stage(PARKED, FAR_AWAY, params), 70, params)
    assert (state.tick, state.outcome) == (ticks, outcome)


def drop_onto_the_deck(params, **rocket):
    """Rows, speeds and energies (as heights) over 20 s, beside an opponent that stays alive."""
    foot = params.com * 1.4 + 0.7 * np.cos(0.6)
    height = rocket.pop("height")
    rocket |= {"x": 10.0, "y": 7.4 + foot + height, "legs_out": True}
    state = stage(rocket, rocket | {"x": -10.0}, params)
    rows = to_rows(replay(state, np.zeros((1200, *state.tick.shape, 2), int), params))[:, :, 0]
    speed = np.hypot(rows[..., VX], rows[..., VY])
    rise = rows[..., Y] - np.asarray(7.4 + foot)
    kinetic = speed**2 + np.asarray(params.inertia / params.mass) * rows[..., OMEGA] ** 2
    # The last term makes this exactly constant in free flight under semi-implicit Euler.
    return rows, speed, rise + kinetic / (2 * 9) - rows[..., VY] / 60 / 2


def log_uniform(rng, low, high, size):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


@pytest.mark.slow
def test_9_no_legs_throw_a_rocket_higher_than_it_fell_from():
    rng, count = np.random.default_rng(0), 2000
    params = rk.Params(
        leg_stiffness=log_uniform(rng, 300, 1e7, count),
        leg_damping=log_uniform(rng, 0.1, 1e5, count) * (rng.random(count) < 0.8),
        mass=log_uniform(rng, 0.3, 5, count),
        inertia_scale=log_uniform(rng, 1, 10, count),
    )
    height = rng.uniform(0.02, 0.6, count)
    rows, _, energy = drop_onto_the_deck(params, height=height)
    assert not rows[-1, :, DEATH].any()
    assert (energy.max(0) <= height + 1e-5).all()


@pytest.mark.slow
def test_9_a_rocket_settles_on_any_legs():
    rng, count = np.random.default_rng(1), 2000
    mass = log_uniform(rng, 0.3, 5, count)
    params = rk.Params(
        leg_stiffness=log_uniform(rng, mass * 9 / 2 / 0.15, 1e7, count),
        leg_damping=log_uniform(rng, 10, 1e5, count),
        mass=mass,
        inertia_scale=log_uniform(rng, 0.5, 10, count),
    )
    tilt = rng.uniform(-0.05, 0.05, count)
    rows, speed, _ = drop_onto_the_deck(params, height=0.05, theta=tilt, vx=0.2)
    assert not rows[-1, :, DEATH].any()
    assert speed[-120:].max() < 0.02


def test_9_the_reference_legs_act_in_full():
    params = reference_params()
    spring = params.leg_spring
    np.testing.assert_array_equal(spring.stiffness, params.leg_stiffness)
    np.testing.assert_allclose(spring.damping, params.leg_damping, rtol=1e-6)


def test_9_the_step_stays_stable_by_its_eigenvalues():
    rng = np.random.default_rng(2)
    for mass, scale, com in zip(*log_uniform(rng, 0.05, 20, (2, 50)), rng.random(50), strict=True):
        params = rk.Params(
            mass=mass, inertia_scale=scale, com=com, leg_stiffness=1e7, leg_damping=1e5
        )
        k, c = (float(value) for value in params.leg_spring)
        foot_x, foot_y = 0.24 + 0.7 * np.sin(0.6), com * 1.4 + 0.7 * np.cos(0.6)
        up = sum(np.outer(*[[0, 1, x]] * 2) for x in (-foot_x, foot_x))
        along = 2 * np.outer(*[[1, 0, foot_y]] * 2)
        matrix = k * up / 60**2 + 2 * (c * up + c / 2 * along) / 60
        masses = np.array([[mass], [mass], [float(params.inertia)]])
        assert np.linalg.eigvals(matrix / masses).real.max() < 3.901


def test_10_starts_are_jittered_uniformly_and_independently():
    rows = to_rows(jax.vmap(rk.reset)(jax.random.split(KEY, 20_000)))
    moved = (rows[..., :2] - [[-10, 22], [10, 22]]).reshape(-1, 4)
    assert np.abs(moved).max() <= 1
    quantiles = np.quantile(moved, [0, 0.25, 0.5, 0.75, 1], axis=0)
    assert np.abs(quantiles.T - [-1, -0.5, 0, 0.5, 1]).max() < 0.03
    assert np.abs(np.corrcoef(moved.T) - np.eye(4)).max() < 0.03


def test_10_no_jitter_gives_the_original_start():
    rows = to_rows(rk.reset(KEY, rk.Params(spawn_jitter=0)))
    assert rows.tolist() == [[x, 22, 0, 0, 0, 0, 100, 0, 0, 0] for x in (-10, 10)]
