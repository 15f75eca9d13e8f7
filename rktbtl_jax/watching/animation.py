"""From one state after another to frames, for replays and for the live game alike."""

from collections.abc import Sequence
from typing import Any

from rktbtl_jax.core.canvas import Canvas
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.importing import blaming
from rktbtl_jax.core.marks import Frame
from rktbtl_jax.registry import GAMES
from rktbtl_jax.replays.recording import Recording
from rktbtl_jax.watching.panel import PANEL_SHAPES, ending, panel

# In frames, of which there is one for each tick.
EPILOGUE = 90  # after the end, for the smoke to clear
_BANNER_DELAY = 25


def frames_of(recording: Recording, epilogue: int = EPILOGUE) -> list[Frame]:
    """One for each state, and then the epilogue."""
    animator, moments = Animator(recording.names), list(recording.moments())
    return [animator.frame(*moment) for moment in moments + moments[-1:] * epilogue]


class Animator:
    """It takes states in NumPy, and may be shown the same one again, as in a pause."""

    def __init__(self, names: Sequence[str], people: int = 0) -> None:
        self._canvas, self._since_the_end = Canvas(names, people), 0
        self._canvas.define(PANEL_SHAPES)

    def frame(self, state: Any, params: Game) -> Frame:
        canvas = self._canvas
        canvas.clear()
        self._since_the_end += not state.playing
        with blaming(
            f"{params.name} cannot draw a match", params.name * (params.name not in GAMES)
        ):
            params.draw(canvas, state)
            panel(canvas, state, params)
        if self._since_the_end > _BANNER_DELAY:
            ending(canvas, state, params)
        return canvas.frame
