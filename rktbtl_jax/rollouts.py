"""Whole matches between two pilots, in one call."""

import functools
from dataclasses import dataclass, field
from numbers import Integral
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from rktbtl_jax.errors import InputError
from rktbtl_jax.game.batch import MAX_MATCHES, Start, check_count, start_batch
from rktbtl_jax.game.params import RULES, Params, params_for
from rktbtl_jax.game.start import reset, reset_solo
from rktbtl_jax.game.state import SEATS, State
from rktbtl_jax.game.step import step
from rktbtl_jax.pilots.loading import PilotSource, load_pilot
from rktbtl_jax.pilots.pilot import Pilot, ask

MAX_SEED = 2**32 - 1
_MAX_TICKS = 2**31 - 1
_MAX_RECORDED_TICKS = 50_000_000  # about 5 GB


class Score(NamedTuple):
    """One pilot's shares of all matches. They add up to 1."""

    wins: float
    losses: float
    no_winner: float
    rules: str = RULES


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Results:
    """How n matches ended."""

    final: State  # [n]
    trajectories: State | None  # [n, ticks + 1], from the start; an ended match repeats its end
    rules: str = field(default=RULES, metadata={"static": True})

    @property
    def outcome(self) -> Array:
        """int32[n]: `Outcome` codes."""
        return self.final.outcome

    @property
    def ticks(self) -> Array:
        """int32[n]: how long each match lasted."""
        return self.final.tick

    @property
    def deaths(self) -> Array:
        """int32[n, 2]: `Death` codes, by seat."""
        return jnp.stack([rocket.death for rocket in self.final.rockets], axis=-1)

    def score(self, seat: int = 0) -> Score:
        """The score of the pilot in `seat`. A match that was cut short has no winner."""
        return _score(self.final.won_by(seat), self.final.won_by(1 - seat))


def rollout(
    pilot_0: PilotSource,
    pilot_1: PilotSource | None,
    matches: int = 1000,
    key: Array | int = 0,
    params: Params | None = None,
    *,
    start: Start | None = None,
    trajectories: bool = False,
    max_ticks: int | None = None,
) -> Results:
    """Play `matches` matches to their ends. With None for `pilot_1`, they are the solo task.

    `key` is a JAX key or a seed. `start(key, params)` makes each match's first state. A match
    that `max_ticks` cuts short is still PLAYING.
    """
    matches = check_count("matches", matches, MAX_MATCHES)
    params = params_for((matches,), params)
    pilots = load_pilot(pilot_0), load_pilot("idle" if pilot_1 is None else pilot_1)
    start = start or (reset_solo if pilot_1 is None else reset)
    if max_ticks is not None:
        max_ticks = check_count("max_ticks", max_ticks, _MAX_TICKS)
    if not trajectories:
        return _play(pilots, _as_key(key), params, max_ticks or _MAX_TICKS, start, matches)
    ticks = _ticks_to_record(params, matches, max_ticks)
    return _record(pilots, _as_key(key), params, ticks, start, matches)


def judge(
    pilot: PilotSource,
    opponent: PilotSource,
    matches: int = 1000,
    key: Array | int = 0,
    params: Params | None = None,
) -> Score:
    """`pilot`'s score over `matches` matches: half as many starts, each played from both seats."""
    if check_count("matches", matches, MAX_MATCHES) % 2:
        raise InputError(f"matches must be even, to play each start from both seats, not {matches}")
    pilot, opponent = load_pilot(pilot), load_pilot(opponent)
    first = rollout(pilot, opponent, matches // 2, key, params).final
    second = rollout(opponent, pilot, matches // 2, key, params).final
    return _score(
        won=jnp.concatenate([first.won_by(0), second.won_by(1)]),
        lost=jnp.concatenate([first.won_by(1), second.won_by(0)]),
    )


def _score(won: Array, lost: Array) -> Score:
    wins, losses = np.asarray(won), np.asarray(lost)
    return Score(float(wins.mean()), float(losses.mean()), float((~wins & ~losses).mean()))


def _as_key(key: Array | int) -> Array:
    if isinstance(key, Array):
        is_seed = key.ndim == 0 and jnp.issubdtype(key.dtype, np.integer)
        return jax.random.key(key) if is_seed else key
    if not isinstance(key, Integral) or not 0 <= key <= MAX_SEED:
        raise InputError(f"a seed must be a whole number from 0 to {MAX_SEED:,}, not {key!r}")
    return jax.random.key(key)


def _ticks_to_record(params: Params, matches: int, ticks: int | None) -> int:
    if ticks is None:
        with jax.ensure_compile_time_eval():
            limit = params.tick_limit.max()
        if isinstance(limit, jax.core.Tracer):
            raise InputError("trajectories need max_ticks when the time limit is traced")
        ticks = int(limit)
    if matches * ticks > _MAX_RECORDED_TICKS:
        raise InputError(
            f"trajectories hold at most {_MAX_RECORDED_TICKS:,} ticks, not {matches:,} matches of "
            f"{ticks:,}: ask for fewer matches, or set max_ticks"
        )
    return ticks


def _advance(pilots: tuple[Pilot, ...], key: Array, states: State, params: Params) -> State:
    keys = jax.random.split(key, len(SEATS))
    actions = [ask(pilots[seat], keys[seat], states, seat, params) for seat in SEATS]
    return step(states, jnp.stack(actions, axis=-1), params)


@functools.partial(jax.jit, static_argnames=("start", "matches"))
def _play(
    pilots: tuple[Pilot, ...],
    key: Array,
    params: Params,
    max_ticks: int,
    start: Start,
    matches: int,
) -> Results:
    start_key, key = jax.random.split(key)

    def going(carry: tuple[Array, State]) -> Array:
        return (carry[0] < max_ticks) & carry[1].playing.any()

    def tick(carry: tuple[Array, State]) -> tuple[Array, State]:
        count, states = carry
        return count + 1, _advance(pilots, jax.random.fold_in(key, count), states, params)

    starts = start_batch(start, start_key, matches, params)
    return Results(lax.while_loop(going, tick, (jnp.int32(0), starts))[1], None)


@functools.partial(jax.jit, static_argnames=("ticks", "start", "matches"))
def _record(
    pilots: tuple[Pilot, ...], key: Array, params: Params, ticks: int, start: Start, matches: int
) -> Results:
    start_key, key = jax.random.split(key)

    def tick(states: State, count: Array) -> tuple[State, State]:
        return _advance(pilots, jax.random.fold_in(key, count), states, params), states

    starts = start_batch(start, start_key, matches, params)
    final, history = lax.scan(tick, starts, jnp.arange(ticks, dtype=jnp.int32))
    return Results(final, jax.tree.map(lambda a, b: jnp.vstack([a, b]).T, history, final))
