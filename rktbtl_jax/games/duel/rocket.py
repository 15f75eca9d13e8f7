"""One rocket's state, and the codes for its actions and deaths."""

import enum

import numpy as np
from jax import Array

from rktbtl_jax.core.batch import check_index
from rktbtl_jax.core.record import Record, number
from rktbtl_jax.core.rules import Cause

SEATS = (0, 1)
MAX_MODULES, MAX_THRUSTERS = 16, 8  # of a craft
_FAR = 1e9


class Action(enum.IntFlag):
    """Bit i lights thruster i. The left booster alone turns a rocket clockwise."""

    OFF = 0
    LEFT = 1
    RIGHT = 2
    BOTH = 3
    FIRE = 256
    SHIELD = 512


WEAPONS = (Action.FIRE | Action.SHIELD).value


class Death(enum.IntEnum):
    NONE = 0
    GROUND = 1
    CEILING = 2
    WALL = 3
    FEET = 4
    PAD = 5
    RAM = 6
    OBSTACLE = 7
    HAZARD = 8
    MISSILE = 9


_PHRASES = {
    Death.GROUND: "hit the ground",
    Death.CEILING: "hit the ceiling",
    Death.WALL: "hit a wall",
    Death.FEET: "landed too hard",
    Death.PAD: "hit a pad",
    Death.RAM: "was rammed",
    Death.OBSTACLE: "hit an obstacle",
    Death.HAZARD: "was worn away",
    Death.MISSILE: "was hit by a missile",
}


def causes_up_to(last: Death) -> dict[int, Cause]:
    return {d.value: Cause(d.name, phrase) for d, phrase in _PHRASES.items() if d <= last}


class Rocket(Record, field_kind="rocket field"):
    """One rocket. Fields left out mean upright, at rest, alive and, once placed, a full tank."""

    x: Array = number(0, "m", -_FAR, _FAR, "centre of mass, right of the arena's centre")
    y: Array = number(0, "m", -_FAR, _FAR, "centre of mass, above the floor")
    vx: Array = number(0, "m/s", -_FAR, _FAR, "velocity to the right")
    vy: Array = number(0, "m/s", -_FAR, _FAR, "velocity upward")
    theta: Array = number(0, "rad", -_FAR, _FAR, "tilt from upright, anticlockwise")
    omega: Array = number(0, "rad/s", -_FAR, _FAR, "spin, anticlockwise")
    fuel: Array = number(None, "", 0, _FAR, "left in the tank")
    legs_out: Array = number(0, "", 0, 1, "whether the legs are out", np.bool_)
    stable_ticks: Array = number(0, "", 0, _FAR, "in a row, standing on its target", np.int32)
    death: Array = number(0, "", 0, max(Death), "a `Death` code", np.int32)
    action: Array = number(0, "", 0, 2 * Action.SHIELD - 1, "the last one asked for", np.int32)
    # Bit 0 is the left foot and bit 1 the right, or a craft's slots. `place` derives this field.
    feet_under: Array = number(0, "", 0, 2**MAX_MODULES - 1, "below deck, not carried", np.int32)

    @property
    def alive(self) -> Array:
        return self.death == Death.NONE.value


def check_seat(seat: int) -> int:
    return check_index("seat", seat, len(SEATS))


def target_side(seat: int) -> int:
    """+1 for the seat whose target is the right pad, -1 for the other."""
    return 1 - 2 * check_seat(seat)
