"""Rockets and pads as the physics sees them."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.game.params import Params
from rktbtl_jax.game.state import Death, Rocket
from rktbtl_jax.physics.body import Body, Capsule, lying_fixed, up_axis
from rktbtl_jax.physics.fusion import one_loop
from rktbtl_jax.physics.vector import Vec


class Flyer(NamedTuple):
    """A rocket during a tick. The stages move `body`; `rocket` keeps everything else."""

    rocket: Rocket
    body: Body

    @staticmethod
    def of(rocket: Rocket, params: Params) -> "Flyer":
        body = Body(
            position=Vec(rocket.x, rocket.y),
            velocity=Vec(rocket.vx, rocket.vy),
            angle=rocket.theta,
            up=one_loop(up_axis)(rocket.theta),
            spin=rocket.omega,
            inverse_mass=1 / params.mass,
            inverse_inertia=1 / params.inertia,
        )
        return Flyer(rocket, body)

    def to_rocket(self) -> Rocket:
        position, velocity = self.body.position, self.body.velocity
        return self.rocket.replace(
            x=position.x,
            y=position.y,
            vx=velocity.x,
            vy=velocity.y,
            theta=self.body.angle,
            omega=self.body.spin,
        )


def killed(rocket: Rocket, condition: Array, cause: Death) -> Rocket:
    """A rocket keeps its first cause of death."""
    return rocket.replace(death=jnp.where(rocket.alive & condition, cause.value, rocket.death))


def crushed(lowest: Array, closing_speed: Array, params: Params) -> Array:
    """The crush test: a fast enough hit below the middle of the hull."""
    middle = (0.5 - params.com) * params.height
    return (lowest < middle) & (closing_speed >= params.crush_speed)


def hull_shape(params: Params) -> Capsule:
    return Capsule(
        -params.com * params.height, (1 - params.com) * params.height, params.hull_radius
    )


def right_foot(params: Params) -> Vec:
    """In the body's frame. The left foot is its mirror image."""
    return Vec(
        params.width / 2 + params.leg_length * jnp.sin(params.leg_splay),
        -params.com * params.height - params.leg_length * jnp.cos(params.leg_splay),
    )


def standing_y(params: Params) -> Array:
    """The height of an upright rocket's centre of mass, with its feet at deck level."""
    return params.deck_y - right_foot(params).y


def pad_shape(params: Params) -> Capsule:
    radius = params.pad_thickness / 2
    end = jnp.maximum(params.pad_width / 2 - radius, 0)
    return Capsule(-end, end, radius)


def pad_centre(x: Array, params: Params) -> Vec:
    return Vec(x, (params.pad_y + params.deck_y) / 2)


def nearer_pad(body: Body, params: Params) -> Body:
    return lying_fixed(pad_centre(jnp.copysign(params.pad_x, body.position.x), params))
