"""The mirrored view that the fields are read from."""

from typing import NamedTuple

from jax import Array

from rktbtl_jax.games.duel.airframe import Airframe
from rktbtl_jax.games.duel.arena.senses import Senses
from rktbtl_jax.games.duel.params import Physics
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
    params: Physics
