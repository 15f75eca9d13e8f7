"""One tick of the duel, in the order of docs/rules.md."""

from collections.abc import Sequence
from typing import Protocol

from jax import Array

from rktbtl_jax.games.duel.arena.feature import Hit, Turn
from rktbtl_jax.games.duel.arena.scene import Scene
from rktbtl_jax.games.duel.bodies import Hull, Vehicle
from rktbtl_jax.games.duel.craft import stages as craft_stages
from rktbtl_jax.games.duel.motion import Held
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import SEATS
from rktbtl_jax.games.duel.rockets import stages as rocket_stages
from rktbtl_jax.games.duel.state import State

_Pair = Sequence[Vehicle]


class Stages(Protocol):
    """All that differs between a rocket and a craft."""

    HULL: Hull

    def move(
        self, vehicle: Vehicle, action: Held, seat: int, scene: Scene | None, params: Physics, /
    ) -> Vehicle:
        """Thrust, legs, drag and gravity."""

    def collide(
        self,
        before: _Pair,
        moved: _Pair,
        scene: Scene | None,
        playing: Array,
        tick: Array,
        params: Physics,
        /,
    ) -> tuple[_Pair, Sequence[Hit]]:
        """Stop at first touch, then bounce and crush. Also gives each one's hit on an obstacle."""

    def break_up(
        self, vehicle: Vehicle, seat: int, scene: Scene | None, playing: Array, params: Physics, /
    ) -> Vehicle:
        """Shed what was destroyed."""


def tick(state: State, actions: Sequence[Array], params: Physics) -> State:
    stages: Stages = craft_stages if state.craft else rocket_stages
    # Stages that work on a few matches of a batch take the numbers that all share as they are.
    shared, params = params, params.spread_over(state.tick)
    scene, before = state.arena, [state.vehicle(seat, params) for seat in SEATS]
    held = [Held.of(actions[seat], params) for seat in SEATS]

    vehicles: _Pair = [stages.move(before[s], held[s], s, scene, params) for s in SEATS]
    vehicles, hits = stages.collide(before, vehicles, scene, state.playing, state.tick, shared)
    if scene:
        turn = Turn(vehicles, scene, hits, state.tick + 1, state.playing, before, stages.HULL)
        vehicles, scene = params.arena.act(turn, shared)[:2]
    vehicles = [stages.break_up(vehicles[s], s, state.arena, state.playing, params) for s in SEATS]

    return state.replace(
        rockets=tuple(vehicle.to_rocket() for vehicle in vehicles),
        arena=scene,
        craft=state.craft and tuple(vehicle.craft for vehicle in vehicles),
    )
