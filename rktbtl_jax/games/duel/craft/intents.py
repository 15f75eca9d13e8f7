"""From what a pilot means to do, to the thrusters that do it."""

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.batch import NonMask
from rktbtl_jax.games.duel.craft.state import Craft
from rktbtl_jax.games.duel.craft.structure import fleet_of, mask_of, module_size
from rktbtl_jax.games.duel.craft.thrusters import Effect, each_thruster, sum_of
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import MAX_THRUSTERS
from rktbtl_jax.physics.cluster import for_each
from rktbtl_jax.speed.fusion import one_loop


class Intent(NonMask):
    """A way to push or turn, in the craft's own frame. Several light all that each would."""

    FORWARD = 1
    BACK = 2
    STRAFE_LEFT = 4
    STRAFE_RIGHT = 8
    TURN_LEFT = 16  # anticlockwise
    TURN_RIGHT = 32

    @classmethod
    def advice(cls) -> str:
        return "rk.thrusters_for(intent, state, seat, params) gives the mask for an intent"

    @property
    def words(self) -> str:
        """The intent in words, such as "forward + turn left"."""
        return " + ".join(str(each.name).lower().replace("_", " ") for each in self)


def mask_for(intent: Array, craft: Craft, params: Physics) -> Array:
    return mask_of(_served(craft, params) & for_each(intent) != 0)


def responses(craft: Craft, params: Physics) -> dict[Intent, Effect]:
    """Return the accelerations that each intent gives."""
    served, (mass, inertia, _) = one_loop(_served)(craft, params), craft.bulk
    by_slot = jnp.unstack(served[..., :MAX_THRUSTERS], axis=-1)
    sums = {way: sum_of(craft, [s & way.value != 0 for s in by_slot], params) for way in Intent}
    return {
        intent: Effect(push * (params.thrust / mass), turn * (params.thrust / inertia))
        for intent, (push, turn) in sums.items()
    }


def _served(craft: Craft, params: Physics) -> Array:
    """Return, as int32[16], the intents for which each slot is lit."""
    push, lever = each_thruster(craft, params)
    least = for_each(fleet_of(params).least_lever * module_size(params))
    serves = (push.y > 0, push.y < 0, push.x < 0, push.x > 0, lever > least, lever < -least)
    return sum(
        (jnp.where(does, intent.value, 0) for intent, does in zip(Intent, serves, strict=True)),
        start=jnp.int32(0),
    )
