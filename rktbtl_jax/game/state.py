"""The state of a match, and the codes for deaths and outcomes."""

import dataclasses
import enum
from typing import Any

import jax
import numpy as np
from jax import Array

from rktbtl_jax.errors import InputError
from rktbtl_jax.game.arena.scene import Scene
from rktbtl_jax.game.craft.design import MAX_MODULES, MAX_THRUSTERS
from rktbtl_jax.game.craft.state import Craft
from rktbtl_jax.game.record import Record, number
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.serialising import serialisable

serialisable(Vec)  # in arenas and craft

SEATS = (0, 1)
_FAR = 1e9


class Action(enum.IntFlag):
    """Bit i lights thruster i. The left booster alone turns a rocket clockwise."""

    OFF = 0
    LEFT = 1
    RIGHT = 2
    BOTH = 3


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


class Outcome(enum.IntEnum):
    PLAYING = 0
    SEAT_0_WINS = 1
    SEAT_1_WINS = 2
    NO_WINNER = 3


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
    action: Array = number(0, "", 0, 2**MAX_THRUSTERS - 1, "the last one asked for", np.int32)
    # Bit 0 is the left foot and bit 1 the right, or a craft's slots. `place` derives this field.
    feet_under: Array = number(0, "", 0, 2**MAX_MODULES - 1, "below deck, not carried", np.int32)

    @property
    def alive(self) -> Array:
        return self.death == Death.NONE.value


@serialisable
@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, kw_only=True)
class State:
    """One match or, with leading axes on every leaf, a batch of them."""

    rockets: tuple[Rocket, ...]  # by seat
    tick: Array  # int32: ticks played
    outcome: Array  # int32: an `Outcome` code
    arena: Scene | None = None
    craft: tuple[Craft, ...] | None = None  # by seat
    # bool: made and played with the default parameters alone, so that `params` may be left out.
    has_default_params: Array | None = None

    @property
    def playing(self) -> Array:
        return self.outcome == Outcome.PLAYING.value

    def flying(self, seat: int) -> Array:
        """Whether this seat's episode goes on: its rocket lives, and the match has not ended."""
        return self.rockets[check_seat(seat)].alive & self.playing

    def won_by(self, seat: int) -> Array:
        return self.outcome == Outcome.SEAT_0_WINS.value + check_seat(seat)

    def replace(self, **changes: Any) -> "State":
        return dataclasses.replace(self, **changes)


def check_seat(seat: int) -> int:
    if isinstance(seat, jax.core.Tracer) or seat not in SEATS:
        raise InputError(f"seat must be the Python int 0 or 1 (static under jit), not {seat!r}")
    return int(seat)


def target_side(seat: int) -> int:
    """+1 for the seat whose target is the right pad, -1 for the other."""
    return 1 - 2 * check_seat(seat)
