"""Which fields tell of something at a distance. The map and the rocket itself are always known."""

import functools
from collections.abc import Callable

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.fields import Observed, hidden, value_of
from rktbtl_jax.games.duel.arena.observation import HALF_NEAR
from rktbtl_jax.games.duel.arena.ranges import RANGE, RANGE_FIELDS
from rktbtl_jax.games.duel.fields.duel import COLLISION_FIELDS, COMBAT_FIELDS
from rktbtl_jax.games.duel.observation import FIELDS, RAMMING_FIELDS
from rktbtl_jax.physics.vector import TINY

_NEAREST = "solid", "transient", "hazard", "jar", "surge", "overdrive"
_OF_THE_OPPONENT = (
    *(name for name in FIELDS if name.startswith(("opponent_", "shot_"))),
    *COMBAT_FIELDS,
    *COLLISION_FIELDS,
    *RAMMING_FIELDS,
)


def within_sight(observed: Observed, sight: float) -> Observed:
    """What is out of sight reads as if it were absent. Only the opponent's death is always told."""

    @functools.cache
    def value(name: str) -> Array:
        return value_of(observed, name) * FIELDS[name].scale

    def is_near(*offsets: str) -> Array:
        """The offsets lead from the rocket to the thing, end to end."""
        x, y = (sum(value(f"{each}_{axis}") for each in offsets) for axis in ("dx", "dy"))
        return jnp.asarray(x**2 + y**2 <= sight**2)

    def gap_is_near(thing: str) -> Array:
        return value(f"{thing}_nearness") >= HALF_NEAR / (HALF_NEAR + sight)

    def way_to(obstacle: str) -> Array:
        along, across = (value(f"{obstacle}_{part}") + TINY for part in ("imminence", "nearness"))
        return HALF_NEAR / along + HALF_NEAR / across - 2 * HALF_NEAR

    def fields_of(thing: str, is_seen: Callable[[], Array]) -> dict[str, Callable[[], Array]]:
        return {name: is_seen for name in FIELDS if name.startswith(f"{thing}_")}

    is_seen = {name: lambda: is_near("opponent") for name in _OF_THE_OPPONENT}
    del is_seen["opponent_alive"]
    is_seen |= fields_of("incoming", lambda: is_near("incoming"))
    is_seen |= fields_of(
        "opponent_incoming", lambda: is_near("opponent") & is_near("opponent", "opponent_incoming")
    )
    for thing in _NEAREST:
        is_seen |= fields_of(thing, functools.partial(gap_is_near, thing))
    # An obstacle lies no farther off than the way along the path plus its gap to the path.
    is_seen |= fields_of("course", lambda: way_to("course") <= sight)
    is_seen |= fields_of(
        "route",
        lambda: (way_to("route") <= sight) & (is_near("opponent") | (value("opponent_alive") == 0)),
    )
    reaches = {name: lambda name=name: value(name) <= sight for name in RANGE_FIELDS}
    return hidden(hidden(observed, is_seen), reaches if sight < RANGE else {}, blank=1)
