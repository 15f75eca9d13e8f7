"""What rockets and craft share as they move: thrust, drag, fuel and the landing count."""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.throttle import mask_of_levels
from rktbtl_jax.games.duel.arena.air import dragged
from rktbtl_jax.games.duel.arena.scene import Scene
from rktbtl_jax.games.duel.feet import Footing
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import WEAPONS, Death, Rocket
from rktbtl_jax.physics.body import Body, Load, integrate


class Held(NamedTuple):
    """One seat's action."""

    mask: Array
    levels: Sequence[Array] = ()  # with a throttle: by button

    @staticmethod
    def of(action: Array, params: Physics) -> "Held":
        if not params.has_throttle:
            return Held(action)
        mask = mask_of_levels(action, params.button_bits, triggers=WEAPONS)
        return Held(mask, jnp.unstack(action, axis=-1))

    def powers(self, working: Array, thrusters: int) -> list[Array]:
        """Return each thruster's level on the throttle, or 0 if its bit is not in `working`."""
        return [jnp.where(working >> bit & 1, self.levels[bit], 0) for bit in range(thrusters)]


def lit_by(action: Array | int, rocket: Rocket) -> Array:
    return jnp.where(rocket.alive & (rocket.fuel > 0), action, 0)


def thrust_of(seat: int, scene: Scene | None, params: Physics) -> Array:
    if scene and params.arena and params.arena.jars:
        return params.thrust * jnp.where(scene.boost_left[seat] > 0, params.arena.jars.boost, 1)
    return params.thrust


def flown(body: Body, load: Load, scene: Scene | None, params: Physics) -> Body:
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
    params: Physics,
) -> Rocket:
    """Return the rocket with its fuel, legs and landing count after a tick's burn."""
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


def _is_still(body: Body, params: Physics) -> Array:
    return (
        (body.velocity.squared_length() <= params.stable_speed**2)
        & (abs(body.angle) <= params.stable_tilt)
        & (abs(body.spin) <= params.stable_spin)
    )
