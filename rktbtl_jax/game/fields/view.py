"""What a field is, and the mirrored view that it is read from."""

from collections.abc import Callable
from typing import NamedTuple

from jax import Array

from rktbtl_jax.game.airframe import Airframe
from rktbtl_jax.game.arena.senses import Senses
from rktbtl_jax.game.params import Params
from rktbtl_jax.physics.vector import Vec


class Seen(NamedTuple):
    """A rocket in the viewer's mirror."""

    position: Vec
    velocity: Vec
    up: Vec
    spin: Array
    to_target: Vec  # from the centre of mass to the middle of its own target's deck
    fuel: Array
    legs_out: Array
    landing: Array
    alive: Array


class View(NamedTuple):
    me: Seen
    opponent: Seen
    ticks_left: Array
    senses: Senses
    airframe: Airframe
    opponents_airframe: Airframe
    params: Params


class Field(NamedTuple):
    """An observed number is `read(view) / scale`. Neither ever changes once published."""

    scale: float
    unit: str
    meaning: str
    read: Callable[[View], Array]
