"""From one state after another to frames, for replays and for the live game alike."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from rktbtl_jax.core.canvas import Canvas, Viewport
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.marks import Frame
from rktbtl_jax.core.state import GameState
from rktbtl_jax.replays.recording import Recording
from rktbtl_jax.util.importing import blaming
from rktbtl_jax.watching.panel import PANEL_SHAPES, ending, panel
from rktbtl_jax.watching.readout import Readout, readout
from rktbtl_jax.worlds.registry import GAMES

# In frames, of which there is one for each tick.
EPILOGUE = 90  # after the end, for the smoke to clear
_BANNER_DELAY = 25


def moments_of(recording: Recording, epilogue: int = EPILOGUE) -> list[tuple[Any, Game]]:
    """Return a moment for each state, and then the epilogue.

    Each shows the actions that follow it, so that its flames are what the inspector reads there.
    """
    following = jax.tree.map(lambda leaf: np.concatenate([leaf[1:], leaf[-1:]]), recording.states)
    states = recording.states.with_actions_of(following)
    moments = list(dataclasses.replace(recording, states=states).moments())
    return moments + moments[-1:] * epilogue


def frames_of(recording: Recording, epilogue: int = EPILOGUE) -> list[Frame]:
    animator = Animator(recording.names)
    return [animator.frame(*moment) for moment in moments_of(recording, epilogue)]


class Animator:
    """Turns NumPy states into frames. It may be shown the same one again, as in a pause."""

    def __init__(self, names: Sequence[str], people: int = 0) -> None:
        self._canvas, self._since_the_end = Canvas(names, people), 0
        self._canvas.define(PANEL_SHAPES)

    @property
    def viewport(self) -> Viewport:
        """The part of the game's plane that the last frame showed."""
        return self._canvas.viewport

    def scene(self, state: GameState, params: Game) -> tuple[Frame, Readout]:
        """Return the game alone. A page writes the readout beside it, where it stays legible."""
        self._canvas.clear()
        own_name = params.name * (params.name not in GAMES)
        with blaming(f"{params.name} cannot draw a match", own_name):
            params.draw(self._canvas, state)
            return self._canvas.frame, readout(state, params)

    def frame(self, state: GameState, params: Game) -> Frame:
        """Return the whole picture: the game, its panel, and at the end the result."""
        panel(self._canvas, self.scene(state, params)[1])
        self._since_the_end += not state.playing
        if self._since_the_end > _BANNER_DELAY:
            ending(self._canvas, state, params)
        return self._canvas.frame
