"""An action is a bit mask of buttons. These say how people and networks choose one."""

import enum
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import jax
import numpy as np
from jax import Array

from rktbtl_jax.core.batch import check_actions, refuse_non_masks
from rktbtl_jax.core.throttle import check_levels
from rktbtl_jax.util.errors import InputError, InputTypeError
from rktbtl_jax.util.trees import is_traced, nan_where

MAX_BUTTONS = 10
# From a choice, a state and a seat to the action of `step`.
ToAction = Callable[[Array, Any, int], Array]


class Button(NamedTuple):
    """A button of a game, with its label and its keys.

    `keys` are for one player and for a second, as "A" or as a browser's code like "ArrowUp".
    If it names some of the game's `roles`, only those have it.
    """

    label: str
    keys: tuple[str, ...] = ()
    roles: tuple[str, ...] = ()


def roles_with(button: Button | str) -> tuple[str, ...]:
    """Return the roles that have a button, or () if all do."""
    roles = () if isinstance(button, str) else Button(*button).roles
    return (roles,) if isinstance(roles, str) else tuple(roles)


class Control(NamedTuple):
    """An action space for networks: `choices` discrete actions, in a seat's own view.

    A continuous one takes that many levels from 0 to 1 instead.
    """

    choices: int
    action: ToAction
    index_of: str = ""  # the table that a choice indexes; without one, any bit mask will do
    # The same control in the game's other worlds, where it has another number of choices. Of two
    # forms, the larger repeats the choices of the smaller, with more buttons held.
    other_forms: tuple["Control", ...] = ()
    is_continuous: bool = False

    @property
    def outputs(self) -> int:
        """The number of a network's outputs: a logit for each action, or two numbers for each
        level.
        """
        return self.choices * (2 if self.is_continuous else 1)

    def as_choices(self, choices: Any, shape: tuple[int, ...], name: str = "actions") -> Array:
        """Return checked choices: int32 of this shape, or float32 with a last axis of levels."""
        if self.is_continuous:
            return check_levels(choices, (*shape, self.choices), name)
        return check_actions(choices, shape, name)

    def with_choices(self, choices: int) -> "Control | None":
        return next((each for each in (self, *self.other_forms) if each.choices == choices), None)

    def is_invalid(self, choices: Any) -> Any:
        return (choices < 0) | (choices >= self.choices)

    def nan_if_invalid(self, choices: Array, result: Array) -> Array:
        """Return `result`, with NaN for each match that has an invalid choice.

        Traced code cannot raise, so this takes the place of `check` there.
        """
        return nan_where(self.is_invalid(choices).any(-1), result) if self.index_of else result

    def check(self, choices: Any) -> None:
        """Refuse what is no index into the table, as far as it is not traced."""
        self.refuse_flags(choices)
        if (
            self.index_of
            and not is_traced(choices)
            and self.is_invalid(known := np.asarray(choices)).any()
        ):
            raise InputError(
                f"an action is an index into {self.index_of}, from 0 to {self.choices - 1}, "
                f"not {known[self.is_invalid(known)][0]}"
            )

    def refuse_flags(self, choices: Any) -> None:
        """Refuse a flag. It is an integer too, but as an index it would mean another action."""
        if not self.index_of:
            refuse_non_masks(choices)
            return
        for leaf in jax.tree.leaves(choices):
            if isinstance(leaf, enum.Flag):
                raise InputTypeError(
                    f"an action is an index into {self.index_of}, and not {leaf!r}: "
                    f"write {self.index_of}.index({type(leaf).__name__.lower()})"
                )


class Key(NamedTuple):
    label: str
    bit: int
    codes: tuple[str, ...]  # by player: places on the keyboard, so they work in any layout
    hand: int = 0  # on a touch screen: 0 for the left thumb, and 1 for the right


class Keypad(NamedTuple):
    """What a person can hold down."""

    keys: tuple[Key, ...]
    action: ToAction = lambda mask, state, seat: mask

    @classmethod
    def of(cls, buttons: Sequence[Button | str]) -> Self:
        """Return the keypad for a game's buttons.

        A button that names no keys gets a digit. The first half are for the left thumb.
        """
        keys = []
        for index, given in enumerate(buttons):
            label, names, _ = Button(given) if isinstance(given, str) else Button(*given)
            if not label:
                continue
            names = (names,) if isinstance(names, str) else names or (str(index + 1)[-1],)
            codes = [
                f"{'Digit' if n.isdigit() else 'Key'}{n.upper()}" if not n[1:] else n for n in names
            ]
            keys.append(Key(label, 1 << index, tuple(codes)))
        return cls(tuple(k._replace(hand=int(2 * i >= len(keys))) for i, k in enumerate(keys)))
