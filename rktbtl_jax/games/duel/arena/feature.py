"""What a feature of an arena is."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from jax import Array

from rktbtl_jax.core.record import Record
from rktbtl_jax.games.duel.arena.scene import Scene
from rktbtl_jax.games.duel.bodies import Vehicle
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.vector import Vec


class Hit(NamedTuple):
    label: Array
    speed: Array  # of closing; not above 0 if they did not touch


class Turn(NamedTuple):
    """What a feature gets in a tick, after all contact. It may change the first two."""

    vehicles: Sequence[Vehicle]
    scene: Scene
    hits: Sequence[Hit]  # by seat, if there are obstacles
    tick: Array  # the one that now ends
    squared_distance: Callable[[Vehicle, Vec, Physics], Array]


class Feature(Record):
    """Its fields are its parameters."""

    def start(self, scene: Scene, params: Physics) -> Scene:
        """`scene`, with this feature's part of it as a match starts."""
        raise NotImplementedError

    def act(self, turn: Turn, params: Physics) -> Turn:
        raise NotImplementedError
