"""What a new network reads and chooses among in a game, unless it is told otherwise."""

import itertools
from collections.abc import Sequence

from rktbtl_jax.core.game import Game
from rktbtl_jax.core.throttle import THROTTLE
from rktbtl_jax.pilots.field_groups import fields_of_members

PERIOD = 4  # ticks between two decisions
HIDDEN = (64, 64)


def usual_fields(
    worlds: Sequence[Game], randomised: bool = False, grouped: bool = False
) -> tuple[str, ...]:
    """Return every field that a network reads by default in any of these worlds.

    One that is `grouped` also reads every member of the worlds' groups.
    """
    each = [own.training_defaults(randomised).get("fields", own.default_fields) for own in worlds]
    if grouped:
        each += map(fields_of_members, worlds)
    return tuple(dict.fromkeys(itertools.chain(*each)))


def usual_control(params: Game) -> str:
    """Return the name of the action space that a network gets by default."""
    if params.has_throttle:
        return THROTTLE
    return params.training_defaults(False).get("control", next(iter(params.controls)))
