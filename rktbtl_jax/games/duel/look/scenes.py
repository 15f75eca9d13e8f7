"""From a state of a duel, and the one before it, to the marks of a frame."""

from typing import Any

from rktbtl_jax.core.branching import plain_numbers, separately
from rktbtl_jax.core.canvas import Canvas
from rktbtl_jax.core.marks import HEIGHT, WIDTH, Label, Mark, mark_at, team_colour
from rktbtl_jax.core.state import StateOnHost
from rktbtl_jax.games.duel.look.art import Stage, shapes_of, target_of
from rktbtl_jax.games.duel.look.craft_actor import CraftActor
from rktbtl_jax.games.duel.look.gunfire import Gunfire
from rktbtl_jax.games.duel.look.rocket_actor import RocketActor
from rktbtl_jax.games.duel.look.scenery import Scenery
from rktbtl_jax.games.duel.look.shot import Shot
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import SEATS
from rktbtl_jax.games.duel.state import State

_NAMES_SHOWN = 75  # ticks


def draw_rockets(canvas: Canvas, state: StateOnHost, params: Physics) -> None:
    """Draw one frame. It may be of the same state again, as in a pause."""
    state, stage = plain_numbers(state), Stage.of(params)
    shot, (arena, craft) = Shot(canvas, stage, canvas.previous(state), state), _parts_of(state)
    canvas.viewport = stage.viewport
    canvas.define_for(shapes_of, stage, params.team_count)
    for seat in SEATS:
        canvas.frame.marks.append(mark_at(f"target{seat}", target_of(seat, stage), 0, stage.scale))
    if arena:
        Scenery(shot).draw()
    for seat in params.seats:
        (CraftActor if craft else RocketActor)(shot, seat).draw()
    if arena and params.missiles:
        Gunfire(shot, params).draw()
    canvas.keep("first tick", first_tick := canvas.recall("first tick", state.tick))
    for seat, team in enumerate(params.teams):
        _name_tag(shot, seat, team, state.tick - first_tick)
    canvas.frame.marks.append(Mark("walls"))


def _parts_of(state: StateOnHost) -> tuple[Any, Any]:
    """Return the arena and the craft. The state of a `RocketGame` has neither."""
    return (state.arena, state.craft) if isinstance(state, State) else (None, None)


@separately
def _name_tag(shot: Shot, seat: int, team: int, ticks_shown: float) -> None:
    canvas, stage, _, state = shot
    rocket, (_, craft) = state.rockets[seat], _parts_of(state)
    if not (ticks_shown < _NAMES_SHOWN and state.playing and rocket.alive):
        return
    x, y = stage.place(rocket.x, rocket.y + (craft[seat].reach if craft else stage.height))
    if 0 < x < WIDTH and 0 < y < HEIGHT - 130:
        place = round(x, 1), round(y + 12, 1)
        canvas.frame.labels.append(
            Label(canvas.names[team], *place, 19, team_colour(team), room=240)
        )
