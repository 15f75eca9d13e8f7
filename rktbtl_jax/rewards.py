"""`rk.rewards`: functions `(before, after, seat, params) -> number`, for one decision."""

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import GameState
from rktbtl_jax.util.promotion import usual_promotion


def win(before: GameState, after: GameState, seat: int, params: Game) -> Array:
    """Return the game's true reward: 1 as the match is won, and 0 for everything else."""
    return (before.playing & after.won_by(seat)).astype(jnp.float32)


def zero_sum(before: GameState, after: GameState, seat: int, params: Game) -> Array:
    """1 for a win. The other teams share -1 between them."""
    teams = [team for team in range(params.team_count) if team != params.teams[seat]]
    others = (win(before, after, params.seats_of(team)[0], params) for team in teams)
    return win(before, after, seat, params) - sum(others) / max(len(teams), 1)


@usual_promotion()
def shaped(before: GameState, after: GameState, seat: int, params: Game) -> Array:
    """1 for a win, and credit for progress toward one."""
    return win(before, after, seat, params) + params.shaping(before, after, seat)
