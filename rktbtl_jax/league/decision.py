"""One decision in every match of a world, with its rewards and restarts, as one kernel."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.engine import each_match
from rktbtl_jax.league.chance import Seeds, Stream, keys_for
from rktbtl_jax.league.conditions import Conditions
from rktbtl_jax.league.episodes import Episodes, start_episodes
from rktbtl_jax.league.lineup import Lineup
from rktbtl_jax.league.rewards import teams_outlived, training_rewards
from rktbtl_jax.league.state import Clock, WorldState
from rktbtl_jax.sim.restarts import with_fresh_starts
from rktbtl_jax.speed.kernels.per_match import per_match


class Report(NamedTuple):
    """What a decision meant for the matches of a world. Each list holds an array for each seat."""

    reward: list[Array]
    done: list[Array]
    active: list[Array]
    alive: list[Array]
    won: list[Array]
    restarted: Array
    outlived: Array  # of the learner's team


def decide(
    world: WorldState, lineup: Lineup, conditions: Conditions, clock: Clock, actions: Array
) -> tuple[WorldState, Report]:
    """Hold the [matches, seats] actions for one period, and restart the matches that end."""
    places = jnp.arange(lineup.matches, dtype=jnp.int32)
    given = lineup, conditions, clock, actions, world.seeds, world.is_skipped, places
    carried = world.episodes, world.pilot_memory
    (episodes, memory), report = per_match(
        (lineup.matches,), _decide, carried, *given, shared=lineup, updates=True
    )
    is_skipped = jnp.zeros_like(world.is_skipped)
    return world._replace(episodes=episodes, pilot_memory=memory, is_skipped=is_skipped), report


def _decide(
    carried: tuple[Episodes, Any],
    lineup: Lineup,
    conditions: Conditions,
    clock: Clock,
    actions: Array,
    seeds: Seeds,
    is_skipped: Array,
    places: Array,
) -> tuple[tuple[Episodes, Any], Report]:
    (episodes, memory), stepper = carried, lineup.stepper
    before, params = episodes.state, episodes.params(conditions.params)
    keys = keys_for(seeds, clock.decisions, Stream.PILOTS)
    after, memory, paid = stepper.advance(params, before, memory, actions, keys, places)
    # Nobody learns in a match that is skipped, and so it restarts.
    learners = lineup.learners(places) & ~is_skipped[:, None]
    active, done, goes_on = stepper.judge(params, before, after, learners, places)

    alive = each_match(params, lambda own, s: [own.any_alive(s, [i]) for i in own.seats], before)
    report = Report(
        reward=training_rewards(params, before, after, paid, conditions, clock.progress),
        done=[done[:, seat] for seat in params.seats],
        active=[active[:, seat] for seat in params.seats],
        alive=[alive[seat] & active[:, seat] for seat in params.seats],
        won=[after.won_by(seat) for seat in params.seats],
        restarted=~goes_on,
        outlived=teams_outlived(params, after)[lineup.team],
    )
    given = seeds, clock.decisions, conditions, clock.progress
    ended = episodes._replace(state=after)
    episodes = with_fresh_starts(params, start_episodes, given, goes_on, ended)
    return (
        episodes,
        stepper.forgetting(episodes.params(conditions.params), memory, goes_on),
    ), report
