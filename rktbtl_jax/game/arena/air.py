"""Drag, and the wind that acts through it."""

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.game.arena.chance import Purpose, between, luck_for, ticks_in
from rktbtl_jax.game.arena.features import Air
from rktbtl_jax.game.arena.scene import Scene, Wind
from rktbtl_jax.game.params import Params
from rktbtl_jax.physics.body import Body
from rktbtl_jax.physics.vector import Vec, clamp


def wind_at(x: Array, wind: Wind, air: Air) -> Vec:
    return Vec(wind.outward * clamp(x / air.calm, 1), wind.upward)


def dragged(body: Body, wind: Wind, air: Air, dt: Array) -> Body:
    """After a tick of drag alone, which has a closed form."""
    flow = wind_at(body.position.x, wind, air)
    return body._replace(
        velocity=flow + (body.velocity - flow) * jnp.exp(-air.drag * dt),
        spin=body.spin * jnp.exp(-air.spin_drag * dt),
    )


def new_wind(scene: Scene, tick: Array, air: Air, params: Params) -> Wind:
    luck = luck_for(Purpose.WIND, scene, tick)
    outward, upward = (between(luck, -most, most) for most in (air.wind, air.updraught))
    return Wind(outward, upward, tick + ticks_in(air.interval, params))
