"""Random ticks, beside the float64 oracle."""

import itertools

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import rktbtl_jax as rk
from tests.games.duel import oracle
from tests.helpers import (
    LEGS_OUT,
    RESTING_Y,
    STANDING_Y,
    clearances,
    difference,
    from_rows,
    to_rows,
)

# x, y and how far from there: open air, the target, the home pad, a pad's end, corners, at rest.
PLACES = [(0, 15, 2), (10, STANDING_Y, 0.3), (-10, 8, 1), (12.6, 7.2, 1), (15.5, 0.6, 0.6)]
PLACES += [(-15.3, 27.3, 0.7), (10, RESTING_Y, 0.005)]
# How lively the motion is, then fuel, legs_out, stable_ticks and death.
CHOICES = ([1, 0.05, 0.001], [50, 0.1, 0], [0, 1], [0, 59], [0, 0, 3])


def between(low, high):
    return st.floats(0, 1, width=32, allow_subnormal=False).map(lambda t: low + t * (high - low))


def rocket_row(x, y, motion, energy, fuel, legs_out, stable_ticks, death):
    vx, vy, theta, omega = (energy * value for value in motion)
    return [x, y, 6 * vx, 6 * vy, 3.1 * theta, 5 * omega, fuel, legs_out, stable_ticks, death]


@st.composite
def matches(draw):
    x, y, reach = draw(st.sampled_from(PLACES))
    rows = []
    for spread in (reach, 2):
        x, y = x + draw(between(-spread, spread)), y + draw(between(-spread, spread))
        motion = [draw(between(-1, 1)) for _ in range(4)]
        rows.append(rocket_row(x, y, motion, *(draw(st.sampled_from(each)) for each in CHOICES)))
    return np.array(rows, np.float32).astype(float)


# The legs are left no stiffer than the defaults, for their mass, so that they act in full.
physics = st.fixed_dictionaries(
    {
        "gravity": between(0, 20),
        "mass": between(1.4, 3),
        "inertia_scale": between(2.95, 5),
        "thrust": between(0, 60),
        "booster_offset": between(0, 1),
        "burn_rate": between(0, 20),
        "leg_stiffness": between(100, 1000),
        "leg_damping": between(5, 50),
        "friction": between(0, 1),
        "restitution": between(0, 1),
        "crush_speed": between(1, 6),
        "explode_speed": between(1, 6),
    }
)


def comparable(rows, ticks):
    """Which ticks meet no threshold, and nothing in which our rules differ."""
    hulls, pads = clearances(rows, np.array([tick.moved for tick in ticks]), moments=10)
    plain = np.array([not tick.differs and tick.margin > 1e-4 for tick in ticks])
    return plain & (hulls > 0.335) & (pads > 0.295)


def assert_agrees(state, rows, outcome):
    error = difference(to_rows(state), rows)
    assert error[..., :LEGS_OUT].max() <= 5e-4
    assert not error[..., LEGS_OUT:].any()
    np.testing.assert_array_equal(state.outcome, outcome)


@settings(max_examples=400)
@given(matches(), st.lists(st.integers(0, 3), min_size=2, max_size=2), physics)
@pytest.mark.slow
def test_any_tick_agrees_with_the_oracle(rows, actions, values):
    tick = oracle.Tick(rows.tolist(), actions, **values)
    assume(comparable(rows[None], [tick])[0])
    params = rk.Params(**values)
    assert_agrees(rk.step(from_rows(rows, params), actions, params), tick.rows, tick.outcome)


def random_match(rng):
    x, y, reach = PLACES[rng.integers(len(PLACES))]
    rows = []
    for spread in (reach, 2):
        x, y = np.array([x, y]) + rng.uniform(-spread, spread, 2)
        choices = (each[rng.integers(len(each))] for each in CHOICES)
        rows.append(rocket_row(x, y, rng.uniform(-1, 1, 4), *choices))
    return rows


def test_thousands_of_ticks_of_every_kind_agree_with_the_oracle():
    rng = np.random.default_rng(0)
    rows = np.array([random_match(rng) for _ in range(20_000)], np.float32).astype(float)
    actions = rng.integers(4, size=(len(rows), 2))
    ticks = [oracle.Tick(*case) for case in zip(rows.tolist(), actions.tolist(), strict=True)]
    kept = comparable(rows, ticks)
    ticks = list(itertools.compress(ticks, kept))

    after = rk.step(from_rows(rows[kept]), actions[kept])
    assert_agrees(after, [tick.rows for tick in ticks], [tick.outcome for tick in ticks])
    assert len(ticks) > 10_000
    assert set().union(*(tick.events for tick in ticks)) == {"foot", "nose", "hull", "pad"}
    assert set(after.rockets[0].death.tolist()) == set(rk.Death) - {
        rk.Death.OBSTACLE,
        rk.Death.HAZARD,
        rk.Death.MISSILE,
    }
    assert set(after.outcome.tolist()) >= {0, 1, 3}
