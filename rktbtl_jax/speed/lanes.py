"""Playing matches of unequal length to their ends, with little time spent on the ended ones."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.speed.compiling import is_short_job
from rktbtl_jax.speed.tiles import cache_friendly

Matches = TypeVar("Matches")

# Ticks between two refills. Most pilots' periods divide it, so all lanes decide on the same ticks.
_BURST = 24
# XLA's bookkeeping for a tick takes about as long as playing this many matches.
_OVERHEAD = 32
_LANES_OF_A_SHORT_JOB = 8  # its loops are not vectorised, so more lanes would save nothing
_MOST_LANES = 3000  # more do not fit a core's cache


def repeat(
    tick: Callable[[Matches, Any], Matches],
    going: Callable[[Matches], Array],
    matches: Matches,
    inputs: Any,
    ticks: Array | int,
) -> Matches:
    """Apply `tick(matches, inputs)` `ticks` times, or until no match is `going`.

    `tick` leaves alone a match that is not going. A leaf of `inputs` is one value for all, or one
    for each match. An accelerator plays all matches at once. A CPU plays a few lanes of them, and
    gives a lane the next match when its own has ended.
    """
    count, limit = len(jax.tree.leaves(matches)[0]), jnp.int32(ticks)
    # Few lanes lose time to the bookkeeping, and many to waiting for the last matches.
    lanes = cache_friendly(min(math.isqrt(_OVERHEAD * count), _MOST_LANES))
    if is_short_job():
        lanes = _LANES_OF_A_SHORT_JOB

    def at_once(matches: Matches, inputs: Any, ticks: Array) -> Matches:
        return lax.while_loop(
            lambda carry: (carry[0] > 0) & going(carry[1]).any(),
            lambda carry: (carry[0] - 1, tick(carry[1], inputs)),
            (ticks, matches),
        )[1]

    def burst(carry: tuple[Matches, Array, Array, Array]) -> tuple[Matches, Array, Array, Array]:
        matches, index, ticks_left, waiting = carry
        playing, lane_inputs = jax.tree.map(
            lambda leaf: leaf.at[index].get(mode="clip") if leaf.ndim else leaf, (matches, inputs)
        )
        length = jnp.minimum(ticks_left.min(), _BURST)
        playing = at_once(playing, lane_inputs, length)
        matches = jax.tree.map(lambda a, b: a.at[index].set(b, mode="drop"), matches, playing)
        free = ~going(playing) | (ticks_left == length) | (index >= count)
        index = jnp.where(free, waiting + jnp.cumsum(free, dtype=jnp.int32) - 1, index)
        waiting = jnp.minimum(waiting + free.sum(dtype=jnp.int32), count)
        return matches, index, jnp.where(free, limit, ticks_left - length), waiting

    def in_lanes() -> Matches:
        first = (
            matches,
            jnp.arange(lanes, dtype=jnp.int32),
            jnp.full(lanes, limit),
            jnp.int32(lanes),
        )
        return lax.while_loop(lambda carry: carry[1].min() < count, burst, first)[0]

    def all_at_once() -> Matches:
        return at_once(matches, inputs, limit)

    if count <= 2 * lanes:
        return all_at_once()
    if is_short_job():  # on a CPU, so the other form need not be traced
        return in_lanes()
    return lax.platform_dependent(cpu=in_lanes, default=all_at_once)
