"""How a run's matches are shared out over devices, so that their number changes no result."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
from jax.sharding import Mesh

import rktbtl_jax as rk
from rktbtl_jax.speed.devices import mesh_of
from training.config.hyperparameters import Hyperparameters
from training.config.resolving import devices_worth_using
from training.league.lineup import Lineup

# In a minibatch. Chunks of neighbouring decisions are quicker to shuffle and copy than single ones.
_MOST_CHUNKS = 32


class Sharding(NamedTuple):
    """The matches form equal groups, and each device plays some whole groups.

    Every group has the same mix of opponents, and gives each minibatch as many decisions.
    Arrays over matches or agents are [..., place in a group, group]. Merging the last two axes of
    a device's share gives a flat batch, in the order that `rk.Env` expects.
    """

    groups: int
    chunks: int  # into which each group's decisions are cut, for shuffling
    mesh: Mesh


def share_out(lineup: Lineup, hp: Hyperparameters, devices: Sequence[Any]) -> Sharding:
    """The most groups that fit, on as many of `devices` as can each take an equal share."""
    agents = sum(each.agents for each in lineup.by_world)
    samples = agents * (1 if hp.is_recurrent else hp.horizon)  # sequences, or decisions
    env, in_a_minibatch = lineup.env, samples // hp.minibatches
    in_a_minibatch = in_a_minibatch - in_a_minibatch % lineup.round_to or in_a_minibatch
    groups = math.gcd(
        in_a_minibatch, *(size for each in lineup.by_world for size in each.block_sizes)
    )
    chunks = hp.minibatches * _greatest_divisor(in_a_minibatch // groups, _MOST_CHUNKS)
    if jax.process_count() == 1:
        worth_using = min(len(devices), devices_worth_using(env.matches))
        devices = devices[: _greatest_divisor(groups, worth_using)]
    if groups % len(devices):
        raise rk.InputError(
            f"{env.matches:,} matches form {groups} equal groups, which {len(devices)} devices "
            f"cannot share: begin a run with round_to = {len(devices)}"
        )
    return Sharding(groups, chunks, mesh_of(devices))


def _greatest_divisor(number: int, most: int) -> int:
    return max(divisor for divisor in range(1, most + 1) if number % divisor == 0)
