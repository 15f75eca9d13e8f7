"""What the floor, walls and ceiling do to an engine, a nose and a wreck."""

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import Death
from rktbtl_jax.physics.body import Body
from rktbtl_jax.physics.vector import Vec, clamp
from rktbtl_jax.speed.fusion import ZERO
from rktbtl_jax.util.trees import select


def death_outside(body: Body, params: Physics) -> Array:
    """Return the `Death` of a rocket whose engine end has left the arena, or NONE."""
    engine = body.position - body.up * (params.com * params.height)
    death = jnp.where(abs(engine.x) > params.arena_half_width, Death.WALL.value, Death.NONE.value)
    death = jnp.where(engine.y > params.arena_height, Death.CEILING.value, death)
    return jnp.where(engine.y < 0, Death.GROUND.value, death).astype(jnp.int32)


def keep_nose_inside(body: Body, alive: Array, params: Physics) -> Body:
    """A living nose stops at a wall or the ceiling, and bounces off the floor."""
    arm = body.up * ((1 - params.com) * params.height)
    nose = body.position + arm
    past = Vec(
        nose.x - clamp(nose.x, params.arena_half_width),
        nose.y - jnp.clip(nose.y, 0, params.arena_height),
    )
    past = select(alive, past, Vec.of(0, 0))
    velocity = Vec(
        jnp.where(past.x * body.velocity.x > 0, 0, body.velocity.x),
        jnp.where(past.y > 0, jnp.minimum(body.velocity.y, 0), body.velocity.y),
    )
    sinking = jnp.where(past.y < 0, jnp.maximum(-body.velocity_at(arm).y, 0), 0)
    response = body.inverse_mass + arm.x**2 * body.inverse_inertia
    impulse = (1 + params.restitution) * (sinking / response)
    body = body._replace(position=body.position - past, velocity=velocity)
    return body.pushed(Vec(ZERO, impulse), arm.x * impulse)


def keep_wreck_inside(body: Body, is_wreck: Array, params: Physics) -> Body:
    """A wreck skids to a halt on the floor, and goes no further than a wall."""
    position, velocity = body.position, body.velocity
    grounded = is_wreck & (position.y <= params.hull_radius)
    wall = params.arena_half_width - params.hull_radius
    return body._replace(
        position=Vec(
            jnp.where(is_wreck, clamp(position.x, wall), position.x),
            jnp.where(grounded, params.hull_radius, position.y),
        ),
        velocity=Vec(
            jnp.where(grounded, velocity.x * params.wreck_slide, velocity.x),
            jnp.where(grounded, 0, velocity.y),
        ),
        spin=jnp.where(grounded, body.spin * params.wreck_roll, body.spin),
    )


def pushes_on_a_wall(x: Array, vx: Array, params: Physics) -> Array:
    """Return whether a wreck here has a speed into the wall, which it keeps without moving."""
    return (abs(x) >= params.arena_half_width - params.hull_radius) & (x * vx > 0)
