"""The game's own tick and pilots, in the GPU kernel of `speed/kernel.py`."""

from collections.abc import Sequence

import jax
from jax import Array

from rktbtl_jax.errors import InputError
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.state import SEATS, State
from rktbtl_jax.game.step import play_tick
from rktbtl_jax.pilots.pilot import Pilot, ask_one


def fly_fused(
    matches: State, seats: Sequence[Pilot | Array], params: Params, ticks: Array | int
) -> State:
    """Play n matches for `ticks` ticks. A seat is flown by a pilot, or holds int32[n] actions."""
    if params.arena or params.craft:
        raise InputError("the fused path plays only the classic duel, and no arena or craft")
    # Pallas takes a second to import.
    from rktbtl_jax.speed.kernel import repeat_in_kernel

    def tick(state: State, inputs: tuple[dict[int, Array], Params]) -> State:
        held, params = inputs
        # A pilot that uses its key is refused, so any will do.
        actions = [
            held[s] if s in held else ask_one(pilots[s], jax.random.key(0), state, s, params)
            for s in SEATS
        ]
        return play_tick(state, actions, params)

    pilots = {seat: each for seat, each in enumerate(seats) if callable(each)}
    held = {seat: each for seat, each in enumerate(seats) if seat not in pilots}
    return repeat_in_kernel(tick, lambda state: state.playing, matches, (held, params), ticks)
