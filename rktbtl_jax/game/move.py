"""Stage 1 of a tick: each rocket moves."""

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.game.arena.air import dragged
from rktbtl_jax.game.arena.scene import Scene
from rktbtl_jax.game.bodies import Flyer
from rktbtl_jax.game.bounds import death_outside, keep_nose_inside, keep_wreck_inside
from rktbtl_jax.game.feet import Footing, footing
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.state import Death, Rocket, target_side
from rktbtl_jax.physics.body import Body, Load, integrate
from rktbtl_jax.physics.fusion import one_loop


@one_loop
def move(flyer: Flyer, action: Array, seat: int, scene: Scene | None, params: Params) -> Flyer:
    rocket, body = flyer
    lit, thrust = lit_by(action, rocket), thrust_of(seat, scene, params)
    left, right = (lit & 1).astype(jnp.float32), (lit >> 1 & 1).astype(jnp.float32)
    boost = Load(
        force=body.up * ((left + right) * thrust),
        torque=(right - left) * (thrust * params.booster_offset),
    )
    feet = footing(flyer, target_side(seat), params)
    body = flown(body, boost.plus(feet.load), scene, params)

    death = jnp.where(feet.exploded, Death.FEET.value, death_outside(body, params))
    death = jnp.where(rocket.alive, death, rocket.death)
    body = keep_nose_inside(body, death == Death.NONE.value, params)
    body = keep_wreck_inside(body, ~rocket.alive, params)
    return Flyer(tallied(rocket, body, action, left + right, feet, death, params), body)


def lit_by(action: Array, rocket: Rocket) -> Array:
    return jnp.where(rocket.alive & (rocket.fuel > 0), action, 0)


def thrust_of(seat: int, scene: Scene | None, params: Params) -> Array:
    if scene and params.arena and params.arena.jars:
        return params.thrust * jnp.where(scene.boost_left[seat] > 0, params.arena.jars.boost, 1)
    return params.thrust


def flown(body: Body, load: Load, scene: Scene | None, params: Params) -> Body:
    if scene and scene.wind and params.air:
        body = dragged(body, scene.wind, params.air, params.dt)
    return integrate(body, load, params.gravity, params.dt)


def tallied(
    rocket: Rocket,
    body: Body,
    action: Array,
    burning: Array,
    feet: Footing,
    death: Array,
    params: Params,
) -> Rocket:
    """With its fuel, legs and landing count after a tick on this many boosters."""
    burnt = (burning * params.burn_rate + params.idle_rate) * params.dt
    count = jnp.where(feet.on_target & _is_still(body, params), rocket.stable_ticks + 1, 0)
    return rocket.replace(
        fuel=jnp.where(rocket.alive, jnp.maximum(rocket.fuel - burnt, 0), rocket.fuel),
        legs_out=feet.legs_out,
        stable_ticks=jnp.where(death == Death.NONE.value, count, rocket.stable_ticks),
        death=death,
        action=action,
        feet_under=feet.feet_under,
    )


def _is_still(body: Body, params: Params) -> Array:
    return (
        (body.velocity.squared_length() <= params.stable_speed**2)
        & (abs(body.angle) <= params.stable_tilt)
        & (abs(body.spin) <= params.stable_spin)
    )
