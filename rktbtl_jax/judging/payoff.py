"""Payoff matrices of stacked policies."""

import functools
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.core.batch import as_key
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import Outcome
from rktbtl_jax.judging.duels import count_starts, game_or_default
from rktbtl_jax.pilots.home_world import load_to_play
from rktbtl_jax.pilots.roster import member
from rktbtl_jax.runtime.devices import mesh_of, on_every_host
from rktbtl_jax.sim.rollouts import MAX_TICKS, Plan, default_devices, play_padded, warn_if_diverged
from rktbtl_jax.sim.stepping import reset
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.serialising import serialisable
from rktbtl_jax.util.trees import STATIC, is_traced
from rktbtl_jax.worlds.registry import DEFAULT_RULES, params_for


@serialisable
@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Payoffs:
    """Each row's shares of its matches against each column, as float32[rows, columns]."""

    wins: Array
    losses: Array
    no_winner: Array
    diverged: Array  # those in which either policy gave NaN
    rules: str = field(default=DEFAULT_RULES, metadata=STATIC)


def payoffs(
    rows: Any,
    columns: Any = None,
    matches: int = 1000,
    key: Array | int = 0,
    params: Game | None = None,
) -> Payoffs:
    """Play each of one stack against each of another, or of itself, on each team in turn."""
    for stack in (rows, rows if columns is None else columns):
        _check_stack(stack)
    stacks, params = load_to_play([rows] if columns is None else [rows, columns], params)
    starts = count_starts(matches, game_or_default(params).team_count)
    arguments = stacks, as_key(key), (params := params_for((starts,), params))
    devices = default_devices(starts, arguments)
    plan = Plan(reset, starts, mesh_of(devices) if devices else None)
    counts = _wins_by_device(*arguments, plan)
    # Summed on the host, since a device that waits long for another in an exchange aborts.
    counts = counts if is_traced(counts) else on_every_host(jax.block_until_ready(counts))
    matches, (wins, losses, diverged) = starts * params.team_count, counts.sum(-1)
    if not is_traced(diverged):
        warn_if_diverged("a policy", diverged.mean() / matches)
    wins, losses, no_winner, diverged = (
        jax.device_put(each.astype(jnp.float32) / matches)
        for each in (wins, losses, matches - wins - losses, diverged)
    )
    return Payoffs(wins, losses, no_winner, diverged, params.rules)


def _check_stack(stack: Any) -> None:
    lengths = {jnp.shape(leaf)[:1] for leaf in jax.tree.leaves(stack)} if callable(stack) else set()
    if len(lengths) != 1 or () in lengths:
        raise InputError("payoffs takes stacks of policies, such as rk.stack_pilots makes")


@functools.partial(jax.jit, static_argnames="plan")
def _wins_by_device(stacks: list[Any], key: Array, params: Game, plan: Plan) -> Array:
    """Count the row's wins, its losses and the diverged matches, as [3, rows, columns, device]."""
    devices, (rows, columns) = plan.mesh.size if plan.mesh else 1, (stacks[0], stacks[-1])
    shape = len(jax.tree.leaves(rows)[0]), len(jax.tree.leaves(columns)[0])

    def with_the_row_on(team: int) -> Array:
        def play(pair: Array) -> Array:
            row, column = member(rows, pair[0]), member(columns, pair[1])
            pilots = [row if each == team else column for each in range(params.team_count)]
            results = play_padded(pilots, key, params, jnp.int32(MAX_TICKS), plan)
            won = results.final.won_by_team(team)
            lost = ~won & (results.outcome != Outcome.NO_WINNER.value)
            is_real = jnp.arange(won.size) < plan.matches
            counts = jnp.stack([won, lost, results.diverged.any(-1)]) & is_real[None]
            return counts.reshape(3, devices, -1).sum(-1)

        counts = lax.map(play, jnp.indices(shape).reshape(2, -1).T)
        return counts.swapaxes(0, 1).reshape(3, *shape, devices)

    first = with_the_row_on(0)
    if len(stacks) == 1 and params.team_count == 2:  # those matches are also the other way round
        wins, losses, diverged = first.swapaxes(1, 2)
        return first + jnp.stack([losses, wins, diverged])
    return sum(map(with_the_row_on, range(1, params.team_count)), first)
