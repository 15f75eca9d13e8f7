"""A picture for a game whose `draw` cannot be traced, found by watching what it draws."""

import collections
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from rktbtl_jax.core.branching import separately
from rktbtl_jax.core.canvas import Canvas
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.marks import INK, WIDTH, Mark
from rktbtl_jax.replays.recording import Recording
from rktbtl_jax.sim.rollouts import recorded, rollout
from rktbtl_jax.watching.animation import Animator

_MATCHES, _TICKS = 4, 300
_LEAST_SIGHTINGS = 20
_MOST_ERROR = 0.2  # in the picture's units, to which marks are rounded
_DOT = WIDTH / 100


class _Line(NamedTuple):
    """One number of a mark, as `offset + slope * numbers[source]` of a state's numbers."""

    source: int
    slope: float
    offset: float


def sketch_of(params: Game) -> Callable[[Game, Canvas, Any], None]:
    """Return a `draw` with each first mark that stands still or follows a number of the state.

    It adds a dot at each seat's `position`.
    """
    states: list[np.ndarray] = []
    sightings = collections.defaultdict[tuple[str, int], list[Any]](list)
    shapes: dict[str, Any] = {}
    for match in _samples(params):
        animator = Animator(match.names)
        for state, own in match.moments():
            frame, seen = animator.scene(state, own)[0], collections.Counter[str]()
            for shape, *numbers in frame.marks:
                if not states or (shape, seen[shape]) in sightings:
                    sightings[shape, seen[shape]].append([len(states), *numbers])
                seen[shape] += 1
            states.append(_numbers_of(state, np))
            shapes |= frame.shapes
    table, viewport = np.array(states, float), animator.viewport
    fits = [(shape, _fit(table, np.array(rows))) for (shape, _), rows in sightings.items()]

    def draw(params: Game, canvas: Canvas, state: Any) -> None:
        numbers, canvas.viewport = _numbers_of(state, jax.numpy), viewport
        canvas.define_for(lambda: shapes)
        for shape, lines in fits:
            if lines:
                placed = (line.offset + line.slope * numbers[line.source] for line in lines)
                canvas.frame.marks.append(Mark(shape, *placed))
        _dots(params, canvas, state)

    return draw


@separately
def _dots(params: Game, canvas: Canvas, state: Any) -> None:
    for seat, team in enumerate(params.teams):
        for colour, size in ((INK, 1.3 * _DOT), (team, _DOT)):
            canvas.disc(colour, *params.position(state, seat), size / canvas.viewport.scale)


def _samples(params: Game) -> list[Recording]:
    results = rollout("random", "random", _MATCHES, 0, params, trajectories=True, max_ticks=_TICKS)
    states, _ = jax.device_get(recorded(results))
    return [
        Recording.of(jax.tree.map(lambda leaf, at=match: leaf[at], states), params)
        for match in range(_MATCHES)
    ]


def _numbers_of(state: Any, library: Any) -> Any:
    return library.concatenate(
        [leaf.reshape(-1).astype(np.float32) for leaf in jax.tree.leaves(state)]
    )


def _fit(table: np.ndarray, sightings: np.ndarray) -> list[_Line] | None:
    """Return a line for each of a mark's numbers, or None if its place follows none.

    An angle or a size that follows none stays as it was first seen.
    """
    if len(sightings) < _LEAST_SIGHTINGS:
        return None
    sources = table[sightings[:, 0].astype(int)]
    centred, lines = sources - sources.mean(0), []
    for place, values in enumerate(sightings[:, 1:].T):
        deviations = values - values.mean()
        slopes = deviations @ centred / np.maximum((centred**2).sum(0), 1e-12)
        errors = abs(centred * slopes - deviations[:, None]).max(0)
        best = int(errors.argmin())
        if errors[best] <= _MOST_ERROR:
            lines.append(
                _Line(best, slopes[best], values.mean() - slopes[best] * sources[:, best].mean())
            )
        elif place < 2:
            return None
        else:
            lines.append(_Line(0, 0.0, values[0]))
    return lines
