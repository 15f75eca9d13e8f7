"""With engines off and no wind, no pile-up gains energy, and nothing that has speed stays put."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from tests.helpers import KEY, OMEGA, VX, VY, Y, coast, stage

WALL = 15.76  # where a wreck's centre stops
THROWS, TICKS = 2000, 300
WORLDS = {
    "duel": {},
    "obstacles": {"arena": "obstacles"},
    "barge": {"craft": "barge"},
    "craft among obstacles": {"craft": "random", "arena": "obstacles"},
}
# Where the quarry lies, how far from there, and the bearings from which it is hit.
SPOTS = {
    "wall": ((-WALL, 18), (0, 6), (-1.2, 1.2)),
    "corner": ((-15.5, 0.3), (0.26, 0.06), (0.4, 1.3)),
    "ceiling": ((-15, 27), (0.7, 0.7), (-1.3, -0.2)),
    "pad": ((10, 7.9), (3, 0.2), (0.4, 1.3)),
    "anywhere": ((0, 15), (13, 9), (0, 2 * np.pi)),
}


def test_a_rocket_does_not_lock_onto_a_wreck_at_a_wall():
    rocket = {"x": -14.07, "y": 19.26, "vx": -8.33, "vy": 0.57, "theta": -0.2, "omega": 1.04}
    wreck = {"x": -WALL, "y": 20.0, "vx": -7.73, "theta": -1.78, "death": rk.Death.RAM}
    rows, end = coast(stage(rocket, wreck), 300)
    rows = rows[: int(end.tick)]
    energy = 1.4 * ((rows[..., VX] ** 2 + rows[..., VY] ** 2) / 2 + 9 * rows[..., Y])
    energy = (energy + 1.078 / 2 * rows[..., OMEGA] ** 2).sum(-1)
    assert energy.max() == energy[0] == pytest.approx(586, abs=1)
    # Once the hit is over, and until the floor, both fall as fast as their speed says.
    falling = rows[8:100]
    np.testing.assert_allclose(60 * np.diff(falling[..., Y], axis=0), falling[1:, :, VY], atol=0.01)


def test_a_lone_wreck_keeps_its_speed_into_a_wall_as_in_the_original():
    rows, _ = coast(stage({"y": 20.0}, {"x": -WALL, "y": 20.0, "vx": -7.0, "death": 6}), 30)
    assert rows[-1, 1, VX] == -7


@pytest.mark.parametrize("speed", [1.0, 3.0, 6.0, 20.0])
def test_a_rocket_that_presses_a_wreck_against_a_wall_loses_its_speed(speed):
    params = rk.Params(gravity=0)
    rocket = {"x": -14.2, "y": 20.0, "vx": -speed, "theta": np.pi / 2}
    wreck = {"x": -WALL, "y": 20.0, "vx": -25.0, "death": rk.Death.RAM}
    rows, end = coast(stage(rocket, wreck, params), 30, params)
    assert end.playing
    assert rows[-1, :, VX].tolist() == pytest.approx([0, 0], abs=1e-3)


def throws(spot, params):
    """One is thrown at the other, at up to 25 m/s. Also says which of them begin clear of all."""
    rng, (middle, spread, bearings) = np.random.default_rng(0), SPOTS[spot]

    def between(low, high):
        return rng.uniform(low, high, THROWS)

    x, y = (at + between(-off, off) for at, off in zip(middle, spread, strict=True))
    is_dead = (between(0, 1) < 0.5) | (spot != "anywhere")
    vx, vy = between(-10 if spot == "wall" else -3, 3), between(-3, 3)
    bearing, speed = between(*bearings), between(1, 25)
    distance = between(4, 5) if params.craft else between(2.2, 3)
    thrown = rk.Rocket(
        x=x + distance * np.cos(bearing),
        y=y + distance * np.sin(bearing),
        vx=-speed * np.cos(bearing),
        vy=vy - speed * np.sin(bearing),
        theta=between(-3, 3),
        omega=between(-2, 2),
    )
    quarry = rk.Rocket(
        x=x, y=y, vx=vx, vy=vy, theta=between(-3, 3), omega=between(-2, 2), death=6 * is_dead
    )
    state = rk.place(thrown, quarry, params, arena_key=jax.random.split(KEY, THROWS))
    # What is staged inside a solid is pushed out of it at once, however short the tick.
    x, y, vx, vy = np.moveaxis(flown(state, params.replace(dt=0.001), 1), -1, 0)[:4, :2]
    shift = np.hypot(x[1] - x[0] - 0.001 * vx[0], y[1] - y[0] - 0.001 * vy[0])
    return state, (shift < 0.012).all(-1)


@jax.jit
def flown(state, params, ticks):
    """[TICKS, THROWS, seats, (x, y, vx, vy, energy, is a wreck, is playing)]"""

    def row(state, seat):
        r, bulk = state.rockets[seat], state.craft[seat].bulk if state.craft else params
        energy = bulk.mass * ((r.vx**2 + r.vy**2) / 2 + params.gravity * r.y)
        energy += bulk.inertia * r.omega**2 / 2
        return jnp.stack([r.x, r.y, r.vx, r.vy, energy, ~r.alive, state.playing], -1)

    def tick(index, carry):
        state, rows = carry
        rows = rows.at[index].set(jnp.stack([row(state, seat) for seat in (0, 1)], 1))
        return rk.step(state, jnp.zeros((THROWS, 2), int), params), rows

    return jax.lax.fori_loop(0, ticks + 1, tick, (state, jnp.zeros((TICKS + 1, THROWS, 2, 7))))[1]


@pytest.mark.parametrize(
    "world",
    [
        pytest.param(name, marks=[pytest.mark.slow, pytest.mark.long] * (name != "duel"))
        for name in WORLDS
    ],
)
@pytest.mark.parametrize("gravity", [9, 0])
def test_no_pile_up_gains_energy_or_locks(world, gravity):
    # Without legs, since a foot that explodes is thrown back by its spring, as in the original.
    params = rk.Params(gravity=gravity, legs_out_distance=0, **WORLDS[world])
    for spot in SPOTS:
        state, is_clear = throws(spot, params)
        assert is_clear.sum() > 100
        rows = np.asarray(flown(state, params, TICKS))[:, is_clear]
        x, y, vx, vy, energy, is_wreck, playing = np.moveaxis(rows, -1, 0)

        # A move that stops at first touch still gets a tick's gravity, which is about 1 % here.
        total = energy.sum(-1)
        assert (total.max(0) / total[0]).max() < 1.03, spot

        is_held = (is_wreck > 0) & (abs(x) >= np.float32(WALL)) & (x * vx > 0)
        speed = np.hypot(np.where(is_held, 0, vx), vy) * playing
        speed = np.minimum(speed[1:], speed[:-1])
        moved = 60 * np.hypot(np.diff(x, axis=0), np.diff(y, axis=0))
        stays_put = (speed > 1.5) & (moved < 0.3 * speed)
        # A heavy craft needs several bounces to stop against a light wreck at a wall.
        half_a_second = np.lib.stride_tricks.sliding_window_view(stays_put, 30, axis=0)
        assert not half_a_second.all(-1).any(), spot
