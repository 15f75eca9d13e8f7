"""What a feature of an arena is."""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.record import Record
from rktbtl_jax.games.duel.arena.scene import Scene
from rktbtl_jax.games.duel.bodies import Hull, Vehicle
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.vector import Vec


class Hit(NamedTuple):
    label: Array
    speed: Array  # of closing; not above 0 if they did not touch

    @staticmethod
    def none(batch: tuple[int, ...]) -> "Hit":
        return Hit(jnp.zeros(batch, jnp.int32), jnp.zeros(batch, jnp.float32))


class Turn(NamedTuple):
    """What a feature gets in a tick, after all contact. It may change the first two.

    It leaves the scene of a match that is not `playing` as it is.
    """

    vehicles: Sequence[Vehicle]
    scene: Scene
    hits: Sequence[Hit]  # by seat, if there are obstacles
    tick: Array  # the one that now ends
    playing: Array
    before: Sequence[Vehicle]  # as the tick began
    hull: Hull

    def move_of(self, seat: int) -> Vec:
        """Return how far that seat's centre of mass has moved in this tick."""
        return self.vehicles[seat].body.position - self.before[seat].body.position


class Feature(Record):
    """One feature of an arena, such as its air or its jars. Its fields are its parameters."""

    def start(self, scene: Scene, params: Physics) -> Scene:
        """Return `scene`, with this feature's part of it as a match starts."""
        raise NotImplementedError

    def act(self, turn: Turn, params: Physics) -> Turn:
        raise NotImplementedError
