"""Payoff matrices of stacked policies."""

import functools
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.errors import InputError
from rktbtl_jax.game.params import RULES, Params, params_for
from rktbtl_jax.game.start import reset
from rktbtl_jax.game.state import SEATS
from rktbtl_jax.judging.duels import count_starts
from rktbtl_jax.pilots.home_world import load_to_play
from rktbtl_jax.pilots.roster import member
from rktbtl_jax.rollouts import MAX_TICKS, Plan, as_key, default_devices, play_padded
from rktbtl_jax.serialising import serialisable
from rktbtl_jax.speed.devices import mesh_of, on_every_host
from rktbtl_jax.trees import is_traced


@serialisable
@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Payoffs:
    """float32[rows, columns]: the row's shares of its matches against the column."""

    wins: Array
    losses: Array
    no_winner: Array
    rules: str = field(default=RULES, metadata={"static": True})


def payoffs(
    rows: Any,
    columns: Any = None,
    matches: int = 1000,
    key: Array | int = 0,
    params: Params | None = None,
) -> Payoffs:
    """Play each of one stack against each of another, or of itself, from both seats."""
    starts = count_starts(matches)
    for stack in (rows, rows if columns is None else columns):
        _check_stack(stack)
    stacks, params = load_to_play([rows] if columns is None else [rows, columns], params)
    arguments = stacks, as_key(key), (params := params_for((starts,), params))
    devices = default_devices(starts, arguments)
    plan = Plan(reset, starts, mesh_of(devices) if devices else None)
    counts = _wins_by_device(*arguments, plan)
    # Summed on the host, since a device that waits long for another in an exchange aborts.
    counts = counts if is_traced(counts) else on_every_host(jax.block_until_ready(counts))
    in_seat_0, in_seat_1 = (each.sum(-1) for each in counts)
    wins, losses = (in_seat_0[..., seat] + in_seat_1[..., 1 - seat].T for seat in SEATS)
    wins, losses, no_winner = (
        jax.device_put(each.astype(jnp.float32) / matches)
        for each in (wins, losses, matches - wins - losses)
    )
    return Payoffs(wins, losses, no_winner, params.rules)


def _check_stack(stack: Any) -> None:
    lengths = {jnp.shape(leaf)[:1] for leaf in jax.tree.leaves(stack)} if callable(stack) else set()
    if len(lengths) != 1 or () in lengths:
        raise InputError("payoffs takes stacks of policies, such as rk.stack_pilots makes")


@functools.partial(jax.jit, static_argnames="plan")
def _wins_by_device(
    stacks: list[Any], key: Array, params: Params, plan: Plan
) -> tuple[Array, Array]:
    """int32[in seat 0, in seat 1, seat, device], with the rows in seat 0 and then the columns."""
    devices = plan.mesh.size if plan.mesh else 1

    def wins_by_seat(first: Any, second: Any) -> Array:
        shape = len(jax.tree.leaves(first)[0]), len(jax.tree.leaves(second)[0])

        def play(pair: Array) -> Array:
            pilots = member(first, pair[0]), member(second, pair[1])
            final = play_padded(pilots, key, params, jnp.int32(MAX_TICKS), plan).final
            counts = jnp.arange(final.tick.size) < plan.matches
            won = [(final.won_by(seat) & counts).reshape(devices, -1) for seat in SEATS]
            return jnp.stack([each.sum(-1) for each in won])

        wins = lax.map(play, jnp.indices(shape).reshape(2, -1).T)
        return wins.reshape(*shape, len(SEATS), devices)

    in_seat_0 = wins_by_seat(stacks[0], stacks[-1])
    return in_seat_0, in_seat_0 if len(stacks) == 1 else wins_by_seat(stacks[1], stacks[0])
