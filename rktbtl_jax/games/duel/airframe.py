"""The measures of whatever a seat flies, so that one pilot or reward serves a rocket or a craft."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.games.duel.arena.space import clearance
from rktbtl_jax.games.duel.craft.design import Module, flags
from rktbtl_jax.games.duel.craft.intents import Intent, responses
from rktbtl_jax.games.duel.craft.legs import Outline, outline, stance
from rktbtl_jax.games.duel.craft.state import Craft
from rktbtl_jax.games.duel.craft.structure import arms
from rktbtl_jax.games.duel.craft.thrusters import Effect, each_thruster
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.state import State
from rktbtl_jax.physics.cluster import for_each
from rktbtl_jax.physics.vector import Vec

_KINDS = Module.ARMOUR, Module.CORE, Module.LEG


class Layout(NamedTuple):
    """The modules of a vehicle, with an entry for each.

    A rocket counts as an armoured nose, and a tail that is all the rest.
    """

    arms: Vec  # from the centre of mass, in its own frame
    attached: Array
    kinds: dict[str, Array]  # which of those are armour, the core, a thruster or a leg


class Airframe:
    """What pilots and fields need to know of a rocket or a craft, each worked out on demand."""

    def __init__(self, craft: Craft | None, params: Physics) -> None:
        self._craft, self._params = craft, params

    @classmethod
    def of(cls, state: State, seat: int, params: Physics) -> "Airframe":
        return cls(state.craft[seat] if state.craft else None, params)

    @property
    def capacity(self) -> Array:
        return self._craft.capacity if self._craft else self._params.fuel

    @property
    def reach(self) -> Array:
        """The radius that it sweeps as it turns."""
        return self._craft.reach if self._craft else clearance(self._params)

    @property
    def size(self) -> Array:
        """A rocket's height, or what stands for it."""
        return 1.15 * self._craft.reach if self._craft else self._params.height

    @property
    def boost(self) -> Array:
        """The acceleration straight ahead."""
        if self._craft:
            return self.responses[Intent.FORWARD].push.y
        return 2 * self._params.thrust / self._params.mass

    @property
    def authority(self) -> tuple[Array, Array]:
        """The angular accelerations of a turn anticlockwise, and clockwise."""
        if self._craft:
            return self.responses[Intent.TURN_LEFT].turn, -self.responses[Intent.TURN_RIGHT].turn
        return (self._params.angular_authority,) * 2

    @property
    def standing_y(self) -> Array:
        """The height of its centre of mass, upright and with its feet at deck level."""
        return self._params.deck_y + self.stance.below

    @functools.cached_property
    def stance(self) -> Outline:
        if self._craft:
            return stance(self._craft, self._params)
        foot = self._params.right_foot
        return Outline(foot.x, foot.x, -foot.y, foot.y)

    @property
    def half_stance(self) -> Array:
        """The distance from the centre of mass out to the farther foot."""
        return jnp.maximum(*self.stance[:2]) if self._craft else self.stance.right

    @property
    def mass(self) -> Array:
        return self._craft.bulk.mass if self._craft else self._params.mass

    @property
    def inertia(self) -> Array:
        return self._craft.bulk.inertia if self._craft else self._params.inertia

    @property
    def modules(self) -> Array:
        """How many are attached. A rocket has none."""
        return lax.population_count(self._craft.attached if self._craft else 0).astype(jnp.float32)

    @functools.cached_property
    def outline(self) -> Outline:
        if self._craft:
            return outline(self._craft, self._params)
        radius, height, com = self._params.hull_radius, self._params.height, self._params.com
        return Outline(radius, radius, com * height + radius, (1 - com) * height + radius)

    @functools.cached_property
    def layout(self) -> Layout:
        if craft := self._craft:
            kinds = {kind.name.lower(): craft.has_of(kind) for kind in _KINDS}
            thrusters = flags(craft.attached & craft.parts.thrusters)
            return Layout(arms(craft, self._params), craft.has, kinds | {"thruster": thrusters})
        nose = jnp.array([True, False])
        ahead = for_each(self._params.height) * (
            nose.astype(jnp.float32) - for_each(self._params.com)
        )
        tail = dict.fromkeys(("core", "leg", "thruster"), ~nose)
        return Layout(Vec(0 * ahead, ahead), nose | ~nose, {"armour": nose, **tail})

    def thruster(self, slot: int) -> Effect:
        """Return a unit vector and a lever in metres. A rocket's boosters are 0 and 1."""
        if self._craft:
            return jax.tree.map(lambda leaf: leaf[..., slot], self._thrusters)
        side = {0: -1, 1: 1}.get(slot, 0)
        return Effect(Vec.of(0, abs(side)), side * self._params.booster_offset)

    @functools.cached_property
    def _thrusters(self) -> Effect:
        assert self._craft
        return each_thruster(self._craft, self._params)

    @functools.cached_property
    def responses(self) -> dict[Intent, Effect]:
        if self._craft:
            return responses(self._craft, self._params)
        zero, turn = jnp.float32(0), self._params.angular_authority
        return dict.fromkeys(Intent, Effect(Vec(zero, zero), zero)) | {
            Intent.FORWARD: Effect(Vec(zero, self.boost), zero),
            Intent.TURN_LEFT: Effect(Vec(zero, self.boost / 2), turn),
            Intent.TURN_RIGHT: Effect(Vec(zero, self.boost / 2), -turn),
        }
