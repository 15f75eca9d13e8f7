"""A match as a scripted pilot sees it: mirrored for team 1, so that it always attacks at +x."""

from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.soccer.params import Physics, side_of
from rktbtl_jax.games.soccer.state import Moving, State
from rktbtl_jax.physics.vector import Vec, clamp, direction


class Cockpit(NamedTuple):
    ship: Moving
    ahead: Vec
    ball: Moving
    mates: list[Moving]
    params: Physics

    @classmethod
    def of(cls, state: State, seat: int, params: Physics) -> Self:
        team = params.teams[seat]
        side, ahead = side_of(team), direction(state.ships[seat].heading)

        def seen(each: Moving) -> Moving:
            return Moving(side * each.x, each.y, side * each.vx, each.vy)

        mates = [seen(state.ships[other]) for other in params.seats_of(team) if other != seat]
        return cls(
            seen(state.ships[seat]), Vec(side * ahead.x, ahead.y), seen(state.ball), mates, params
        )

    @property
    def goal(self) -> Vec:
        return Vec.of(self.params.goal_x, 0)

    @property
    def own_goal(self) -> Vec:
        return Vec.of(-self.params.goal_x, 0)

    @property
    def contact(self) -> Array:
        """The distance between the centres of a ship and the ball that touch."""
        return self.params.ship_radius + self.params.ball_radius

    def ball_after(self, seconds: Array) -> Moving:
        """Predict the ball after this long, with friction and with one bounce along each axis."""
        params = self.params
        slowed = 1 / (1 + params.friction * seconds / 2)
        end = self.ball.position + self.ball.velocity * (seconds * slowed)
        inside = self.on_the_pitch(end, params.ball_radius)
        at = self.on_the_pitch(inside * 2 - end, params.ball_radius)
        velocity = self.ball.velocity * slowed**2
        vx, vy = (
            jnp.where(inside.x == end.x, velocity.x, -velocity.x),
            jnp.where(inside.y == end.y, velocity.y, -velocity.y),
        )
        return Moving(at.x, at.y, vx, vy)

    def on_the_pitch(self, at: Vec, radius: Array) -> Vec:
        return Vec(
            clamp(at.x, self.params.width / 2 - radius),
            clamp(at.y, self.params.height / 2 - radius),
        )

    def best_push(self, ball: Moving, kick: Array) -> Vec:
        """Return the direction in which a gain of this speed turns the ball most nearly at the
        goal.
        """
        onward = (self.goal - ball.position).unit()
        sideways = clamp(-onward.cross(ball.velocity) / kick, 0.7)
        return Vec(jnp.sqrt(1 - sideways**2), sideways).rotated(onward)
