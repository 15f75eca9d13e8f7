"""Playing with the present network, and working out what each decision was worth."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

import rktbtl_jax as rk
from rktbtl_jax.game.batch import sliced
from rktbtl_jax.game.observation import read_fields
from rktbtl_jax.game.state import SEATS
from rktbtl_jax.physics.fusion import as_rows, one_loop
from rktbtl_jax.pilots.network import Weights, evaluate
from rktbtl_jax.pilots.odds import Odds
from rktbtl_jax.shaping import shaping
from training.bouts import Bouts, aid_left, feints, skipped_landings, start_bouts
from training.lineup import Lineup
from training.recipe import Recipe


class Draws(NamedTuple):
    """The chance in one horizon."""

    start_keys: Array  # [matches]: one start serves for the horizon, as random bits are dear
    pilot_keys: Array  # [horizon, matches]: for the fixed pilots
    luck: Array  # [horizon, agents and then rivals' seats], from 0 to 1: picks the action
    skip_luck: Array  # [matches], from 0 to 1
    feint_luck: Array  # [3, matches], from 0 to 1


class Experience(NamedTuple):
    """[horizon, agents]"""

    observation: Array
    action: Array
    log_chance: Array
    value: Array
    reward: Array
    won: Array
    outlived: Array  # by the opponent
    alive: Array
    active: Array  # in an episode, which under some rewards outlasts the rocket
    done: Array


def collect(
    draws: Draws,
    weights: Weights,
    rival_weights: Weights,
    bouts: Bouts,
    lineup: Lineup,
    recipe: Recipe,
    progress: Array,
) -> tuple[Bouts, Experience, Array]:
    """Play one horizon. Gives the matches after it, the experience, and each agent's last value."""
    env, paid, lasts = lineup.env, lineup.env.reward.paid, lineup.env.reward.lasts
    network = functools.partial(evaluate, recipe.network)
    starts = start_bouts(draws.start_keys, recipe, progress)
    # The last horizon ended on their values, so these matches lose nothing by going no further.
    bouts = bouts.restarted(starts, ~skipped_landings(bouts, draws.skip_luck, recipe, progress))
    shaping_weight = recipe.shaping * aid_left(recipe, progress)
    feint = feints(draws.feint_luck, recipe)

    def by_agent(of_seat: Callable[[int], Any]) -> Any:
        return jax.tree.map(
            lambda first, second: jnp.concatenate([first, second[: lineup.self_matches]]),
            *map(of_seat, SEATS),
        )

    def observe(bouts: Bouts) -> Array:
        state, params = bouts.state, bouts.params(recipe.physics)
        return as_rows(by_agent(lambda seat: read_fields(state, seat, params, env.fields)))

    def ask_rivals(bouts: Bouts, luck: Array) -> Array:
        if not lineup.rivals:
            return jnp.zeros(0, jnp.int32)
        seen = bouts.seen_by_a_rival(feint)
        state, params = sliced((seen, bouts.params(recipe.physics)), lineup.past)
        rows = as_rows(read_fields(state, 1, params, env.fields))
        logits, _ = jax.vmap(network)(rival_weights, rows.reshape(lineup.rivals, -1, rows.shape[1]))
        return Odds.of(logits.reshape(len(rows), -1)).pick(luck)

    def decide(bouts: Bouts, drawn: tuple[Array, Array]) -> tuple[Bouts, Experience]:
        pilot_keys, luck = drawn
        before, params, observation = bouts.state, bouts.params(recipe.physics), observe(bouts)
        logits, value = network(weights, observation)
        odds = Odds.of(logits)
        action = odds.pick(luck[: lineup.agents])
        second = jnp.concatenate([action[env.matches :], ask_rivals(bouts, luck[lineup.agents :])])
        second = jnp.pad(second, (0, env.matches - env.own_matches))
        after = env.play(before, (action[: env.matches], second), params, pilot_keys)

        # A match is played on only for as long as someone learns from it.
        goes_on = lasts(after, 0) | lasts(after, 1) & (
            jnp.arange(env.matches) < lineup.self_matches
        )
        active = by_agent(lambda seat: lasts(before, seat))
        extra = _extra_rewards(before, after, params, shaping_weight, recipe.loss_penalty)
        return bouts._replace(state=after).restarted(starts, goes_on), Experience(
            observation=observation,
            action=action,
            log_chance=odds.log_chance(action),
            value=value,
            reward=by_agent(lambda seat: paid(before, after, seat, params) + extra[seat]),
            won=by_agent(after.won_by),
            outlived=by_agent(functools.partial(_is_outlived, after)),
            alive=by_agent(lambda seat: before.rockets[seat].alive),
            active=active,
            done=active & ~by_agent(lambda seat: lasts(after, seat)),
        )

    bouts, experience = lax.scan(decide, bouts, (draws.pilot_keys, draws.luck))
    return bouts, experience, network(weights, observe(bouts))[1]


def results_by_rival(
    seen: Experience, skipped: Array, lineup: Lineup, is_exploiter: Array
) -> Array:
    """float32[2, rivals]: the matches played, and those in which the rival foiled the learner.

    A skipped landing counts as played. Left out, it would make every rival look strong.
    """
    ends = jnp.stack([seen.done, seen.done & seen.outlived, seen.done & ~seen.won])
    counts = ends[..., lineup.past].sum(1, jnp.float32).at[0].add(skipped[lineup.past])
    played, outlived, not_won = counts.reshape(3, lineup.rivals, -1).sum(-1)
    # An exploiter has found a flaw even if both die of it.
    return jnp.stack([played, jnp.where(is_exploiter, not_won, outlived)])


def _is_outlived(state: rk.State, seat: int) -> Array:
    return ~state.rockets[seat].alive & state.rockets[1 - seat].alive


@one_loop
def _extra_rewards(
    before: rk.State, after: rk.State, params: rk.Params, weight: Array, loss_penalty: float
) -> list[Array]:
    def dies_first(seat: int) -> Array:
        return before.rockets[seat].alive & _is_outlived(after, seat)

    return [
        weight * shaping(before, after, seat, params) - loss_penalty * dies_first(seat)
        for seat in SEATS
    ]


def estimate_advantages(
    reward: Array, value: Array, done: Array, last_value: Array, discount: float, gae_lambda: float
) -> Array:
    """Generalised advantage estimation along axis 0. Nothing carries across a `done`."""

    def back(
        later: tuple[Array, Array], now: tuple[Array, Array, Array]
    ) -> tuple[tuple[Array, Array], Array]:
        (next_value, next_advantage), (reward, value, done) = later, now
        future = jnp.where(done, 0, discount * (next_value + gae_lambda * next_advantage))
        advantage = reward + future - value
        return (value, advantage), advantage

    end = (last_value, jnp.zeros_like(last_value))
    return lax.scan(back, end, (reward, value, done), reverse=True)[1]
