"""Drag, and the wind that acts through it."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.chance import between
from rktbtl_jax.core.fields import Field
from rktbtl_jax.core.record import number
from rktbtl_jax.games.duel.arena.chance import Purpose, ticks_in, uniforms_for
from rktbtl_jax.games.duel.arena.feature import Feature, Turn
from rktbtl_jax.games.duel.arena.observation import ArenaObservation
from rktbtl_jax.games.duel.arena.scene import Scene
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.body import Body
from rktbtl_jax.physics.vector import Vec, clamp
from rktbtl_jax.speed.fusion import one_loop
from rktbtl_jax.util.trees import select


class Wind(NamedTuple):
    outward: Array  # m/s, away from the centre on both halves
    upward: Array
    due: Array  # int32: the tick of the next change


class Air(Feature, field_kind="air parameter"):
    drag: Array = number(0.15, "1/s", 0, 1000, "k, where speed through the air decays as exp(-kt)")
    spin_drag: Array = number(0.3, "1/s", 0, 1000, "the same for spin")
    wind: Array = number(5.0, "m/s", 0, 1000, "the strongest, outward or inward")
    updraught: Array = number(1.5, "m/s", 0, 1000, "the strongest, up or down")
    interval: Array = number(6.0, "s", 0.001, 1e6, "between two changes of the wind")
    calm: Array = number(2.0, "m", 0.01, 1000, "the side wind fades to 0 over this, at the centre")

    def start(self, scene: Scene, params: Physics) -> Scene:
        return scene._replace(wind=self._new_wind(scene, jnp.int32(0), params))

    def act(self, turn: Turn, params: Physics) -> Turn:
        old, new = turn.scene.wind, self._new_wind(turn.scene, turn.tick, params)
        wind = one_loop(select)(turn.playing & (turn.tick >= old.due), new, old)
        return turn._replace(scene=turn.scene._replace(wind=wind))

    def _new_wind(self, scene: Scene, tick: Array, params: Physics) -> Wind:
        uniforms = uniforms_for(Purpose.WIND, scene, tick)
        outward, upward = (between(uniforms, -most, most) for most in (self.wind, self.updraught))
        return Wind(outward, upward, tick + ticks_in(self.interval, params))


def wind_at(x: Array, wind: Wind, air: Air) -> Vec:
    return Vec(wind.outward * clamp(x / air.calm, 1), wind.upward)


def dragged(body: Body, wind: Wind, air: Air, dt: Array) -> Body:
    """Return the body after a tick of drag alone, which has a closed form."""
    flow = wind_at(body.position.x, wind, air)
    return body._replace(
        velocity=flow + (body.velocity - flow) * jnp.exp(-air.drag * dt),
        spin=body.spin * jnp.exp(-air.spin_drag * dt),
    )


def _wind_here(surroundings: ArenaObservation) -> Vec:
    wind = surroundings.scene.wind
    return wind_at(surroundings.position.x, wind, surroundings.params.air) if wind else Vec.of(0, 0)


WIND_FIELDS = {
    "wind_x": Field(
        5, "m/s", "the wind here, to the right", lambda v: v.surroundings.of(_wind_here).x
    ),
    "wind_y": Field(5, "m/s", "upward", lambda v: v.surroundings.of(_wind_here).y),
}
