"""The ways to fly: from an intent, or from a network's mirrored choice, to the action of `step`."""

import enum
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from rktbtl_jax.errors import InputError, InputTypeError, unknown_name
from rktbtl_jax.game.craft.intents import Intent, mask_for
from rktbtl_jax.game.craft.thrusters import ALL_THRUSTERS
from rktbtl_jax.game.params import Params, params_for
from rktbtl_jax.game.parts import check_craft
from rktbtl_jax.game.state import Action, State, check_seat
from rktbtl_jax.game.step import check_actions
from rktbtl_jax.physics.promotion import usual_promotion
from rktbtl_jax.trees import is_traced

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


class Control(enum.StrEnum):
    """What a choice in a seat's mirrored view is."""

    BOOSTERS = "boosters"  # an `Action`, which a craft takes as a turn, or as forward
    THRUSTERS = "thrusters"  # a bit for each
    INTENTS = "intents"  # an index into `MOVES`

    @classmethod
    def named(cls, name: str) -> Self:
        if name not in list(cls):
            raise InputError(unknown_name("control", str(name), map(str, cls)))
        return cls(name)

    def choices(self, params: Params | None = None) -> int:
        if self is Control.INTENTS:
            return len(MOVES)
        has_thrusters = self is Control.THRUSTERS and params is not None and params.craft
        return 1 + (ALL_THRUSTERS if has_thrusters else Action.BOTH.value)

    def check(self, choices: Any) -> None:
        """Refuse what is no index into `MOVES`, as far as it is not traced. Any mask will do."""
        if self is not Control.INTENTS:
            return
        refuse_intents(choices)
        if not is_traced(choices) and is_no_move(known := np.asarray(choices)).any():
            raise InputError(
                f"with intents, an action is an index into rk.MOVES, from 0 to "
                f"{len(MOVES) - 1}, not {known[is_no_move(known)][0]}"
            )

    def action(self, choice: Array, state: State, seat: int, params: Params) -> Array:
        if self is Control.INTENTS:
            moves = [_mirrored(move) for move in MOVES] if seat else MOVES
            return thrusters_for(_chosen(choice, moves), state, seat, params)
        if self is Control.THRUSTERS and state.craft:
            return choice  # seat 1's craft is itself the mirror image
        return as_a_rocket(mirror_action(choice, seat), state, seat, params)


def refuse_intents(choices: Any) -> None:
    """An `Intent` is an integer too, but as an index it would mean another move."""
    for leaf in jax.tree.leaves(choices):
        if isinstance(leaf, Intent):
            raise InputTypeError(
                f"with intents, an action is an index into rk.MOVES, and not {leaf!r}: "
                "write rk.MOVES.index(intent)"
            )


def is_no_move(index: Any) -> Any:
    return (index < 0) | (index >= len(MOVES))


@usual_promotion()
def thrusters_for(
    intent: ArrayLike, state: State, seat: int, params: Params | None = None
) -> Array:
    """The action that carries out an `Intent`, with the thrusters that this seat still has."""
    batch = jnp.shape(state.tick)
    intent = check_actions(intent, batch if jnp.ndim(intent) else (), "an intent")
    check_craft(state, params := params_for(batch, params))
    if state.craft:
        return mask_for(intent, state.craft[check_seat(seat)], params)
    left, right = (intent & (Intent.FORWARD | turn).value != 0 for turn in _BY_BOOSTERS[1:3])
    return jnp.broadcast_to(left + 2 * right.astype(jnp.int32), batch)


def as_a_rocket(action: Array, state: State, seat: int, params: Params) -> Array:
    """What a rocket's `Action` comes to, for whatever this seat flies."""
    if state.craft is None:
        return action
    return thrusters_for(_chosen(action & Action.BOTH.value, _BY_BOOSTERS), state, seat, params)


def mirror_action(action: Array, seat: int) -> Array:
    """From a seat's mirrored view to a rocket's real boosters, or back: seat 1 swaps the two."""
    return action if check_seat(seat) == 0 else (action & 1) << 1 | (action >> 1 & 1)


def _mirrored(move: Intent) -> Intent:
    return Intent(sum(_MIRRORED.get(each, each) for each in move))


def _chosen(index: Array, intents: tuple[Intent, ...] | list[Intent]) -> Array:
    chosen = jnp.zeros_like(index)
    for place, intent in enumerate(intents):
        chosen = jnp.where(index == place, intent.value, chosen)
    return chosen
