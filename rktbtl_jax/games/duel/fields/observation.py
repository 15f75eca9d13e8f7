"""The mirrored view that the fields are read from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from jax import Array

from rktbtl_jax.games.duel.airframe import Airframe
from rktbtl_jax.games.duel.arena.observation import ArenaObservation
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.vector import Vec


class RocketObservation(NamedTuple):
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


@dataclass(frozen=True)
class Observation:
    me: RocketObservation
    opponent: RocketObservation
    tick: Array
    ticks_left: Array
    surroundings: ArenaObservation
    airframe: Airframe
    opponents_airframe: Airframe
    params: Physics
    _known: dict[Any, Any] = field(default_factory=dict)

    def of(self, sense: Callable[["Observation"], Any]) -> Any:
        """Return `sense(self)`, worked out once however many fields read it."""
        if sense not in self._known:
            self._known[sense] = sense(self)
        return self._known[sense]
