"""Every number of the game, with its unit and limits."""

import functools
import operator
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.core.game import Game
from rktbtl_jax.core.record import number, part, switch
from rktbtl_jax.physics.legs import Spring, integrable_spring
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.speed.fusion import spread
from rktbtl_jax.util.promotion import usual_promotion

RULES, ARENA_RULES, CRAFT_RULES, MISSILE_RULES = "duel-v1", "arena-v1", "craft-v1", "missiles-v1"
# For a craft, its modules decide these.
ROCKET_ONLY = (
    "width",
    "height",
    "com",
    "inertia_scale",
    "booster_offset",
    "leg_splay",
    "parallel_angle",
)


class RocketParams(Game):
    """The numbers of rockets and their pads, and what follows from them."""

    gravity: Array = number(9.0, "m/s^2", 0, 1000, "downward acceleration")
    mass: Array = number(1.4, "kg", 0.01, 1000, "of a rocket, whatever fuel it holds")
    width: Array = number(0.48, "m", 0.01, 10, "of the body")
    height: Array = number(1.4, "m", 0.05, 10, "of the body, and so of the hull's centreline")
    com: Array = number(0.3, "", 0, 1, "centre of mass, from engine end (0) to nose end (1)")
    inertia_scale: Array = number(2.95, "", 0.01, 1000, "multiplies the inertia of a solid box")
    thrust: Array = number(29.0, "N", 0, 10_000, "of each booster")
    booster_offset: Array = number(0.28, "m", 0, 10, "from the centreline")
    fuel: Array = number(100.0, "", 0, 1e6, "a full tank")
    burn_rate: Array = number(6.15, "1/s", 0, 10_000, "fuel used by each lit booster")
    idle_rate: Array = number(0.375, "1/s", 0, 10_000, "fuel used by being alive")

    leg_stiffness: Array = number(1000.0, "N/m", 0, 1e7, "spring of one foot")
    leg_damping: Array = number(50.0, "N s/m", 0, 1e5, "damper of one foot")
    friction: Array = number(0.39, "", 0, 100, "coefficient of a foot on a deck")
    leg_length: Array = number(0.7, "m", 0, 10, "from a lower corner of the body to its foot")
    leg_splay: Array = number(0.6, "rad", 0, 1.5, "of a leg from the body's axis")
    legs_out_distance: Array = number(5.0, "m", 0, 1000, "legs come out this near a pad")
    legs_in_distance: Array = number(6.25, "m", 0, 1000, "legs go in this far from both pads")

    hull_radius: Array = number(0.24, "m", 0.01, 5, "of the capsule around the centreline")
    restitution: Array = number(0.35, "", 0, 1, "of every hull contact")
    crush_speed: Array = number(3.0, "m/s", 0, 1e6, "closing speed that destroys an engine half")
    explode_speed: Array = number(5.0, "m/s", 0, 1e6, "vertical foot speed that destroys a rocket")
    parallel_angle: Array = number(0.02, "rad", 0, 0.2, "within this, hulls meet side by side")
    allowed_overlap: Array = number(0.15, "m", 0.01, 5, "a deeper hit stops at first touch")
    wreck_slide: Array = number(0.7, "", 0, 1, "speed that a wreck keeps in a tick on the floor")
    wreck_roll: Array = number(0.6, "", 0, 1, "spin that a wreck keeps in a tick on the floor")

    arena_half_width: Array = number(16.0, "m", 5, 1000, "from the centre to a wall")
    arena_height: Array = number(28.0, "m", 5, 1000, "from the floor to the ceiling")
    pad_x: Array = number(10.0, "m", 0, 1000, "from the centre to each pad and each start")
    pad_y: Array = number(7.0, "m", 0, 1000, "height of a pad's underside")
    pad_width: Array = number(5.2, "m", 0.1, 100, "of a pad")
    pad_thickness: Array = number(0.4, "m", 0.01, 10, "from a pad's underside to its deck")
    start_y: Array = number(22.0, "m", 0, 1000, "height of the starts")
    spawn_jitter: Array = number(1.0, "m", 0, 100, "a start moves by up to this in x and in y")

    stable_speed: Array = number(0.4, "m/s", 0, 100, "most speed that counts as standing still")
    stable_tilt: Array = number(0.2, "rad", 0, 3.2, "most tilt that counts as standing still")
    stable_spin: Array = number(0.4, "rad/s", 0, 100, "most spin that counts as standing still")
    landing_ticks: Array = number(60.0, "ticks", 1, 1e6, "of standing still that make a landing")
    time_limit: Array = number(60.0, "s", 0.001, 1e6, "then the match ends with no winner")
    dt: Array = number(1 / 60, "s", 0.001, 0.1, "length of a tick")

    @property
    def inertia(self) -> Array:
        """The moment of inertia about the centre of mass, in kg m^2."""
        box = (self.width**2 + self.height**2) / 12 + ((self.com - 0.5) * self.height) ** 2
        return self.inertia_scale * self.mass * box

    @property
    def thrust_to_weight(self) -> Array:
        """The thrust of both boosters over the weight. Under 1, a rocket cannot hover."""
        return 2 * self.thrust / (self.mass * self.gravity)

    @property
    def angular_authority(self) -> Array:
        """The angular acceleration that one booster gives, in rad/s^2."""
        return self.thrust * self.booster_offset / self.inertia

    @property
    def deck_y(self) -> Array:
        """The height of a pad's top."""
        return self.pad_y + self.pad_thickness

    @property
    def right_foot(self) -> Vec:
        """The right foot's place in the body's frame. The left foot is its mirror image."""
        return Vec(
            self.width / 2 + self.leg_length * jnp.sin(self.leg_splay),
            -self.com * self.height - self.leg_length * jnp.cos(self.leg_splay),
        )

    @property
    @usual_promotion()
    def leg_spring(self) -> Spring:
        """The stiffness and damping that act: those asked for, if a tick can integrate them."""
        wanted = Spring(self.leg_stiffness, self.leg_damping)
        return integrable_spring(wanted, self.right_foot, self.mass, self.inertia, self.dt)


class Physics(RocketParams, name="duel"):
    """The parameters of the duel, with its arena and its craft. `Params` adds the rules."""

    throttle: bool = switch("an action is a level from 0 to 1 for each button")

    # `Params` reads these from what users give. Their own modules build on this one.
    arena: Any = part(lambda arena: arena)
    craft: Any = part(lambda fleet: fleet)

    @property
    def rules(self) -> str:
        parts = [CRAFT_RULES] * bool(self.craft) + [ARENA_RULES] * bool(self.arena)
        parts += [MISSILE_RULES] * bool(self.missiles)
        return "+".join(parts) or RULES

    @property
    def has_throttle(self) -> bool:
        return self.throttle is True  # a variant may have a number of that name

    def spread_over(self, matches: Array) -> Self:
        """The same numbers, in the form that makes a tick of rockets one GPU kernel."""
        return self if self.craft else spread(self, matches)

    @property
    def air(self) -> Any:
        return self.arena.air if self.arena else None

    @property
    def missiles(self) -> Any:
        return self.arena.missiles if self.arena else None

    @property
    def are_defaults(self) -> Any:
        """Whether these are the plain duel's default parameters, as a bool of their shape."""
        if self.name != Physics.name or self.arena or self.craft or self.throttle:
            return jnp.zeros(self.shape, bool)
        same = (getattr(self, name) == np.float32(s.default) for name, s in self.specs.items())
        return functools.reduce(operator.and_, same)
