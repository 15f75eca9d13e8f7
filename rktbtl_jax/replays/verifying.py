"""Running a recording again, span by span, to see whether the rules bear it out."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array, lax

from rktbtl_jax.errors import InputError
from rktbtl_jax.game.craft.design import Modules
from rktbtl_jax.game.craft.state import Craft
from rktbtl_jax.game.craft.structure import parts_of
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.start import reset
from rktbtl_jax.game.state import SEATS, State
from rktbtl_jax.game.step import play_tick
from rktbtl_jax.physics.promotion import usual_promotion
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.replays.recording import Recording
from rktbtl_jax.replays.replay_file import REAL_FIELDS, SPAN
from rktbtl_jax.replays.tracks import columns
from rktbtl_jax.trees import named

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
    if difference := _terrain_difference(recording) or _craft_difference(recording):
        return difference
    spans = _Spans(recording)
    starts = np.arange(0, recording.ticks, SPAN)
    for chunk in range(0, len(starts), _AT_ONCE):
        some = starts[chunk : chunk + _AT_ONCE]
        for start in some[~spans.hold(some, 0.0)[: len(some)]]:
            if not spans.hold(start, _NUDGE).any():
                return spans.difference(int(start))
    return None


def _terrain_difference(recording: Recording) -> Difference | None:
    """No tick would show an obstacle that was moved, so the terrain is drawn again from its key."""
    if recording.states.arena is None:
        return None
    scene = jax.tree.map(lambda leaf: leaf[0], recording.states.arena)
    drawn = named(jax.device_get(reset(scene.key, recording.params).arena))
    tick = int(recording.states.tick[0])
    for name, recorded in named(scene).items():
        is_fixed = name.startswith("terrain") and not name.endswith(("right", "left"))
        if is_fixed and not _agree(name, recorded, drawn[name]):
            values = float(recorded), float(drawn[name])
            return Difference((tick, tick), tick, f"the arena's {name}", *values)
    return None


def _craft_difference(recording: Recording) -> Difference | None:
    """Nor would one show a block that counted as armour, and was none."""
    tick = int(recording.states.tick[0])
    for seat, craft in enumerate(recording.states.craft or ()):
        computed = named(jax.device_get(_parts_of(Modules(craft.modules.words[0]))))
        for name, recorded in named(craft.parts).items():
            if recorded[0] != computed[name]:
                values = float(recorded[0]), float(computed[name])
                return Difference((tick, tick), tick, f"seat {seat}'s mask of {name}", *values)
    return None


_parts_of = jax.jit(parts_of)


class _Spans:
    """Each is named by the index of its first state."""

    def __init__(self, recording: Recording) -> None:
        self._recording, physics = recording, recording.physics
        self._structure = jax.tree.structure(recording.params)
        distinct = {id(each): each for each in physics}
        places = {key: place for place, key in enumerate(distinct)}
        self._place = np.array([places[id(each)] for each in physics])
        parts = jax.tree.leaves((recording.arena, recording.craft))
        self._parts = [np.broadcast_to(leaf, (SPAN, _AT_ONCE)) for leaf in parts]
        rows = [[each[name] for name in Params.specs] for each in distinct.values()]
        self._table = np.array(rows, "float32").T

    def hold(self, starts: Any, nudge: float) -> np.ndarray:
        """bool[_AT_ONCE], with `starts` repeated to fill that."""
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
        """Each field's name, two values and whether they agree, as [SPAN, _AT_ONCE]."""
        recording, starts = self._recording, np.resize(starts, _AT_ONCE)
        after = starts + np.arange(1, SPAN + 1)[:, None]
        is_past_the_end, after = after > recording.ticks, np.minimum(after, recording.ticks)
        first, recorded = (
            jax.tree.map(lambda leaf, at=at: leaf[at], recording.states) for at in (starts, after)
        )
        params = jax.tree.unflatten(
            self._structure, [*self._table[:, self._place[after]], *self._parts]
        )
        actions = [rocket.action for rocket in recorded.rockets]
        computed = jax.device_get(_flown(first, actions, params, nudge))
        for (name, kind, a), (*_, b) in zip(_fields(recorded), _fields(computed), strict=True):
            yield name, a, b, _agree(kind, a, b) | is_past_the_end


def _fields(state: State) -> Iterator[tuple[str, str, Any]]:
    for seat in SEATS:
        for name, values in vars(state.rockets[seat]).items():
            yield f"seat {seat}'s {name}", name, values
    for name, values in named(state.arena).items():
        yield f"the arena's {name}", name, values
    for seat, craft in enumerate(state.craft or ()):
        for name, values in columns(craft, 2).items():
            yield f"seat {seat}'s {name}", name, values
    yield "the outcome", "outcome", state.outcome


def _agree(name: str, recorded: np.ndarray, computed: np.ndarray) -> np.ndarray:
    if recorded.dtype != np.float32:
        return recorded == computed
    gap = abs(recorded.astype(float) - computed)
    if name == "theta" or name.startswith("debris.angle"):
        gap = np.minimum(gap, abs(gap - 2 * np.pi))
    return gap <= TOLERANCE + RELATIVE_TOLERANCE * abs(computed)


@jax.jit
@usual_promotion()
def _flown(first: State, actions: list[Array], params: Params, nudge: float) -> State:
    def nudged(craft: Craft, factors: Array) -> Craft:
        at = craft.debris.position
        at = Vec(at.x * factors[0, :, None], at.y * factors[1, :, None])
        return craft._replace(debris=craft.debris._replace(position=at))

    def tick(state: State, inputs: tuple[list[Array], Params, Any]) -> tuple[State, State]:
        actions, params, factors = inputs
        rockets = tuple(
            rocket.replace(
                **{n: getattr(rocket, n) * f for n, f in zip(REAL_FIELDS, own, strict=True)}
            )
            for rocket, own in zip(state.rockets, factors, strict=True)
        )
        state = state.replace(
            rockets=rockets, craft=state.craft and tuple(map(nudged, state.craft, factors))
        )
        state = play_tick(state, actions, params)
        return state, state

    shape = SPAN, len(SEATS), len(REAL_FIELDS), _AT_ONCE
    noise = np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)
    return lax.scan(tick, first, (actions, params, 1 + nudge * noise))[1]
