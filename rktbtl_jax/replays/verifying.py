"""Running a recording again, span by span, to see whether the rules bear it out."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import GameState
from rktbtl_jax.replays.recording import Recording
from rktbtl_jax.replays.replay_file import tracked
from rktbtl_jax.replays.tracks import SPAN, columns
from rktbtl_jax.sim.stepping import play_tick
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.promotion import usual_promotion

TOLERANCE, RELATIVE_TOLERANCE = 0.005, 1e-4
# Rounding can tip a hit or a foot over a threshold. So a span that differs is flown again, with
# every number off by up to this share on each tick, and holds if any of those flights agrees.
_NUDGE = 2**-22
_AT_ONCE = 256  # spans, or tries at one


class Difference(NamedTuple):
    """The first span that does not follow from its start, and the first number in it to differ."""

    span: tuple[int, int]  # ticks
    tick: int
    field: str
    recorded: float
    computed: float

    def __str__(self) -> str:
        return (
            f"the span from tick {self.span[0]:,} to {self.span[1]:,} differs: at tick "
            f"{self.tick:,}, {self.field} is {self.recorded:g}, and the rules give "
            f"{self.computed:g}"
        )


def first_difference(recording: Recording) -> Difference | None:
    if recording.rules != (rules := recording.params.rules):
        raise InputError(
            f"this replay is of the rules {recording.rules!r}, and this rktbtl-jax plays {rules}: "
            "it can be watched, but not verified"
        )
    first = jax.tree.map(lambda leaf: leaf[0], recording.states)
    for name, recorded, computed in recording.params.start_checks(first):
        if not _agree(recorded, computed):
            tick = int(first.tick)
            return Difference((tick, tick), tick, name, float(recorded), float(computed))
    spans = _Spans(recording)
    starts = np.arange(0, recording.ticks, SPAN)
    for chunk in range(0, len(starts), _AT_ONCE):
        some = starts[chunk : chunk + _AT_ONCE]
        for start in some[~spans.hold(some, 0.0)[: len(some)]]:
            if not spans.hold(start, _NUDGE).any():
                return spans.difference(int(start))
    return None


class _Spans:
    """The spans of a replay, each named by the index of its first state."""

    def __init__(self, recording: Recording) -> None:
        self._recording, self._params = recording, recording.params_by_tick()

    def hold(self, starts: Any, nudge: float) -> np.ndarray:
        """Return whether each span follows from its start.

        `starts` is repeated to fill `_AT_ONCE`.
        """
        return np.all([agrees for *_, agrees in self._compared(starts, nudge)], axis=(0, 1))

    def difference(self, start: int) -> Difference:
        fields = list(self._compared(start, 0.0))
        tick, column = np.argwhere(~np.array([agrees[:, 0] for *_, agrees in fields]).T)[0]
        name, recorded, computed, _ = fields[column]
        first = int(self._recording.states.tick[start])
        span = first, first + min(SPAN, self._recording.ticks - start)
        values = float(recorded[tick, 0]), float(computed[tick, 0])
        return Difference(span, first + int(tick) + 1, name, *values)

    def _compared(self, starts: Any, nudge: float) -> Iterator[tuple[str, Any, Any, np.ndarray]]:
        """Yield each field's name, its two values and whether they agree, as [SPAN, _AT_ONCE]."""
        recording, starts = self._recording, np.resize(starts, _AT_ONCE)
        after = starts + np.arange(1, SPAN + 1)[:, None]
        is_past_the_end, after = after > recording.ticks, np.minimum(after, recording.ticks)
        first = jax.tree.map(lambda leaf: leaf[starts], recording.states)
        recorded, params = jax.tree.map(lambda leaf: leaf[after], (recording.states, self._params))
        actions = [recorded.last_action(seat) for seat in params.seats]
        computed = jax.device_get(_flown(first, actions, params, nudge))
        pairs = zip(_fields(recorded, params), _fields(computed, params), strict=True)
        for (name, a), (_, b) in pairs:
            yield name, a, b, _agree(a, b) | is_past_the_end


def _fields(state: GameState, params: Game) -> Iterator[tuple[str, Any]]:
    """Yield each number of a state, with its name in words."""
    for field, tree in tracked(state).items():
        is_by_seat = type(tree) is tuple and len(tree) == len(params.teams)
        for seat, own in enumerate(tree if is_by_seat else [tree]):
            for path, values in columns(own, 2).items():
                if is_by_seat:
                    yield f"seat {seat}'s {path or field}", values
                else:
                    yield (
                        f"the {field}'s {path}"
                        if path[:1].isalpha()
                        else f"{field}.{path}".rstrip("."),
                        values,
                    )
    yield "the outcome", state.outcome


def _agree(recorded: np.ndarray, computed: np.ndarray) -> np.ndarray:
    if recorded.dtype != np.float32:
        return recorded == computed
    gap = abs(recorded.astype(float) - computed)
    # An angle near pi may wrap around on one side only.
    gap = np.where(
        abs(abs(recorded) - np.pi) <= TOLERANCE, np.minimum(gap, abs(gap - 2 * np.pi)), gap
    )
    return gap <= TOLERANCE + RELATIVE_TOLERANCE * abs(computed)


@jax.jit
@usual_promotion()
def _flown(first: Any, actions: list[Array], params: Game, nudge: float) -> Any:
    leaves, structure = jax.tree.flatten(first)
    reals = [index for index, leaf in enumerate(leaves) if leaf.dtype == jnp.float32]

    def tick(state: GameState, inputs: tuple[list[Array], Game, Any]) -> tuple[Any, Any]:
        (actions, params, factors), leaves = inputs, jax.tree.leaves(state)
        for index, factor in zip(reals, factors, strict=True):
            leaves[index] *= jnp.expand_dims(factor, range(1, leaves[index].ndim))
        state = play_tick(jax.tree.unflatten(structure, leaves), actions, params)
        return state, state

    noise = np.random.default_rng(0).uniform(-1, 1, (SPAN, len(reals), _AT_ONCE)).astype(np.float32)
    return lax.scan(tick, first, (actions, params, 1 + nudge * noise))[1]
