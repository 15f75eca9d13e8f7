"""The fields of every match."""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.fields import Field
from rktbtl_jax.games.duel.arena.observation import HALF_NEAR, nearness_at
from rktbtl_jax.games.duel.fields.observation import Observation, RocketObservation
from rktbtl_jax.physics.vector import TINY, Vec

_HALF_SOON = 0.5  # seconds
_CRAWL = 0.5  # m/s; at lower speeds the line of flight says little


def _rocket_fields(
    prefix: str, whose: Callable[[Observation], RocketObservation]
) -> dict[str, Field]:
    def field(
        scale: float, unit: str, meaning: str, read: Callable[[RocketObservation], Array]
    ) -> Field:
        return Field(scale, unit, meaning, lambda seen: read(whose(seen)))

    fields = {
        "target_dx": field(10, "m", "to the middle of its target's deck", lambda r: r.to_target.x),
        "target_dy": field(10, "m", "up to that deck", lambda r: r.to_target.y),
        "vx": field(5, "m/s", "velocity to the right", lambda r: r.velocity.x),
        "vy": field(5, "m/s", "velocity upward", lambda r: r.velocity.y),
        "sin": field(1, "", "sine of its tilt, anticlockwise", lambda r: -r.up.x),
        "cos": field(1, "", "cosine of its tilt", lambda r: r.up.y),
        "omega": field(2, "rad/s", "spin, anticlockwise", lambda r: r.spin),
        "fuel": field(1, "", "share of a full tank; 0 when dead", lambda r: r.fuel),
        "legs_out": field(1, "", "1 with legs out; 0 when dead", lambda r: r.legs_out),
        "landing": field(1, "", "share of a landing, up to 1; 0 when dead", lambda r: r.landing),
        "alive": field(1, "", "1 or 0", lambda r: r.alive),
    }
    return {prefix + name: field for name, field in fields.items()}


def _to_opponent(seen: Observation) -> Vec:
    return seen.opponent.position - seen.me.position


def _bearing(seen: Observation) -> Vec:
    offset = _to_opponent(seen)
    return offset * (1 / offset.length())


def _approach(seen: Observation) -> Vec:
    """Return this rocket's velocity less the opponent's, along the bearing and across it."""
    return (seen.me.velocity - seen.opponent.velocity).seen_along(_bearing(seen))


def _nearness(seen: Observation) -> Array:
    return nearness_at(_to_opponent(seen).length())


def _aim(seen: Observation) -> Vec:
    return _bearing(seen).seen_along(seen.me.up)


def _threat(seen: Observation) -> Array:
    return -_bearing(seen).dot(seen.opponent.up)


def _threat_sin(seen: Observation) -> Array:
    return -_bearing(seen).seen_along(seen.opponent.up).y


def _imminence(seen: Observation) -> Array:
    closing = jnp.maximum(_approach(seen).x, 0)
    return closing / (closing + _to_opponent(seen).length() / _HALF_SOON)


def _miss(seen: Observation) -> Array:
    approach = _approach(seen)
    metres = _to_opponent(seen).length() * approach.y / (approach.length() + _CRAWL)
    return metres / (abs(metres) + HALF_NEAR)


def _boost(seen: Observation) -> Array:
    return seen.airframe.boost / 2 if seen.params.craft else seen.params.thrust / seen.params.mass


def _authority(seen: Observation) -> Array:
    return (
        jnp.minimum(*seen.airframe.authority)
        if seen.params.craft
        else seen.params.angular_authority
    )


def _endurance(seen: Observation) -> Array:
    return seen.airframe.capacity / (2 * seen.params.burn_rate + seen.params.idle_rate + TINY)


MATCH_FIELDS = {
    "x": Field(10, "m", "right of the arena's centre", lambda v: v.me.position.x),
    "y": Field(10, "m", "above the floor", lambda v: v.me.position.y),
    **_rocket_fields("", lambda v: v.me),
    "opponent_dx": Field(10, "m", "right of this rocket", lambda v: _to_opponent(v).x),
    "opponent_dy": Field(10, "m", "above this rocket", lambda v: _to_opponent(v).y),
    **_rocket_fields("opponent_", lambda v: v.opponent),
    "time_left": Field(60, "s", "until the time limit", lambda v: v.ticks_left * v.params.dt),
}
PHYSICS_FIELDS = {
    "gravity": Field(10, "m/s^2", "downward", lambda v: v.params.gravity),
    "boost": Field(20, "m/s^2", "one booster's push", _boost),
    "authority": Field(10, "rad/s^2", "one booster's turn", _authority),
    "endurance": Field(10, "s", "that a full tank lasts on both boosters", _endurance),
}
# These follow from the others, but by products that a small network is slow to learn.
COMBAT_FIELDS = {
    "nearness": Field(0.5, "", "2 m / (2 m + the distance to the opponent)", _nearness),
    "bearing_x": Field(1, "", "unit vector to the opponent: right", lambda v: _bearing(v).x),
    "bearing_y": Field(1, "", "unit vector to the opponent: up", lambda v: _bearing(v).y),
    "aim_cos": Field(1, "", "cosine of the angle from its nose to that", lambda v: _aim(v).x),
    "aim_sin": Field(1, "", "sine of that angle, anticlockwise", lambda v: _aim(v).y),
    "threat": Field(1, "", "the opponent's own `aim_cos`", _threat),
    "closing": Field(5, "m/s", "speed toward the opponent", lambda v: _approach(v).x),
    "passing": Field(3, "m/s", "speed past it, left of the bearing", lambda v: _approach(v).y),
}
# Gravity pulls on both alike, so each coasts past the other in a straight line.
COLLISION_FIELDS = {
    "threat_sin": Field(1, "", "the opponent's own `aim_sin`, in this view", _threat_sin),
    "imminence": Field(
        0.25, "", "0.5 s / (0.5 s + distance / `closing`); 0 when parting", _imminence
    ),
    "miss": Field(
        0.5, "", "m / (abs(m) + 2), for m = distance * `passing` / (relative speed + 0.5)", _miss
    ),
}
