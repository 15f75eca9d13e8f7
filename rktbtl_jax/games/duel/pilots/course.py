"""Every manoeuvre gives a course. A pilot picks one, and follows it round any obstacle."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.arena.air import wind_at
from rktbtl_jax.games.duel.arena.scene import Scene
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.pilots.avoiding import is_in_the_way, weave_toward
from rktbtl_jax.games.duel.pilots.flying import Handling, fly_at
from rktbtl_jax.games.duel.rocket import Rocket
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.util.trees import select

_STEER = -1  # in place of an action


class Cockpit(NamedTuple):
    """All that a manoeuvre goes by."""

    rocket: Rocket
    opponent: Rocket
    handling: Handling
    params: Physics
    scene: Scene | None


class Course(NamedTuple):
    wanted: Vec  # the velocity, in the open
    goal: Vec
    weaves: Array | bool  # toward the goal, among obstacles, in place of `wanted`
    action: Array | int = _STEER  # one that takes over from all steering

    @staticmethod
    def toward(goal: Vec, wanted: Vec, cockpit: Cockpit) -> "Course":
        """Return the course toward a goal. It weaves only while an obstacle is in the way."""
        rocket, _, handling, _, scene = cockpit
        if not (scene and scene.obstacles):
            return Course(wanted, goal, False)
        return Course(wanted, goal, is_in_the_way(goal, wanted, rocket, scene, handling))

    def unless(self, condition: Array, action: Array | int) -> "Course":
        return self._replace(action=jnp.where(condition, action, self.action))


def follow(course: Course, cockpit: Cockpit) -> Array:
    (rocket, _, handling, params, scene), wanted = cockpit, course.wanted
    if scene and scene.obstacles:
        detour = weave_toward(course.goal, rocket, scene, handling, params)
        wanted = select(jnp.asarray(course.weaves), detour, wanted)
    if scene and scene.wind and params.air:
        drift = rocket.vx - wind_at(rocket.x, scene.wind, params.air).x
        wanted = Vec(wanted.x + drift * params.air.drag * handling.lag, wanted.y)
    steered = fly_at(wanted, rocket, handling, params)
    return jnp.where(course.action == _STEER, steered, course.action)
