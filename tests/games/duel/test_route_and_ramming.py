"""The fields that tell what lies in the way, and what a hit would break, against plain geometry."""

import jax
import numpy as np
import pytest

import rktbtl_jax as rk
from rktbtl_jax.games.duel.observation import FIELDS
from tests.helpers import KEY

PILLAR = {"kind": "pillar", "x": 0, "y": 15, "length": 6, "radius": 0.5}


def seen(state, params, names, seat=0, sight=np.inf):
    """In metres and seconds."""
    values = jax.jit(lambda state: params.read(state, seat, names, sight))(state)
    return {name: float(v) * FIELDS[name].scale for name, v in zip(names, values, strict=True)}


def test_a_pillar_in_the_way():
    params = rk.Params(arena={"terrain": {"obstacles": [PILLAR]}})
    state = rk.place(rk.Rocket(x=-4, y=17, vx=2), rk.Rocket(x=6, y=17, vy=-3), params)
    expected = {
        # Its coasting ends 1.5 m short of the surface, and the line to the opponent goes through.
        "course_nearness": 2 / 3.5,
        "course_imminence": 2 / 4,
        "course_closing": 2,
        "route_nearness": 1,
        "route_imminence": 2 / 6,
        "route_left": 1.5,
        "route_right": 5,
        "route_x": 1,
        "route_y": 0,
        "route_facing": 0,
    }
    assert seen(state, params, list(expected)) == pytest.approx(expected, abs=0.005)
    # The other rocket sees the mirror image, so for it too the short way round is up and left.
    expected = {"route_left": 1.5, "route_x": 1, "route_imminence": 2 / 8, "route_closing": 0}
    assert seen(state, params, list(expected), 1) == pytest.approx(expected, abs=0.005)
    near = seen(state, params, ["course_x", "route_x"], sight=4)
    assert near == pytest.approx({"course_x": 1, "route_x": 0})


def test_without_obstacles_nothing_is_in_the_way():
    assert not rk.observe(rk.reset(KEY), fields=rk.ROUTE_FIELDS).any()


def test_what_a_craft_turns_toward_the_other():
    """A module is 0.48 m wide. The second craft is upside down, above the first."""
    params = rk.Params(craft={"designs": ["A..\nFCF\n^.^\n", "C\n^\n"], "armour": 0.1})
    state = rk.place(rk.Rocket(x=0, y=10), rk.Rocket(x=0, y=15, theta=np.pi), params)
    # From the core, in modules, with the masses of armour, blocks, core and thrusters.
    centre = np.average([(-1, 1), (0, 0), (0, 0), (0, -1)], 0, [0.1, 0.2, 0.3, 0.3]) * 0.48
    expected = {
        "front": 0.48 - centre[1],
        "armour_cover": 0,
        "armour_aside": 0.48 + centre[0],
        "core_cover": 0.48,
        "thruster_cover": 0.96,
        "thruster_aside": centre[0],
        "leg_cover": 3,
        "leg_aside": 0,
        "opponent_armour_cover": 3,
        "opponent_front": 0.16,
        "opponent_core_cover": 0,
        "opponent_thruster_cover": 0.48,
        "opponent_thrusters": 1,
        "opponent_legs": 0,
        "opponent_mass": 0.45 * 1.4,
        "front_nearness": 2 / (2 + 5 - 0.48 - (0.48 - centre[1]) - 0.16),
    }
    assert seen(state, params, list(expected)) == pytest.approx(expected, abs=1e-4)


def test_a_rocket_is_an_armoured_nose_and_a_tail():
    state = rk.place(rk.Rocket(x=0, y=10), rk.Rocket(x=0, y=15))
    expected = {"front": 0.98, "armour_cover": 0, "core_cover": 1.4}
    expected |= {"opponent_front": 0.42, "opponent_armour_cover": 1.4, "opponent_core_cover": 0}
    assert seen(state, rk.Params(), list(expected)) == pytest.approx(expected, abs=1e-5)
