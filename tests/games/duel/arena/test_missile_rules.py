"""Missiles against closed forms. All these flights share one compiled program."""

import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from tests.games.duel.arena.arena_helpers import among
from tests.games.duel.arena.missile_helpers import (
    DT,
    FIRE,
    NOSE,
    SHIELD,
    TICKS,
    armed,
    burst_of,
    damage_of,
    played,
    with_missile,
)

ROOMY = {"gravity": 9, "arena_half_width": 500, "pad_x": 400}
ASIDE = {"x": -14.0, "y": 26.0}
TARGET = {"x": 0.0, "y": 15.0}  # upright, so its left flank is at x = -0.24
TO_THE_RIGHT = -np.pi / 2


def fired(params, elevation, velocity=(0, 0), wind=None, x=-20.0):
    """From a nose 2 m up, by a rocket that soon lies on the floor."""
    theta = elevation - np.pi / 2
    place = {"x": x - NOSE * np.cos(elevation), "y": 2 - NOSE * np.sin(elevation)}
    rocket = place | {"theta": theta, "vx": velocity[0], "vy": velocity[1]}
    state = among([], rocket, params=params)
    if wind:
        blowing = state.arena.wind._replace(
            outward=jnp.float32(wind[0]), upward=jnp.float32(wind[1])
        )
        state = state.replace(arena=state.arena._replace(wind=blowing))
    # Seat 1 keeps the match going.
    other = state.rockets[1].replace(death=0, y=27.0, vy=0.0, x=400.0)
    return state.replace(rockets=(state.rockets[0], other))


def time_to_the_floor(vy):
    return (vy + np.sqrt(vy**2 + 2 * 9 * 2)) / 9


def lobbed(elevation, velocity=(0, 0), wind=None, **missiles):
    physics = ROOMY | {"pad_y": 25.6, "crush_speed": 1e6, "explode_speed": 1e6}
    params = armed(physics, missiles={"range": 1000} | missiles, air={"interval": 1000})
    return played(fired(params, elevation, velocity, wind), params, (FIRE, 0))


@pytest.mark.parametrize(("speed", "degrees"), [(20, 15), (20, 45), (26, 80), (8, 120)])
def test_range_flight_time_and_damage(speed, degrees):
    a = np.radians(degrees)
    states = lobbed(a, speed=speed)
    x, y, seconds = burst_of(states)
    flight = time_to_the_floor(speed * np.sin(a))
    assert (x + 20, y) == pytest.approx((speed * np.cos(a) * flight, 0), abs=2e-3)
    assert 0 <= seconds - flight <= DT
    missile, back = states.arena.missiles[0][0], 2 * speed * np.sin(a) / 9
    level = [np.interp(back, DT * np.arange(1, TICKS + 1), each) for each in (missile.x, missile.y)]
    assert level == pytest.approx([speed**2 * np.sin(2 * a) / 9 - 20, 2], abs=2e-3)
    assert missile.damage[0] == pytest.approx(0.3 * (1 + np.sin(a) ** 2 / 2), abs=1e-5)
    assert (missile.y.max() > 28) == (degrees == 80), "only that one passes the ceiling"


@pytest.mark.parametrize("speed", [10, 20, 25])
def test_it_takes_its_rockets_velocity_and_a_share_of_the_wind(speed):
    states = lobbed(np.pi / 2, velocity=(3, 1), wind=(-4, 1), speed=speed)
    share = 1 / (1 + speed / 20)
    vx, vy = 3 + 4 * share, speed + 1 + share  # inward is to the right, on the left half
    assert burst_of(states)[0] + 20 == pytest.approx(vx * time_to_the_floor(vy), abs=0.01)
    steepness = (speed + 1) ** 2 / (9 + (speed + 1) ** 2)
    assert states.arena.missiles[0][0].damage[0] == pytest.approx(
        0.3 * (1 + steepness / 2), abs=1e-5
    )


def test_it_bursts_at_its_range_and_its_lifetime():
    assert burst_of(lobbed(np.pi / 4, range=12.5))[0] == pytest.approx(-7.5, abs=1e-4)
    assert burst_of(lobbed(3 * np.pi / 4, range=12.5))[0] == pytest.approx(-32.5, abs=1e-4)
    assert burst_of(lobbed(np.pi / 2, lifetime=1.5))[1:] == pytest.approx(
        (2 + 30 - 10.125, 1.5), abs=1e-3
    )


@pytest.mark.parametrize(
    ("start", "burst"),
    [
        ((5, 20, 20, 0), (16, 20)),
        ((-5, 40, -20, 0), (-16, 40)),
        ((10, 20, 0, -20), (10, 7.4)),
        ((-10, 1, 0, 20), (-10, 7)),
        ((-5, 15, 20, 0), (-0.24, 15)),
    ],
    ids=["wall", "wall above the ceiling", "deck", "underside", "wreck"],
)
def test_it_bursts_on_what_it_meets(start, burst):
    state = among([], ASIDE, TARGET | {"death": rk.Death.RAM}, armed())
    states = played(with_missile(state, *start), armed())
    assert burst_of(states)[:2] == pytest.approx(burst, abs=1e-4)
    assert damage_of(states) == [0, 0]


@pytest.mark.parametrize("y", [14.5, 15.9])
def test_a_direct_hit_on_either_half_takes_all_the_damage(y):
    state = with_missile(among([], ASIDE, TARGET, armed()), -5, y, 20, 0)
    assert damage_of(played(state, armed())) == pytest.approx([0, 0.3])


def burst_at(gap, obstacles=(), seat=0):
    """By its range, level with the target and this far from its flank."""
    state = among(obstacles, ASIDE, TARGET, params := armed(missiles={"range": 1}))
    return played(with_missile(state, -1.24 - gap, 15, 20, 0, seat=seat), params)


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize(
    ("gap", "share"), [(0.01, 0.75), (1.29, 0.75), (1.31, 0.5), (2.59, 0.5), (2.61, 0)]
)
def test_splash_goes_by_rings_whoever_fired(gap, share, seat):
    assert damage_of(burst_at(gap, seat=seat)) == pytest.approx([0, 0.3 * share], abs=1e-6)


@pytest.mark.parametrize(
    ("kind", "share"), [("wall", 0), ("pillar", 0), ("debris", 0), ("hazard", 0.5)]
)
def test_a_solid_is_cover_and_only_if_it_is_in_the_way(kind, share):
    cover = {"kind": kind, "x": 1.2, "y": 15, "length": 0.1, "radius": 0.3}
    assert damage_of(burst_at(2, [cover]))[1] == pytest.approx(0.3 * share, abs=1e-6)
    assert damage_of(burst_at(2, [cover | {"y": 15.4}]))[1] == pytest.approx(0.15)


def test_a_transient_is_cover():
    params = armed(missiles={"range": 1})
    state = among([{"kind": "wall", "x": 1.2, "y": 15, "length": 0.1}], ASIDE, TARGET, params)
    (wall, *absent), (pair, centre) = state.arena.terrain, state.arena.transients
    pair = pair._replace(obstacle=wall._replace(kind=jnp.int32(rk.Kind.TRANSIENT)))
    scene = state.arena._replace(terrain=(absent[0], *absent), transients=(pair, centre))
    states = played(with_missile(state.replace(arena=scene), -3.24, 15, 20, 0), params)
    assert (burst_of(states)[0], damage_of(states)[1]) == pytest.approx((-2.24, 0))


@pytest.mark.parametrize(("y", "vy", "share"), [(3, 20, 0), (12, -20, 0.75)])
def test_a_pad_covers_its_other_side_alone(y, vy, share):
    state = among([], ASIDE, {"x": 10.0, "y": 8.5}, armed())
    states = played(with_missile(state, 9, y, 0, vy), armed())
    assert damage_of(states)[1] == pytest.approx(0.3 * share)


def test_debris_takes_splash_and_breaks_on_the_third_hit():
    rock = {"kind": "debris", "x": 5, "y": 15, "length": 0, "radius": 0.6}
    near = rock | {"x": 4, "y": 12.5}
    shooter = {"x": -1.0, "y": 15.0, "theta": TO_THE_RIGHT}
    states = played(
        among([rock, near], shooter, {"x": 9.0, "y": 15.0}, armed()), armed(), *[(FIRE, 0)] * 2
    )
    hit, splashed = states.arena.terrain[:2]
    assert hit.right[30:200:60] == pytest.approx([0.65, 0.3, 0])
    assert splashed.right[30:200:60] == pytest.approx(1 - 0.175 * np.arange(1, 4))
    assert (hit.left[-1], splashed.left[-1]) == (1, 1)
    assert states.arena.health[1][[170, -1]] == pytest.approx([1, 0.4])


def facing(params):
    shooter = {"x": -6.0, "y": 15.0, "theta": TO_THE_RIGHT}
    return among([], shooter, TARGET, params)


def test_the_magazine_the_reload_and_death():
    states = played(facing(armed()), armed(), *[(FIRE, 0)] * 2)
    magazine = np.r_[5, states.arena.weapons[0].magazine]
    assert np.flatnonzero(np.diff(magazine)).tolist() == [0, 60, 120, 180, 240]
    assert states.arena.health[1][30:250:60] == pytest.approx([0.7, 0.4, 0.1, 0])
    assert states.rockets[1].death[[150, -1]].tolist() == [0, rk.Death.MISSILE]
    assert states.arena.health[0][-1] == 1
    assert (states.rockets[0].action == FIRE).all()


def test_five_fifths_kill():
    params = armed(missiles={"damage": 0.2})
    assert played(facing(params), params, *[(FIRE, 0)] * 2).rockets[1].death[-1] == rk.Death.MISSILE


def test_only_three_fly_at_once_and_the_dead_fire_nothing():
    params = armed(missiles={"reload": 0.1, "lifetime": 2})
    state = among([], ASIDE, TARGET | {"death": rk.Death.RAM}, params)
    weapons = played(state, params, *[(FIRE, FIRE | SHIELD)] * 2).arena.weapons
    assert np.flatnonzero(np.diff(np.r_[5, weapons[0].magazine])).tolist() == [0, 6, 12, 120, 126]
    assert (weapons[1].magazine[-1], weapons[1].energy[-1]) == (5, 50)


def test_the_missile_of_the_dead_flies_on():
    state = among([], ASIDE | {"death": rk.Death.RAM}, TARGET, armed())
    assert damage_of(played(with_missile(state, -9, 15, 20, 0), armed()))[1] == pytest.approx(0.3)


@pytest.mark.parametrize("speed", [1, 20])
def test_it_hits_its_own_rocket_but_not_as_it_leaves(speed):
    params = armed(missiles={"speed": speed})
    state = among([], TARGET, ASIDE, params)
    assert damage_of(played(state, params, (FIRE, 0))) == [0, 0]
    params = armed({"gravity": 9}, missiles={"speed": 8})
    standing = {"x": 10.0, "y": 8.39, "legs_out": True}
    states = played(among([], standing, ASIDE, params), params, (FIRE, 0))
    assert states.arena.health[0][[90, 120]] == pytest.approx([1, 0.55], abs=1e-3)


def test_a_shield_lasts_its_time_is_paid_for_once_and_needs_energy():
    states = played(facing(armed()), armed(), *[(FIRE, SHIELD)] * 2)
    energy = np.r_[50, states.arena.weapons[1].energy]
    assert (np.flatnonzero(np.diff(energy)).tolist(), energy[-1]) == ([0, 60], 0)
    assert states.arena.health[1][30:280:60] == pytest.approx([1, 1, 0.7, 0.4, 0.1])


@pytest.mark.parametrize(("ticks", "damage"), [(59.5, 0), (60.5, 0.3)])
def test_a_shield_covers_exactly_its_ticks(ticks, damage):
    state = with_missile(among([], ASIDE, TARGET, armed()), -0.24 - ticks * DT * 10, 15, 10, 0)
    assert damage_of(played(state, armed(), (0, SHIELD)))[1] == pytest.approx(damage)


def test_a_shield_stops_no_ram():
    rammer = {"x": -3.0, "y": 14.7, "vx": 8.0, "theta": TO_THE_RIGHT}
    states = played(among([], rammer, TARGET, armed()), armed(), (0, SHIELD))
    assert states.rockets[1].death[30] == rk.Death.RAM


@pytest.mark.parametrize(("surge_share", "gains"), [(1, (3, 0)), (0, (0, 50))])
def test_a_jar_arms_and_does_nothing_else(surge_share, gains):
    jars = {"interval": 4, "jitter": 0, "radius": 3}
    params = armed(jars=jars, missiles={"jar_share": 1, "surge_share": surge_share})
    state = among([], TARGET | {"fuel": 10.0}, ASIDE, params)
    supply = state.arena.supply._replace(spot=type(state.arena.supply.spot).of(0, 15))
    states = played(state.replace(arena=state.arena._replace(supply=supply)), params)
    weapons = states.arena.weapons[0]
    assert (weapons.magazine[-1] - 5, weapons.energy[-1] - 50) == gains
    assert (np.diff(states.rockets[0].fuel) < 0).all()
    assert not states.arena.boost_left[0].any()
