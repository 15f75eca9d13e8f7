"""What a seat pressed on each tick of a match, in words. These take NumPy arrays."""

import functools
import itertools
import operator
from collections.abc import Mapping

import jax
import numpy as np
from jax import Array

from rktbtl_jax.core.state import StateOnHost
from rktbtl_jax.games.duel.control import thrusters_for
from rktbtl_jax.games.duel.craft.intents import Intent
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import WEAPONS, Action
from rktbtl_jax.games.duel.state import State

# The simplest first, since several intents can light the same thrusters.
_INTENTS = [Intent(sum(each)) for size in range(3) for each in itertools.combinations(Intent, size)]
_WEAPONS = {"fire": Action.FIRE.value, "shield": Action.SHIELD.value}


def held(states: StateOnHost, seat: int, params: Physics) -> Mapping[str, np.ndarray]:
    """Return, by name, whether each button was down. A state holds the action that led to it."""
    names = ["left", "right"]
    if states.craft:
        count = states.craft[seat].parts.thrusters[0].item().bit_count()
        names = [f"thruster {number}" for number in range(count)]
    bits = {name: 1 << place for place, name in enumerate(names)}
    bits |= _WEAPONS if params.missiles else {}
    return {name: states.rockets[seat].action[1:] & bit > 0 for name, bit in bits.items()}


def craft_actions(states: StateOnHost, seat: int, params: Physics) -> list[str]:
    """Name a craft's actions by the intents that light just those thrusters, where any do."""
    attached, intents = states.craft[seat].attached[:-1].tolist(), {}
    for modules in set(attached):
        state = jax.tree.map(operator.itemgetter(attached.index(modules)), states)
        masks = _masks_of_intents(state, params, seat).tolist()
        intents[modules] = dict(zip(reversed(masks), reversed(_INTENTS), strict=True))

    def name(action: int, modules: int) -> str:
        if (lit := action & ~WEAPONS) in intents[modules]:
            words = [each.words for each in intents[modules][lit]]
        else:
            numbers = [str(number) for number in range(lit.bit_length()) if lit >> number & 1]
            words = [f"thruster{'s' * bool(numbers[1:])} {', '.join(numbers)}"]
        return " + ".join(words + [n for n, bit in _WEAPONS.items() if action & bit]) or "nothing"

    return list(map(name, states.rockets[seat].action[1:].tolist(), attached))


@functools.partial(jax.jit, static_argnames="seat")
def _masks_of_intents(state: State, params: Physics, seat: int) -> Array:
    intents = np.array([each.value for each in _INTENTS], np.int32)
    return jax.vmap(lambda intent: thrusters_for(intent, state, seat, params))(intents)
