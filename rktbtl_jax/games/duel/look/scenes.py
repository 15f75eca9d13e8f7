"""From one state of a duel after another to the marks of each frame."""

from collections.abc import Iterator, Sequence
from typing import Any

import jax

from rktbtl_jax.core.canvas import Canvas
from rktbtl_jax.core.marks import HEIGHT, WIDTH, Label, Mark, mark_at, team_colour
from rktbtl_jax.core.state import StateOnHost
from rktbtl_jax.games.duel.look.arena_art import arena_shapes
from rktbtl_jax.games.duel.look.art import Stage, shapes_of, target_of
from rktbtl_jax.games.duel.look.craft_actor import CraftActor
from rktbtl_jax.games.duel.look.craft_art import module_shapes
from rktbtl_jax.games.duel.look.gunfire import Gunfire, gunfire_shapes
from rktbtl_jax.games.duel.look.rocket_actor import RocketActor
from rktbtl_jax.games.duel.look.scenery import Scenery
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import SEATS
from rktbtl_jax.games.duel.state import State

_NAMES_SHOWN = 75  # ticks


class Director:
    """Draws one match, frame by frame. It may be shown the same state again, as in a pause."""

    def __init__(self) -> None:
        self._actors: list[RocketActor] = []
        self._scenery, self._gunfire = Scenery(), Gunfire()
        self._first_tick = self._tick = 0
        self._sizes: Any = None

    def draw(self, canvas: Canvas, state: StateOnHost, params: Physics) -> None:
        # Plain Python numbers are far quicker than NumPy's, one at a time.
        state, stage = jax.tree.map(lambda leaf: leaf.tolist(), state), Stage.of(params)
        arena, craft = _parts_of(state)
        if not self._actors:
            self._actors = [(CraftActor if craft else RocketActor)(s, state) for s in params.seats]
            self._first_tick = self._tick = state.tick
        has_moved, self._tick = state.tick != self._tick, state.tick
        if self._sizes != (sizes := (stage, Scenery.outlines(arena))):
            self._sizes, obstacles = sizes, {} if sizes[1] is None else arena_shapes(sizes[1])
            modules = module_shapes() if craft else {}
            gunfire = gunfire_shapes() if arena and params.missiles else {}
            canvas.define(
                {**shapes_of(stage, params.team_count), **obstacles, **modules, **gunfire}
            )

        frame, canvas.viewport = canvas.frame, stage.viewport
        for seat in SEATS:
            frame.marks.append(mark_at(f"target{seat}", target_of(seat, stage), 0, stage.scale))
        if arena:
            self._scenery.draw(frame, state, stage, has_moved)
        for actor in self._actors:
            actor.draw(frame, state, stage, has_moved)
        if arena and params.missiles:
            self._gunfire.draw(frame, state, stage, params)
        if state.tick - self._first_tick < _NAMES_SHOWN and state.playing:
            frame.labels.extend(_name_tags(canvas.names, params.teams, state, stage))
        frame.marks.append(Mark("walls"))


def draw_rockets(canvas: Canvas, state: StateOnHost, params: Physics) -> None:
    if "duel" not in canvas.memory:
        canvas.memory["duel"] = Director()
    canvas.memory["duel"].draw(canvas, state, params)


def _parts_of(state: StateOnHost) -> tuple[Any, Any]:
    """Return the arena and the craft. The state of a `RocketGame` has neither."""
    return (state.arena, state.craft) if isinstance(state, State) else (None, None)


def _name_tags(
    names: Sequence[str], teams: Sequence[int], state: StateOnHost, stage: Stage
) -> Iterator[Label]:
    _, craft = _parts_of(state)
    for seat, (team, rocket) in enumerate(zip(teams, state.rockets, strict=True)):
        above = craft[seat].reach if craft else stage.height
        x, y = stage.place(rocket.x, rocket.y + above)
        if rocket.alive and 0 < x < WIDTH and 0 < y < HEIGHT - 130:
            yield Label(names[team], round(x, 1), round(y + 12, 1), 19, team_colour(team), room=240)
