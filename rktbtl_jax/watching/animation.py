"""From one state after another to frames, for replays and for the live game alike."""

import functools
from collections.abc import Sequence
from typing import Any

from rktbtl_jax.game.state import SEATS, State
from rktbtl_jax.replays.recording import Physics, Recording
from rktbtl_jax.watching.arena_art import Outline, arena_shapes
from rktbtl_jax.watching.art import SEAT_COLOURS, Stage, shapes_of, target_of
from rktbtl_jax.watching.craft_actor import CraftActor
from rktbtl_jax.watching.craft_art import module_shapes
from rktbtl_jax.watching.marks import (
    HEIGHT,
    WIDTH,
    Frame,
    Label,
    Mark,
    Shapes,
    mark_at,
)
from rktbtl_jax.watching.panel import ending, panel
from rktbtl_jax.watching.rocket_actor import RocketActor
from rktbtl_jax.watching.scenery import Scenery

# In frames, of which there is one for each tick.
EPILOGUE = 90  # after the end, for the smoke to clear
_NAMES_SHOWN, _BANNER_DELAY = 75, 25


def frames_of(recording: Recording, epilogue: int = EPILOGUE) -> list[Frame]:
    """One for each state, and then the epilogue."""
    animator = Animator(recording.names)
    moments = list(zip(recording.moments(), recording.physics, strict=True))
    return [animator.frame(*moment) for moment in moments + moments[-1:] * epilogue]


@functools.lru_cache(maxsize=8)
def _shapes(stage: Stage, outlines: tuple[Outline, ...] | None, has_craft: bool) -> Shapes:
    arena = {} if outlines is None else arena_shapes(outlines)
    return {**shapes_of(stage), **arena, **(module_shapes() if has_craft else {})}


class Animator:
    """Its states hold plain Python numbers. It may be shown the same one again, as in a pause."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._rockets: list[RocketActor] = []
        self._scenery = Scenery()
        self._first_tick = self._tick = self._since_the_end = 0

    def frame(self, state: Any, physics: Physics) -> Frame:
        stage = Stage.of(physics)
        if not self._rockets:
            self._rockets = [
                (CraftActor if state.craft else RocketActor)(seat, state) for seat in SEATS
            ]
            self._first_tick = self._tick = state.tick
        has_moved, self._tick = state.tick != self._tick, state.tick
        self._since_the_end += not state.playing

        frame = Frame(_shapes(stage, Scenery.outlines(state.arena), bool(state.craft)), [], [], [])
        for seat in SEATS:
            at = target_of(seat, stage)
            frame.marks.append(mark_at(f"target{seat}", at, 0, stage.scale))
        if state.arena:
            self._scenery.draw(frame, state, stage, has_moved)
        for rocket in self._rockets:
            rocket.draw(frame, state, stage, has_moved)
        if state.tick - self._first_tick < _NAMES_SHOWN and state.playing:
            frame.labels.extend(self._name_tags(state, stage))
        frame.marks.append(Mark("walls"))
        panel(frame, state, physics, self._names)
        if self._since_the_end > _BANNER_DELAY:
            ending(frame, state, self._names)
        return frame

    def _name_tags(self, state: State, stage: Stage) -> list[Label]:
        tags = []
        for seat, (name, colour) in enumerate(zip(self._names, SEAT_COLOURS, strict=True)):
            rocket, above = (
                state.rockets[seat],
                state.craft[seat].reach if state.craft else stage.height,
            )
            x, y = stage.place(float(rocket.x), float(rocket.y + above))
            if rocket.alive and 0 < x < WIDTH and 0 < y < HEIGHT - 130:
                tags.append(Label(name, round(x, 1), round(y + 12, 1), 19, colour, room=240))
        return tags
