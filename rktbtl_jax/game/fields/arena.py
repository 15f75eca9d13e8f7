"""The fields of an arena."""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.game.arena.senses import RANGE, SIGHTS, Nearest
from rktbtl_jax.game.fields.view import Field, View


def _range_field(name: str) -> Field:
    meaning = f"to a solid, a pad or the bounds, {name.replace('_', ' and ')}; {RANGE:g} m at most"
    return Field(RANGE, "m", meaning, lambda view: view.senses.ranges[name])


def _nearest_fields(name: str, thing: str) -> dict[str, Field]:
    def of(view: View) -> Nearest:
        return getattr(view.senses, name)

    return {
        f"{name}_dx": Field(10, "m", f"right, to the nearest {thing}", lambda v: of(v).offset.x),
        f"{name}_dy": Field(10, "m", "up to it", lambda v: of(v).offset.y),
        f"{name}_nearness": Field(1, "", "2 m / (2 m + the gap to it)", lambda v: of(v).nearness),
    }


def _seat_fields(prefix: str, index: int) -> dict[str, Field]:
    def reader(name: str, usual: float) -> Callable[[View], Array]:
        return lambda view: (getattr(view.senses.scene, name) or [jnp.float32(usual)] * 2)[index]

    return {
        f"{prefix}health": Field(1, "", "from 1 to 0, as hazards wear it", reader("health", 1)),
        f"{prefix}boost_left": Field(3, "s", "of a jar's boost", reader("boost_left", 0)),
    }


ARENA_FIELDS = {
    **{f"range_{name}": _range_field(name) for names in SIGHTS for name in names},
    **_nearest_fields("solid", "solid obstacle"),
    "solid_integrity": Field(1, "", "1 if whole; 0 is gone", lambda v: v.senses.solid.trait),
    **_nearest_fields("transient", "transient"),
    "transient_integrity": Field(1, "", "falls as it crumbles", lambda v: v.senses.transient.trait),
    **_nearest_fields("hazard", "hazard zone"),
    **_nearest_fields("jar", "jar"),
    "jar_boosts": Field(1, "", "1 if it boosts; 0 if it refuels", lambda v: v.senses.jar.trait),
    "wind_x": Field(5, "m/s", "the wind here, to the right", lambda v: v.senses.wind.x),
    "wind_y": Field(5, "m/s", "upward", lambda v: v.senses.wind.y),
    **_seat_fields("", 0),
    **_seat_fields("opponent_", 1),
}
