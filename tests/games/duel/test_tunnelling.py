"""Difference 1: at up to 80 m/s and 40 rad/s, no centreline crosses another."""

import itertools

import jax
import numpy as np
import pytest

import rktbtl_jax as rk
from tests.games.duel import oracle
from tests.helpers import (
    DEATH,
    FAR_AWAY,
    OMEGA,
    THETA,
    VX,
    VY,
    X,
    Y,
    clearances,
    coast,
    difference,
    from_rows,
    replay,
    stage,
    to_rows,
)

# Wrecks, so that no ending freezes a match, and no feet get in the way.
WRECK = [0, 0, 0, 0, 0, 0, 0, 0, 0, rk.Death.RAM]


def up_to(rng, limit, size):
    """Half of them right at plus or minus the limit."""
    return limit * np.clip(rng.uniform(-2, 2, size), -1, 1)


def thrown_at(rng, count, x, y):
    """Wrecks that fly at about (x, y) from 1 to 4 m away."""
    rows = np.tile(np.array(WRECK, float), (count, 1))
    bearing = np.exp(1j * rng.uniform(-np.pi, np.pi, count))
    at = x + 1j * y + bearing * (rng.uniform(1, 4, count) + 1j * rng.uniform(-2, 2, count))
    velocity = -bearing * np.abs(up_to(rng, 80, count))
    rows[:, :4] = np.stack([at.real, at.imag, velocity.real, velocity.imag], -1)
    rows[:, THETA], rows[:, OMEGA] = rng.uniform(-np.pi, np.pi, count), up_to(rng, 40, count)
    return rows


def mid_air(rng, count):
    a, b = thrown_at(rng, count, 0, 18), thrown_at(rng, count, 0, 18)
    b[:, :4] = [0, 18, 0, 0]
    # Parallel hulls have nothing to catch on, and so are the likeliest to slip through.
    parallel = rng.random(count) < 0.3
    b[parallel, THETA] = a[parallel, THETA] + np.pi * rng.integers(2, size=parallel.sum())
    return np.stack([a, b], 1)


def onto_a_pad(rng, count):
    a = thrown_at(rng, count, rng.uniform(7, 13, count), 7.2)
    return np.stack([a, np.tile([-5, 100, *WRECK[2:]], (count, 1))], 1)


def onto_a_wreck_on_a_pad(rng, count):
    b = np.tile([0, 7.645, 0, 0, np.pi / 2, *WRECK[5:]], (count, 1))
    b[:, X] = rng.uniform(7.5, 12.8, count)
    return np.stack([thrown_at(rng, count, b[:, X], 7.64), b], 1)


@jax.jit
def never_ending(state):
    def tick(state, _):
        state = rk.step(state, np.zeros((*state.tick.shape, 2), int))
        return (state.replace(outcome=state.outcome * 0),) * 2

    return jax.lax.scan(tick, state, length=6)[1]


def count_crossings(scene, count, seed):
    start = scene(np.random.default_rng(seed), count)
    hulls, pads = clearances(start, start, moments=1)
    start[(hulls < 0.48) | (pads < 0.44), 0, Y] = 200
    state = from_rows(start)
    rows = [to_rows(state), *to_rows(never_ending(state))]

    hits, crossings = np.zeros(count, bool), 0
    promised = np.ones(count, bool)
    for before, after in itertools.pairwise(rows):
        # A hit can spin a rocket up beyond the promise.
        speeds = [before[:, 0, 2:4], before[:, 1, 2:4], before[:, 0, 2:4] - before[:, 1, 2:4]]
        promised &= (np.linalg.norm(speeds, axis=-1) <= 80.5).all(0)
        promised &= (np.abs(before[..., OMEGA]) <= 40.001).all(-1)
        hulls, pads = clearances(before[promised], after[promised])
        # An end moves by up to 0.055 between two moments, so any crossing shows as this near.
        crossings += (np.minimum(hulls, pads) < 0.028).sum()
        hits |= promised & (np.abs(after - before)[:, 0, OMEGA] > 1e-3)
    return hits.sum(), crossings


SCENES = [mid_air, onto_a_pad, onto_a_wreck_on_a_pad]


@pytest.mark.parametrize("scene", SCENES)
def test_nothing_crosses(scene):
    hits, crossings = count_crossings(scene, 4000, seed=0)
    assert hits > 1000
    assert crossings == 0


@pytest.mark.slow
@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.long
def test_nothing_crosses_in_many_more_tries(scene):
    hits, crossings = count_crossings(scene, 60_000, seed=1)
    assert hits > 15_000
    assert crossings == 0


@pytest.mark.parametrize("scene", [mid_air, onto_a_pad])
def test_a_shallow_graze_at_any_speed_keeps_the_original_result(scene):
    start = to_rows(from_rows(scene(np.random.default_rng(2), 4000)))
    free = start.copy()
    free[..., VY] -= 9 / 60
    free[..., [X, Y, THETA]] += free[..., [VX, VY, OMEGA]] / 60
    hulls, pads = clearances(start, free)
    grazes = (hulls > 0.335) & (pads > 0.295) & ((hulls < 0.48) | (pads < 0.44))
    ticks = [oracle.Tick(rows, [0, 0]) for rows in start[grazes].tolist()]
    plain = np.array([not tick.differs and tick.margin > 1e-4 for tick in ticks])

    ours = to_rows(rk.step(from_rows(start), np.zeros((4000, 2), int)))[grazes]
    assert plain.sum() > 100
    assert difference(ours, [tick.rows for tick in ticks])[plain].max() < 2e-3


@pytest.mark.parametrize("speed", [29, 58, 80])
def test_a_side_on_ram_kills_both_and_bounces(speed):
    a, b = {"x": -2.0, "y": 15.0, "vx": speed / 2}, {"x": 2.1, "y": 15.0, "vx": -speed / 2}
    rows, state = coast(stage(a, b), 12)
    assert state.outcome == rk.Outcome.NO_WINNER
    assert (rows[-1, :, DEATH] == rk.Death.RAM).all()
    assert rows[-1, 1, X] - rows[-1, 0, X] == pytest.approx(0.48, abs=1e-4)
    assert rows[-1, 0, VX] < speed / 2 / 4


@pytest.mark.parametrize("speed", [14, 28, 80])
def test_a_flat_hull_is_crushed_on_a_pad(speed):
    params = rk.Params(legs_out_distance=0)
    rocket = {"x": 10.0, "y": 10.0, "vy": -speed, "theta": np.pi / 2}
    rows, _ = coast(stage(rocket, FAR_AWAY, params), 15, params)
    assert rows[-1, 0, DEATH] == rk.Death.PAD
    assert rows[-1, 0, Y] == pytest.approx(7.64, abs=1e-4)


def test_a_stopped_rocket_does_not_stop_the_other():
    slammed = {"x": 10.0, "y": 8.0, "vy": -70.0, "theta": np.pi / 2}
    rows, _ = coast(stage(slammed, {"x": 10.0, "y": 12.0, "vx": 6.0}), 1)
    assert rows[0, 1, X] == pytest.approx(10.1)


def test_hulls_staged_across_each_other_come_apart():
    state = stage({"x": 0.0, "y": 20.0, "theta": 1.2}, {"x": 0.0, "y": 20.0})
    rows = to_rows(replay(state, np.zeros((12, 2), int)))
    assert clearances(rows[-1:], rows[-1:], moments=1)[0] > 0.47
