"""A game's observation and action spaces."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.batch import check_index
from rktbtl_jax.core.buttons import Control
from rktbtl_jax.core.engine import blank_state, each_match, once_for_each_shape
from rktbtl_jax.core.fields import Observed, as_columns
from rktbtl_jax.core.raster import Raster
from rktbtl_jax.core.rules import Rules
from rktbtl_jax.core.state import GameState, State
from rktbtl_jax.core.throttle import THROTTLE, as_levels
from rktbtl_jax.speed.fusion import stored
from rktbtl_jax.util.errors import InputError, unknown_name
from rktbtl_jax.util.promotion import usual_promotion
from rktbtl_jax.util.trees import same_structure


class Spaces(Rules[State]):
    """The part of `Game` that says what a network sees, and how it acts. All of it is optional."""

    # Observations.

    @property
    def fields(self) -> tuple[str, ...]:
        """Every name that `observe` gives. With roles, `is_ROLE` follows for each of them."""
        names = dict.fromkeys(name for own in observed_names(self).values() for name in own)
        return (*names, *map(role_flag, self.role_names))

    def fields_of(self, role: str) -> tuple[str, ...]:
        """Return those of `default_fields` that a role observes. "" stands for all seats."""
        if not role:
            return self.default_fields
        own = observed_names(self)[self.checked_role(role)]
        return tuple(name for name in self.default_fields if name in own)

    def checked_role(self, role: str) -> str:
        """Return the role, if the game has it."""
        if not self.roles:
            raise InputError(f"the game {self.name} has no roles, and so no {role!r:.80}")
        if role not in self.roles:
            raise InputError(unknown_name("role", str(role), self.role_names))
        return role

    @property
    def default_fields(self) -> tuple[str, ...]:
        """The fields that an observation holds if none are asked for."""
        return self.fields

    def observe_within(self, state: State, seat: int, sight: float) -> Observed:
        """Return what `observe` does, with nothing in it of what is farther away than `sight`."""
        raise InputError(f"the game {self.name} cannot limit sight: it defines no observe_within")

    def draw_pixels(self, raster: Raster, state: State, seat: int) -> None:
        """Paint what the seat sees in `rk.pixels`. Unlike `draw`, this is written in JAX."""
        raise InputError(f"the game {self.name} gives no pixels: it defines no draw_pixels")

    def check_state(self, state: State) -> None:
        """Refuse a state that was made by another game, or with other features."""
        own, given = (each.replace(has_default_params=None) for each in (blank_state(self), state))
        if not same_structure(own, given):
            raise InputError(
                f"this state is not of {self.name}: pass the params that it began with"
            )

    # Actions.

    def mirror_action(self, action: Array, seat: int) -> Array:
        """Return the real buttons for those in the seat's view, if `observe` mirrors that view."""
        return action

    @property
    def controls(self) -> Mapping[str, Control]:
        """The discrete action spaces that networks may use, by name. The first is the default."""
        mirrored = Control(2 ** len(self.buttons), lambda a, _, seat: self.mirror_action(a, seat))
        limited = [r for r in self.role_names if self.button_mask_of(r) != self.button_mask]
        return {"buttons": mirrored} | {role: self._control_for(role) for role in limited}

    def _control_for(self, role: str) -> Control:
        """Return the action space whose choices are masks of that role's buttons alone."""
        bits = [bit for bit in self.button_bits if self.button_mask_of(role) >> bit & 1]

        def action(choice: Array, _: Any, seat: int) -> Array:
            mask = sum(((choice >> place & 1) << bit for place, bit in enumerate(bits)), 0 * choice)
            return self.mirror_action(mask, seat)

        return Control(2 ** len(bits), action)

    @property
    def throttle_control(self) -> Control:
        """The continuous action space: a level for each button. Any left off the end are 0."""
        bits = self.button_bits

        def action(levels: Array, _: Any, seat: int) -> Array:
            mirrored = [self.mirror_action(jnp.int32(1 << bit), seat) for bit in bits]
            own = [*jnp.unstack(levels, axis=-1), *[jnp.zeros_like(levels[..., 0])] * len(bits)]
            real = [
                jnp.select([each == 1 << bit for each in mirrored], own[: len(bits)])
                for bit in bits
            ]
            return as_levels(jnp.stack(real, -1), bits)

        return Control(len(bits), action, is_continuous=True)

    # What follows from those.

    @property
    def all_controls(self) -> Mapping[str, Control]:
        """`controls`, after the throttle's if the game has that on."""
        return {**({THROTTLE: self.throttle_control} if self.has_throttle else {}), **self.controls}

    def control(self, name: str | None = None) -> Control:
        """Return the action space of this name, or else the default one."""
        controls = self.all_controls
        if name == THROTTLE and name not in controls:
            raise InputError(
                "the control throttle needs a game with its throttle on: "
                "give --physics throttle=1, or throttle=True in params"
            )
        if name is not None and name not in list(controls):
            raise InputError(unknown_name("control", str(name), controls))
        return controls[name or next(iter(controls))]

    @usual_promotion()
    def read(
        self, state: State, seat: int, fields: Sequence[str], sight: float = math.inf
    ) -> list[Array]:
        """Return one seat's observation of a match or a batch, as an array for each field."""
        self.check_state(state)
        seat = check_index("seat", seat, len(self.teams))

        def columns(params: Spaces[State], match: State) -> list[Array]:
            if sight < math.inf:
                observed = params.observe_within(match, seat, sight)
            else:
                observed = params.observe(match, seat)
            if self.roles:  # another role's fields read 0
                blank = dict.fromkeys(self.fields, 0.0) | {role_flag(self.roles[seat]): 1.0}
                observed = {**blank, **observed}
            return as_columns(observed, fields, match.tick)

        found = each_match(self, columns, state)
        return stored(found) if self.has_costly_fields else found


def role_flag(role: str) -> str:
    """Return the name of the field that is 1 for the seats of a role, and 0 for the others."""
    return f"is_{role}"


@once_for_each_shape
def observed_names(params: Rules) -> dict[str, tuple[str, ...]]:
    """Return the names that `observe` gives to each role, or under "" to every seat."""
    by_seat: list[tuple[str, ...]] = []  # a returned dict would come back sorted

    def note_names(params: Rules, state: GameState) -> None:
        by_seat.extend(tuple(params.observe(state, seat)) for seat in params.seats)

    jax.eval_shape(note_names, params, blank_state(params))
    firsts: dict[str, int] = {}
    for seat, names in enumerate(by_seat):
        first = firsts.setdefault(role := params.role_of(seat), seat)
        if odd := sorted({*names} ^ {*by_seat[first]}):
            has, lacks = (seat, first) if odd[0] in names else (first, seat)
            rule = (
                f"every {role} needs the same fields"
                if role
                else "every seat needs the same fields, so give 0 where one does not apply, "
                "or give the game roles"
            )
            raise InputError(
                f"{params.name} gives the field {odd[0]!r} to seat {has}, "
                f"and not to seat {lacks}: {rule}"
            )
        if taken := sorted({*names} & set(map(role_flag, params.role_names))):
            raise InputError(f"the engine gives the field {taken[0]!r}, so leave it out of observe")
    return {role: by_seat[seat] for role, seat in firsts.items()}
