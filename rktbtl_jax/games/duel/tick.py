"""One tick of the duel, in the order of docs/rules.md."""

from collections.abc import Sequence
from typing import Protocol

from jax import Array

from rktbtl_jax.games.duel.arena.feature import Hit, Turn
from rktbtl_jax.games.duel.arena.scene import Scene
from rktbtl_jax.games.duel.bodies import Dropped, Vehicle
from rktbtl_jax.games.duel.craft import stages as craft_stages
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import SEATS
from rktbtl_jax.games.duel.rockets import stages as rocket_stages
from rktbtl_jax.games.duel.state import State
from rktbtl_jax.physics.vector import Vec

_Pair = Sequence[Vehicle]


class Stages(Protocol):
    """All that differs between a rocket and a craft."""

    def move(
        self, vehicle: Vehicle, action: Array, seat: int, scene: Scene | None, params: Physics, /
    ) -> Vehicle:
        """Thrust, legs, drag and gravity."""

    def stop_at_first_touch(
        self, before: _Pair, moved: _Pair, scene: Scene | None, params: Physics, /
    ) -> tuple[_Pair, Dropped]:
        """Take back the part of each move that would run deep into something."""

    def meet_each_other(
        self, before: _Pair, moved: _Pair, dropped: Dropped, params: Physics, /
    ) -> tuple[_Pair, Array]:
        """Bounce and crush. Also gives the closing speed."""

    def meet_solids(
        self,
        vehicles: _Pair,
        dropped: list[Array],
        closing: Array,
        scene: Scene | None,
        params: Physics,
        /,
    ) -> tuple[_Pair, Sequence[Hit]]:
        """The same against pads and obstacles. Also gives each one's hit on an obstacle."""

    def squared_distance(self, vehicle: Vehicle, point: Vec, params: Physics, /) -> Array:
        """From a point to the middle of the nearest part of the hull."""

    def break_up(
        self, vehicle: Vehicle, seat: int, scene: Scene | None, playing: Array, params: Physics, /
    ) -> Vehicle:
        """Shed what was destroyed."""


def tick(state: State, actions: Sequence[Array], params: Physics) -> State:
    stages: Stages = craft_stages if state.craft else rocket_stages
    scene, before = state.arena, [state.vehicle(seat, params) for seat in SEATS]

    vehicles: _Pair = [stages.move(before[s], actions[s], s, scene, params) for s in SEATS]
    vehicles, dropped = stages.stop_at_first_touch(before, vehicles, scene, params)
    vehicles, closing = stages.meet_each_other(before, vehicles, dropped, params)
    vehicles, hits = stages.meet_solids(vehicles, dropped.by_solids, closing, scene, params)
    if scene:
        turn = Turn(vehicles, scene, hits, state.tick + 1, stages.squared_distance)
        vehicles, scene = params.arena.act(turn, params)[:2]
    vehicles = [stages.break_up(vehicles[s], s, state.arena, state.playing, params) for s in SEATS]

    return state.replace(
        rockets=tuple(vehicle.to_rocket() for vehicle in vehicles),
        arena=scene,
        craft=state.craft and tuple(vehicle.craft for vehicle in vehicles),
    )
