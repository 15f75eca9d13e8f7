"""`rk.RocketGame`: the duel's rockets, pads and walls, for a game with any number of seats."""

from typing import Any, cast

from jax import Array

from rktbtl_jax.core.buttons import Button
from rktbtl_jax.core.canvas import Canvas
from rktbtl_jax.core.rules import Cause
from rktbtl_jax.core.state import GameState
from rktbtl_jax.games.duel.bodies import Vehicle
from rktbtl_jax.games.duel.control import mirror_action
from rktbtl_jax.games.duel.feet import staged_feet_under
from rktbtl_jax.games.duel.look.scenes import draw_rockets
from rktbtl_jax.games.duel.motion import Held
from rktbtl_jax.games.duel.params import Physics, RocketParams
from rktbtl_jax.games.duel.rocket import Death, Rocket, causes_up_to, target_side
from rktbtl_jax.games.duel.rockets import stages


class RocketState(GameState):
    """The state of a `RocketGame`. Subclass it to add fields."""

    rockets: tuple[Rocket, ...]  # by seat


class RocketGame(RocketParams):
    """A game in which each seat flies one of the duel's rockets, by the duel's own code.

    It gives the buttons, `step`, the deaths and the picture. A subclass gives `rules`, `teams`,
    `reset`, `has_won` and `observe`. Team 0 lands on the right pad, and team 1 on the left.
    """

    buttons = (
        Button("Left booster", ("A", "ArrowLeft")),
        Button("Right booster", ("D", "ArrowRight")),
    )
    agent_name = "rocket"

    def side_of(self, seat: int) -> int:
        """Return 1 if the seat's pad is on the right, and else -1.

        Multiply x, vx, theta and omega by it in `observe`, since the buttons are mirrored too.
        """
        return target_side(self.teams[seat] % 2)

    def placed(self, rocket: Rocket) -> Rocket:
        """Return a rocket that is ready to start, with a full tank unless it has its own."""
        rocket = rocket.replace(fuel=self.fuel if rocket.fuel is None else rocket.fuel)
        body = Vehicle.of(rocket, None, self._physics).body
        return rocket.replace(feet_under=staged_feet_under(body, self._physics))

    def has_landed(self, state: Any, seat: int) -> Array:
        """Return whether the seat's rocket has stood still on its pad for long enough."""
        rocket = state.rockets[seat]
        return rocket.alive & (rocket.stable_ticks >= self.landing_ticks)

    def step(self, state: Any, actions: Any) -> Any:
        physics = self._physics
        before = [Vehicle.of(rocket, None, physics) for rocket in state.rockets]
        moved = [
            stages.move(before[seat], Held.of(actions[seat], physics), team % 2, None, physics)
            for seat, team in enumerate(self.teams)
        ]
        after, _ = stages.collide(before, moved, None, state.playing, state.tick, physics)
        return state.replace(rockets=tuple(vehicle.to_rocket() for vehicle in after))

    def is_alive(self, state: Any, seat: int) -> Array:
        return state.rockets[seat].alive

    def death(self, state: Any, seat: int) -> Array:
        return state.rockets[seat].death

    @property
    def causes(self) -> dict[int, Cause]:
        return causes_up_to(Death.RAM)

    def mirror_action(self, action: Array, seat: int) -> Array:
        return mirror_action(action, self.teams[seat] % 2)

    def position(self, state: Any, seat: int) -> tuple[Any, Any]:
        return state.rockets[seat].x, state.rockets[seat].y

    def draw(self, canvas: Canvas, state: Any) -> None:
        draw_rockets(canvas, state, self._physics)

    @property
    def _physics(self) -> Physics:
        return cast(Physics, self)  # with no scene, the stages read no part of the duel's
