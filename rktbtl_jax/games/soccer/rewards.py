"""The reward for goals, and the shaping that leads to them."""

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.soccer.params import Physics, side_of
from rktbtl_jax.games.soccer.state import State
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.util.promotion import usual_promotion

_FOR_THE_BALL = 0.5  # for moving it from the centre to a goal
_FOR_THE_SHIP = 0.5  # for coming nearer by that distance to its place behind the ball
_BEHIND = 2.5  # in distances at which the two touch


@usual_promotion()
def goals(before: State, after: State, seat: int, params: Physics) -> Array:
    """1 for each goal of the seat's team, and -1 for each against it."""
    own, other = (
        after.goals[t] - before.goals[t] for t in (params.teams[seat], 1 - params.teams[seat])
    )
    return (own - other).astype(jnp.float32)


def shaping(before: State, after: State, seat: int, params: Physics) -> Array:
    """Goals, the ball's progress toward one, and the ship's toward a place to shoot from."""
    goal = Vec(side_of(params.teams[seat]) * params.goal_x, jnp.zeros_like(params.goal_x))

    def potential(state: State) -> Array:
        ball = state.ball.position
        lead = ((ball + goal).length() - (ball - goal).length()) / 2
        behind = (ball - goal).unit() * (_BEHIND * (params.ship_radius + params.ball_radius))
        distance = (ball + behind - state.ships[seat].position).length()
        return (_FOR_THE_BALL * lead - _FOR_THE_SHIP * distance) / params.goal_x

    is_kick_off = sum(after.goals) != sum(before.goals)
    return jnp.where(
        is_kick_off, goals(before, after, seat, params), potential(after) - potential(before)
    )
