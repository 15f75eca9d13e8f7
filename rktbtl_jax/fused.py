"""The game's own tick and pilots, in the GPU kernel of `speed/kernel.py`."""

from collections.abc import Sequence
from typing import Any

import jax
from jax import Array

from rktbtl_jax.core.game import Game
from rktbtl_jax.errors import InputError
from rktbtl_jax.pilots.pilot import Pilot, ask_one
from rktbtl_jax.registry import DEFAULT_GAME
from rktbtl_jax.stepping import play_tick


def check_fusable(params: Game) -> None:
    if params.has_throttle:
        raise InputError("fused and throttle cannot go together: the kernel takes only bit masks")
    if type(params) is not DEFAULT_GAME:
        raise InputError(f"the fused path plays only the classic duel, and not {params.name}")
    if any(getattr(params, name) for name in params.parts):
        raise InputError("the fused path plays only the classic duel, and no arena or craft")


def fly_fused(
    matches: Any,
    memory: Sequence[Any],
    seats: Sequence[Pilot | Array],
    params: Game,
    ticks: Array | int,
) -> tuple[Any, list[Any]]:
    """Play n matches for `ticks` ticks. A seat is flown by a pilot, or holds int32[n] actions."""
    check_fusable(params)
    # Pallas takes a second to import.
    from rktbtl_jax.speed.kernel import repeat_in_kernel

    def tick(match: tuple[Any, list[Any]], inputs: tuple[dict[int, Array], Game]) -> Any:
        (state, memory), (held, params) = match, inputs
        key = jax.random.key(0)  # a pilot that uses its key is refused, so any will do
        answers = [
            (held[s], memory[s])
            if s in held
            else ask_one(pilots[s], key, state, s, params, memory[s])[:2]
            for s in params.seats
        ]
        return play_tick(state, [a for a, _ in answers], params), [kept for _, kept in answers]

    pilots = {seat: each for seat, each in enumerate(seats) if callable(each)}
    held = {seat: each for seat, each in enumerate(seats) if seat not in pilots}
    start = matches, list(memory)
    return repeat_in_kernel(tick, lambda match: match[0].playing, start, (held, params), ticks)
