"""Payoff matrices of stacked policies."""

import functools
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.errors import InputError
from rktbtl_jax.game.params import RULES, Params, params_for
from rktbtl_jax.game.state import SEATS
from rktbtl_jax.judging.duels import count_starts
from rktbtl_jax.pilots.roster import member
from rktbtl_jax.rollouts import as_key, default_devices, rollout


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
    arguments = rows, columns, as_key(key), params_for((starts,), params)
    return _payoffs(*arguments, starts, default_devices(starts, arguments))


def _check_stack(stack: Any) -> None:
    lengths = {jnp.shape(leaf)[:1] for leaf in jax.tree.leaves(stack)} if callable(stack) else set()
    if len(lengths) != 1 or () in lengths:
        raise InputError("payoffs takes stacks of policies, such as rk.stack_pilots makes")


@functools.partial(jax.jit, static_argnames=("starts", "devices"))
def _payoffs(rows: Any, columns: Any, key: Array, params: Params, starts: int, devices: Any) -> Any:
    def wins_by_seat(first: Any, second: Any) -> Array:
        """int32[first, second, seat]"""
        shape = len(jax.tree.leaves(first)[0]), len(jax.tree.leaves(second)[0])

        def play(pair: Array) -> Array:
            pilots = member(first, pair[0]), member(second, pair[1])
            final = rollout(*pilots, starts, key, params, devices=devices).final
            return jnp.stack([final.won_by(seat).sum() for seat in SEATS])

        return lax.map(play, jnp.indices(shape).reshape(2, -1).T).reshape(*shape, len(SEATS))

    in_seat_0 = wins_by_seat(rows, rows if columns is None else columns)
    in_seat_1 = in_seat_0 if columns is None else wins_by_seat(columns, rows)
    wins, losses = (in_seat_0[..., seat] + in_seat_1[..., 1 - seat].T for seat in SEATS)
    matches = 2 * starts
    return Payoffs(
        wins / matches, losses / matches, (matches - wins - losses) / matches, params.rules
    )
