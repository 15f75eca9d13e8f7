"""What a league adds to a game's reward: shaping, a penalty for losing, and team spirit."""

import functools
import operator

from jax import Array

from rktbtl_jax.core.engine import each_match
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import GameState, Outcome
from rktbtl_jax.league.conditions import Conditions
from rktbtl_jax.speed.fusion import one_loop


def training_rewards(
    params: Game,
    before: GameState,
    after: GameState,
    paid: Array,
    conditions: Conditions,
    progress: Array,
) -> list[Array]:
    """Return each seat's reward for a decision, given the [n, seats] that the game has `paid`."""
    aids = conditions.shaping_at(progress), conditions.loss_penalty
    extra = one_loop(extra_rewards)(params, before, after, *aids)
    own = [paid[:, seat] + extra[seat] for seat in params.seats]
    return shared_within_teams(params, own, conditions.team_spirit)


def extra_rewards(
    params: Game, before: GameState, after: GameState, shaping: Array, loss_penalty: float
) -> list[Array]:
    """Return each seat's shaping, less the penalty if its team has just been outlived."""
    credit = each_match(
        params, lambda own, *both: [own.shaping(*both, s) for s in own.seats], before, after
    )
    was_alive, is_outlived = teams_alive(params, before), teams_outlived(params, after)
    return [
        shaping * credit[seat] - loss_penalty * (was_alive[team] & is_outlived[team])
        for seat, team in enumerate(params.teams)
    ]


def shared_within_teams(params: Game, rewards: list[Array], team_spirit: float) -> list[Array]:
    """Return each seat's reward, moved toward the mean of its team."""
    shared = list(rewards)
    for seats in map(params.seats_of, range(params.team_count)):
        mean = sum(rewards[seat] for seat in seats) / len(seats)
        for seat in seats if len(seats) > 1 else ():
            shared[seat] += team_spirit * (mean - rewards[seat])
    return shared


def teams_alive(params: Game, state: GameState) -> list[Array]:
    """Return, for each team, whether any of its seats is alive."""
    teams = range(params.team_count)
    return each_match(
        params, lambda own, s: [own.any_alive(s, own.seats_of(t)) for t in teams], state
    )


def teams_outlived(params: Game, state: GameState) -> list[Array]:
    """Return, for each team, whether another has won, or is alive while this one is not."""
    alive = teams_alive(params, state)
    anyone = functools.reduce(operator.or_, alive)
    is_won = ~state.playing & (state.outcome != Outcome.NO_WINNER.value)
    return [(~own & anyone) | (is_won & ~state.won_by_team(team)) for team, own in enumerate(alive)]
