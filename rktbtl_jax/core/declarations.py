"""The quick checks of a user's game: what it declares, and that its rules can be traced."""

import re
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from rktbtl_jax.core.buttons import MAX_BUTTONS, roles_with
from rktbtl_jax.core.engine import advance, blank_state
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.throttle import THROTTLE
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.importing import blaming
from rktbtl_jax.util.promotion import usual_promotion

MAX_SEATS = 64
ROLE = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,39}")


def check_declarations(params: Game) -> None:
    name, teams = params.name, params.teams
    if not isinstance(params.rules, str) or not params.rules:
        raise InputError(f'{name} must have a rules id, such as rules = "sumo-v1"')
    owner = next(each for each in type(params).__mro__ if "rules" in vars(each))
    if ":" in name and ":" not in owner.name:  # type: ignore[attr-defined]
        raise InputError(f"{name} must have a rules id of its own, and not {params.rules!r}")
    is_valid = isinstance(teams, tuple) and all(type(team) is int for team in teams)
    if (
        not is_valid
        or not 0 < len(teams) <= MAX_SEATS
        or set(teams) != set(range(params.team_count))
    ):
        raise InputError(
            f"the teams of {name} must be a tuple with each seat's team, such as (0, 0, 1, 1), "
            f"for 1 to {MAX_SEATS} seats and with no team left out, not {teams!r}"
        )
    if not isinstance(params.buttons, tuple | list) or not 1 <= len(params.buttons) <= MAX_BUTTONS:
        raise InputError(f"{name} must list 1 to {MAX_BUTTONS} buttons, not {params.buttons!r}")
    _check_roles(params)


def _check_roles(params: Game) -> None:
    name, roles = params.name, params.roles
    if not isinstance(roles, tuple) or len(roles) not in {0, len(params.teams)}:
        raise InputError(
            f"the roles of {name} must be a tuple with a name for each of its "
            f"{len(params.teams)} seats, not {roles!r:.80}"
        )
    for role in roles:
        if not isinstance(role, str) or not ROLE.fullmatch(role) or role in {"buttons", THROTTLE}:
            raise InputError(
                f'a role of {name} must be one word, such as "runner", and neither "buttons" '
                f'nor "{THROTTLE}", not {role!r:.80}'
            )
    for role in (role for button in params.buttons for role in roles_with(button)):
        params.checked_role(role)


@usual_promotion()
def check_traceable(params: Game) -> None:
    """Each rule runs under `jit` with traced parameters, and gives what it should."""

    def trace(what: str, function: Callable[[Game, Any], Any], is_a_number: bool = True) -> None:
        with blaming(f"the {what} of {params.name} must work under jit", params.name):
            results = jax.eval_shape(function, params, state)
        if is_a_number and any(leaf.shape for leaf in jax.tree.leaves(results)):
            raise InputError(f"the {what} of {params.name} must give one number, not an array")

    with blaming(f"the reset of {params.name} must work under jit", params.name):
        state = blank_state(params)
    teams, seats = range(params.team_count), params.seats
    trace("is_alive", lambda g, s: [g.is_alive(s, seat) for seat in seats])
    if jax.eval_shape(lambda g, s: jnp.asarray(g.is_alive(s, 0)), params, state).dtype != bool:
        raise InputError(f"the is_alive of {params.name} must give a bool")
    trace("has_won", lambda g, s: [g.has_won(s, team) for team in teams])
    trace("tallies", lambda g, s: [dict(g.tallies(s, team)) for team in teams])
    trace("is_over", lambda g, s: g.is_over(s))
    trace("step", lambda g, s: advance(g, s, [s.tick] * len(seats)), is_a_number=False)
    trace("observe", lambda g, s: [g.read(s, seat, g.default_fields) for seat in seats])
    trace("shaping", lambda g, s: [g.shaping(s, s, seat) for seat in seats])
