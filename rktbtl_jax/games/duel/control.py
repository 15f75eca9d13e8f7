"""The ways to fly: from an intent, or from a network's mirrored choice, to the action of `step`."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from rktbtl_jax.core.batch import check_actions
from rktbtl_jax.core.buttons import Control
from rktbtl_jax.core.game import params_or_defaults
from rktbtl_jax.games.duel.craft.intents import Intent, mask_for
from rktbtl_jax.games.duel.craft.thrusters import ALL_THRUSTERS
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import WEAPONS, Action, check_seat
from rktbtl_jax.games.duel.state import State, check_craft
from rktbtl_jax.util.errors import InputTypeError
from rktbtl_jax.util.promotion import usual_promotion

# What a network chooses among: nothing, each intent, and forward with either turn.
MOVES = (
    Intent(0),
    *Intent,
    Intent.FORWARD | Intent.TURN_LEFT,
    Intent.FORWARD | Intent.TURN_RIGHT,
)
_BY_BOOSTERS = Intent(0), Intent.TURN_RIGHT, Intent.TURN_LEFT, Intent.FORWARD  # by `Action`
_MIRRORED = {Intent.STRAFE_LEFT: Intent.STRAFE_RIGHT, Intent.TURN_LEFT: Intent.TURN_RIGHT}
_MIRRORED |= {right: left for left, right in _MIRRORED.items()}


@usual_promotion()
def thrusters_for(
    intent: ArrayLike, state: State, seat: int, params: Physics | None = None
) -> Array:
    """Return the action that carries out an `Intent`, with the thrusters this seat still has."""
    if any(isinstance(leaf, Action) for leaf in jax.tree.leaves(intent)):
        raise InputTypeError(f"thrusters_for takes an rk.Intent, and {intent!r} is an action")
    batch = jnp.shape(state.tick)
    intent = check_actions(intent, batch if jnp.ndim(intent) else (), "an intent")
    check_craft(state, params := params_or_defaults(Physics, params, batch))
    if state.craft:
        return mask_for(intent, state.craft[check_seat(seat)], params)
    left, right = (intent & (Intent.FORWARD | turn).value != 0 for turn in _BY_BOOSTERS[1:3])
    return jnp.broadcast_to(left + 2 * right.astype(jnp.int32), batch)


def as_a_rocket(action: Array, state: State, seat: int, params: Physics) -> Array:
    """Return what a rocket's `Action` comes to, for whatever this seat flies."""
    if state.craft is None:
        return action
    intent = _chosen(action & Action.BOTH.value, _BY_BOOSTERS)
    return thrusters_for(intent, state, seat, params) | action & WEAPONS


def mirror_action(action: Array, seat: int) -> Array:
    """Turn an action in a seat's mirrored view into the real one, or back. Seat 1 swaps sides."""
    if check_seat(seat) == 0:
        return action
    if isinstance(action, Array | np.ndarray) and action.dtype.kind == "f":  # a throttle's levels
        return action[..., np.r_[1, 0, 2 : action.shape[-1]]]
    return (action & 1) << 1 | (action >> 1 & 1) | action & WEAPONS


def controls(params: Physics) -> dict[str, Control]:
    """Return what a choice in a seat's mirrored view can be."""

    def boosters(choice: Array, state: State, seat: int) -> Array:
        return as_a_rocket(mirror_action(choice & Action.BOTH.value, seat), state, seat, params)

    def intents(choice: Array, state: State, seat: int) -> Array:
        return thrusters_for(_chosen(choice, moves_of("intents", seat)), state, seat, params)

    by_boosters = Control(len(_BY_BOOSTERS), boosters)
    # Seat 1's craft is itself the mirror image, so its thrusters need no swapping.
    by_thrusters = Control(ALL_THRUSTERS + 1, lambda choice, *_: choice & ALL_THRUSTERS)
    unarmed = {
        "thrusters": by_thrusters if params.craft else by_boosters,
        "boosters": by_boosters,  # a craft takes one as a turn, and both as forward
        "intents": Control(len(MOVES), intents, index_of="rk.MOVES"),
    }
    usual, armed = {}, {}
    for name, plain in unarmed.items():
        here, elsewhere = (_armed(plain), plain) if params.missiles else (plain, _armed(plain))
        usual[name] = here._replace(other_forms=(elsewhere,))
        armed[f"armed_{name}"] = _armed(plain)._replace(other_forms=(plain,))
    return usual | {f"unarmed_{name}": control for name, control in unarmed.items()} | armed


def moves_of(control: str, seat: int) -> list[Intent]:
    """Return what each choice of a control comes to in this seat. Empty if it chooses thrusters."""
    moves = {"intents": MOVES, "boosters": _BY_BOOSTERS}.get(control.rpartition("_")[2], ())
    return [_mirrored(move) if seat else move for move in moves]


def _armed(unarmed: Control) -> Control:
    """Return a control with four times the choices: `choice + n * (fire + 2 * shield)`."""

    def action(choice: Array, state: State, seat: int) -> Array:
        times, flying = jnp.divmod(choice, unarmed.choices)
        # Where a choice is a mask, it may also hold `Action.FIRE` and `Action.SHIELD` themselves.
        weapons = (times * Action.FIRE.value | choice) & WEAPONS
        return unarmed.action(flying, state, seat) | weapons

    return Control(4 * unarmed.choices, action, unarmed.index_of)


def _mirrored(move: Intent) -> Intent:
    return Intent(sum(_MIRRORED.get(each, each) for each in move))


def _chosen(index: Array, intents: tuple[Intent, ...] | list[Intent]) -> Array:
    chosen = jnp.zeros_like(index)
    for place, intent in enumerate(intents):
        chosen = jnp.where(index == place, intent.value, chosen)
    return chosen
