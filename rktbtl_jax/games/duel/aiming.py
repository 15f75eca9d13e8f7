"""Which way to point a rocket, so that its missile meets a moving target."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.game import params_or_defaults
from rktbtl_jax.games.duel.craft import hull as craft_hull
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import Rocket, check_seat
from rktbtl_jax.games.duel.rockets import hull as rocket_hull
from rktbtl_jax.games.duel.state import State, check_parts
from rktbtl_jax.physics.ballistics import lead, meeting_times
from rktbtl_jax.physics.vector import Vec, angle_of
from rktbtl_jax.util.errors import InputError, InputTypeError
from rktbtl_jax.util.promotion import usual_promotion


class Shot(NamedTuple):
    """One way to hit a target. The two numbers are 0 if it does not exist."""

    exists: Array  # bool
    angle: Array  # the `theta` at which to fire
    seconds: Array  # of flight


@usual_promotion()
def aim(
    state: State, seat: int, params: Physics, target: Rocket | None = None
) -> tuple[Shot, Shot]:
    """Return the low and the high shot at a target that keeps its velocity: by default, the
    opponent.

    Both allow for the wind, the shooter's own speed, and a missile's range and lifetime. Neither
    looks for what may be in the way.
    """
    check_parts(state, params := params_or_defaults(Physics, params, jnp.shape(state.tick)))
    if not (missiles := params.missiles):
        raise InputError(
            'there is nothing to aim: give params arena={"missiles": True}, or "armed"'
        )
    rocket = state.rockets[check_seat(seat)]
    target = state.rockets[1 - seat] if target is None else target
    if not isinstance(target, Rocket):
        raise InputTypeError(f"a target is an rk.Rocket, not a {type(target).__name__}")

    position, barrel = Vec(rocket.x, rocket.y), nose_of(state, seat, params)
    carried = missiles.carried(position, Vec(rocket.vx, rocket.vy), state.arena, params)
    offset, drift = Vec(target.x, target.y) - position, Vec(target.vx, target.vy) - carried

    def shot(seconds: Array) -> Shot:
        up = lead(offset, drift, params.gravity, seconds).unit()
        sideways = abs(carried.x + up.x * missiles.speed) * seconds
        exists = (seconds > 0) & (sideways <= missiles.range)
        angle = angle_of(Vec(up.y, -up.x))
        return Shot(exists, jnp.where(exists, angle, 0), jnp.where(exists, seconds, 0))

    low, high = meeting_times(
        offset, drift, params.gravity, missiles.speed, barrel, missiles.lifetime
    )
    return shot(low), shot(high)


def nose_of(state: State, seat: int, params: Physics) -> Array:
    """Return the distance from this seat's centre of mass up to where its missiles leave."""
    if state.craft:
        return craft_hull.HULL.nose(state.craft[seat], params)
    return rocket_hull.HULL.nose(None, params)
