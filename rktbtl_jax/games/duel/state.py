"""The state of a duel."""

from collections.abc import Sequence
from typing import Self

from jax import Array

from rktbtl_jax.core.state import GameState
from rktbtl_jax.games.duel.arena.scene import Scene
from rktbtl_jax.games.duel.bodies import Vehicle
from rktbtl_jax.games.duel.craft.state import Craft
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import Rocket, check_seat
from rktbtl_jax.util.errors import InputError


class State(GameState):
    """One match or, with leading axes on every leaf, a batch of them."""

    rockets: tuple[Rocket, ...]  # by seat
    tick: Array
    outcome: Array
    arena: Scene | None = None
    craft: tuple[Craft, ...] | None = None  # by seat

    def flying(self, seat: int) -> Array:
        """Return whether this seat's rocket lives, and the match has not ended."""
        return self.rockets[check_seat(seat)].alive & self.playing

    def won_by(self, seat: int) -> Array:
        return super().won_by(check_seat(seat))

    def last_action(self, seat: int) -> Array:
        return self.actions[seat] if self.actions else self.rockets[seat].action

    def after_actions(self, actions: Sequence[Array]) -> Self:
        """Each rocket keeps its own mask, so only a throttle's levels are kept here."""
        return self.replace(actions=tuple(actions)) if actions[0].dtype.kind == "f" else self

    def with_actions_of(self, other: Self) -> Self:
        pairs = zip(self.rockets, other.rockets, strict=True)
        rockets = tuple(own.with_unchecked(action=theirs.action) for own, theirs in pairs)
        return self.replace(actions=other.actions, rockets=rockets)

    def vehicle(self, seat: int, params: Physics) -> Vehicle:
        return Vehicle.of(self.rockets[seat], self.craft[seat] if self.craft else None, params)


def check_parts(state: State, params: Physics) -> None:
    """A state and its parameters must have the same arena features, and both or neither craft."""
    if not isinstance(state, State):
        raise InputError("this state is not of the duel: pass the params that it began with")
    scene, arena = state.arena, params.arena
    found = scene and (
        len(scene.terrain),
        len(scene.missiles[0]) if scene.missiles else 0,
        *map(bool, (scene.wind, scene.supply, scene.transients)),
    )
    wanted = arena and (
        arena.terrain.obstacles.count if arena.terrain else 0,
        arena.missiles.in_flight if arena.missiles else 0,
        *map(bool, (arena.air, arena.jars, arena.transients)),
    )
    if found != wanted:
        raise InputError(
            "this state is of another arena than params: pass those that it began with"
        )
    if bool(state.actions) != params.has_throttle:
        raise InputError(
            "only one of this state and params has a throttle: pass those that it began with"
        )
    check_craft(state, params)


def check_craft(state: State, params: Physics) -> None:
    if (state.craft is None) != (params.craft is None):
        has, lacks = ("this state has", "params") if state.craft else ("params has", "this state")
        raise InputError(f"{has} craft, and {lacks} none: pass the params that it began with")
