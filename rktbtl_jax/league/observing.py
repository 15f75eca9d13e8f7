"""What the agents and the rivals of one world see."""

import functools

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.batch import sliced
from rktbtl_jax.core.engine import each_match
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import GameState
from rktbtl_jax.league.chance import Stream, keys_for, uniforms_for
from rktbtl_jax.league.conditions import Conditions
from rktbtl_jax.league.lineup import Lineup
from rktbtl_jax.league.state import Clock, WorldState
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.speed.alike import MANY_PILOTS, map_alike
from rktbtl_jax.speed.kernel_choice import wants_kernels


def with_observations(
    world: WorldState, lineup: Lineup, conditions: Conditions, clock: Clock
) -> WorldState:
    """Return the world with the observations of its present matches.

    The other teams' seats are observed once, for self-play and the rivals alike. Each further
    copy of the observation would lengthen the compile.
    """
    stepper, params = lineup.stepper, world.episodes.params(conditions.params)
    keys = keys_for(world.seeds, clock.decisions, Stream.NOISE)

    def observe(state: GameState, params: Game, keys: Array, seat: int) -> Array:
        return stepper.spec.observe_one(params, state, seat, stepper.fields_for(params), keys)

    def by_seat(state: GameState, seats: list[int], count: int) -> dict[int, Array]:
        given = state, params, keys
        # To give a kernel part of a batch, XLA would copy each of its arrays.
        if wants_kernels() and not stepper.spec.pixels:
            return {seat: observe(*given, seat)[:count] for seat in seats}
        of_a_seat = functools.partial(observe, *sliced(given, slice(count)))
        return dict(zip(seats, map_alike(of_a_seat, seats, MANY_PILOTS), strict=True))

    seen = by_seat(world.episodes.state, lineup.own_seats, lineup.matches)
    if lineup.other_seats and (count := lineup.rival_matches.stop):
        shown = _shown_to_rivals(world, lineup, conditions, clock)
        seen |= by_seat(shown, lineup.other_seats, count)
    else:  # the fixed pilots fly those seats in every match
        seen |= dict.fromkeys(lineup.other_seats, seen[lineup.own_seats[0]])
    of_rivals = lineup.for_rivals(seen.__getitem__) if lineup.rivals else ()
    return world._replace(
        observation=lineup.for_agents(seen.__getitem__), rival_observation=of_rivals
    )


def _shown_to_rivals(
    world: WorldState, lineup: Lineup, conditions: Conditions, clock: Clock
) -> GameState:
    """Return the matches with their truces and feints. Those of self-play stay as they are."""
    state, params = world.episodes.state, world.episodes.params(conditions.params)
    if not lineup.rivals:
        return state
    has_rival = jnp.arange(lineup.matches) >= lineup.self_matches
    truce = has_rival & (state.tick >= world.episodes.truce_tick)
    uniforms = uniforms_for(world.seeds, clock.rounds, Stream.FEINT)
    feints = has_rival & (next(uniforms) < conditions.feint_share)
    feint = Vec(*(jnp.where(feints, 2 * next(uniforms) - 1, 0) for _ in "xy"))
    return each_match(params, type(params).shown_to_rival, state, truce, feint)
