"""The state of a craft, beside that of its `Rocket`."""

from typing import NamedTuple

from jax import Array

from rktbtl_jax.games.duel.craft.design import Module, Modules, flags
from rktbtl_jax.physics.cluster import Bulk
from rktbtl_jax.physics.vector import Vec


class Debris(NamedTuple):
    """The modules that a craft has lost, by slot. One that no longer flies stays as it last was."""

    position: Vec
    velocity: Vec
    angle: Array
    spin: Array
    burn_left: Array  # seconds, or -1 if it does not fly

    @property
    def flies(self) -> Array:
        return self.burn_left >= 0


class Parts(NamedTuple):
    """Masks of the slots that were built as each."""

    core: Array
    armour: Array
    tanks: Array
    legs: Array
    thrusters: Array


class Craft(NamedTuple):
    """One seat's craft, `state.craft[seat]`. The rocket's x and y are its centre of mass."""

    modules: Modules  # as it really is, so in seat 1 the mirror image of its design
    parts: Parts
    attached: Array  # int32: a bit for each slot. A burnt-out core stays, as the wreck.
    debris: Debris
    bulk: Bulk
    capacity: Array  # for fuel
    reach: Array  # metres from the centre of mass to its farthest edge

    @property
    def has(self) -> Array:
        """Whether each slot's module is still attached, as bool[16]."""
        return flags(self.attached)

    def has_of(self, kind: Module) -> Array:
        return self.has & self.modules.are(kind)

    def mirrored(self) -> "Craft":
        """Return the mirror image.

        It has the same slots, so the same action flies the mirrored path.
        """

        def across(vector: Vec) -> Vec:
            return Vec(-vector.x, vector.y)

        position, velocity, angle, spin, burn_left = self.debris
        return self._replace(
            modules=self.modules.mirrored(),
            bulk=self.bulk._replace(centre=across(self.bulk.centre)),
            debris=Debris(across(position), across(velocity), -angle, -spin, burn_left),
        )
