"""What a pilot sees of missiles and shields."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.fields import Field
from rktbtl_jax.games.duel.arena.jars import ARMING_JAR_FIELDS
from rktbtl_jax.games.duel.arena.observation import nearness_at
from rktbtl_jax.games.duel.arena.scene import Scene
from rktbtl_jax.games.duel.arena.space import FAR
from rktbtl_jax.games.duel.fields.observation import Observation, RocketObservation
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.ballistics import lead
from rktbtl_jax.physics.body import Body
from rktbtl_jax.physics.vector import TINY, Vec, clamp
from rktbtl_jax.speed.fusion import one_loop
from rktbtl_jax.util.trees import select

_WARNING = 1.0  # seconds ahead that a threat is followed
_URGENCY = 2.0  # m/s: a second sooner counts as much as passing this much nearer
_WIDE = 5.0  # metres: a miss by more is just a miss


class Threat(NamedTuple):
    """The missile that most threatens a rocket. All its numbers are 0 if there is none."""

    offset: Vec
    velocity: Vec  # as seen from the rocket
    nearness: Array


@one_loop
def threat_to(position: Vec, velocity: Vec, scene: Scene) -> Threat:
    """Return the approaching missile that will pass nearest and soonest."""
    best = jnp.float32(FAR), Vec.of(0, 0), Vec.of(0, 0)
    for missile in (missile for slots in scene.missiles for missile in slots):
        offset, closing = missile.position - position, missile.velocity - velocity
        seconds = jnp.minimum(-offset.dot(closing) / (closing.squared_length() + TINY), _WARNING)
        squared = (offset + closing * seconds).squared_length() + (_URGENCY * seconds) ** 2
        is_worse = missile.flies & (seconds > 0) & (squared < best[0])
        best = select(is_worse, (squared, offset, closing), best)
    nearness = jnp.where(best[0] < FAR, nearness_at(jnp.sqrt(best[0] + TINY)), 0)
    return Threat(best[1], best[2], nearness)


def _threat_fields(prefix: str, whose: str) -> dict[str, Field]:
    def field(scale: float, unit: str, meaning: str, part: Callable[[Threat], Array]) -> Field:
        return Field(scale, unit, meaning, lambda seen: part(seen.of(threat)))

    def threat(seen: Observation) -> Threat:
        rocket = getattr(seen, whose)
        return threat_to(rocket.position, rocket.velocity, seen.surroundings.scene)

    return {
        f"{prefix}_dx": field(10, "m", "right, to the worst threat", lambda t: t.offset.x),
        f"{prefix}_dy": field(10, "m", "up to it", lambda t: t.offset.y),
        f"{prefix}_vx": field(20, "m/s", "its relative speed, right", lambda t: t.velocity.x),
        f"{prefix}_vy": field(20, "m/s", "and up", lambda t: t.velocity.y),
        f"{prefix}_nearness": field(1, "", "1 for a hit right now", lambda t: t.nearness),
    }


def _weapon_fields(prefix: str, seat: int) -> dict[str, Field]:
    def field(scale: float, unit: str, meaning: str, name: str) -> Field:
        def read(seen: Observation) -> Array:
            if not (weapons := seen.surroundings.scene.weapons):
                return jnp.float32(0)
            value = getattr(weapons[seat], name)
            return jnp.maximum(value - seen.tick, 0) * seen.params.dt if unit == "s" else value

        return Field(scale, unit, meaning, read)

    return {
        f"{prefix}magazine": field(10, "", "missiles left", "magazine"),
        f"{prefix}reload_left": field(1, "s", "until it has reloaded", "reloaded"),
        f"{prefix}energy": field(50, "", "for shields", "energy"),
        f"{prefix}shield_left": field(1, "s", "until its shield is down", "shield_ends"),
    }


def _shot(seen: Observation) -> tuple[Array, Array]:
    if not seen.surroundings.scene.weapons:
        return jnp.float32(0), jnp.float32(0)
    return shot_passing(seen.me, seen.opponent, seen.surroundings.scene, seen.params)


@one_loop
def shot_passing(
    me: RocketObservation | Body, opponent: RocketObservation | Body, scene: Scene, params: Physics
) -> tuple[Array, Array]:
    """Return how a shot fired now would pass a coasting opponent: the miss, and its nearness."""
    missiles, offset, g = params.missiles, opponent.position - me.position, params.gravity
    launch = missiles.carried(me.position, me.velocity, scene, params) + me.up * missiles.speed
    drift = opponent.velocity - launch

    def rate(seconds: Array) -> Vec:
        return Vec(drift.x, drift.y + g * seconds)

    def nearer(seconds: Array) -> Array:
        apart, closing = lead(offset, drift, g, seconds), rate(seconds)
        sooner = apart.dot(closing) / (closing.squared_length() + TINY)
        return jnp.clip(seconds - sooner, 0, missiles.lifetime)

    # A flat shot passes on its way out, and a lob as it falls back to the opponent's height.
    falls_back = (jnp.sqrt(jnp.maximum(drift.y**2 - 2 * g * offset.y, TINY)) - drift.y) / (g + TINY)
    times = nearer(nearer(jnp.float32(0))), nearer(jnp.clip(falls_back, 0, missiles.lifetime))
    flat, lob = ((lead(offset, drift, g, each), rate(each)) for each in times)
    apart, closing = select(flat[0].squared_length() < lob[0].squared_length(), flat, lob)
    miss = apart.length()
    return clamp(apart.cross(closing.unit()), _WIDE), nearness_at(miss)


MISSILE_TABLE = {
    **_weapon_fields("", 0),
    **_weapon_fields("opponent_", 1),
    **_threat_fields("incoming", "me"),
    **ARMING_JAR_FIELDS,
}
# These help a small network to learn to shoot.
GUNNERY_TABLE = {
    **_threat_fields("opponent_incoming", "opponent"),
    "shot_miss": Field(
        _WIDE,
        "m",
        "the opponent is this far to the left of a shot fired now; 5 m at most",
        lambda v: v.of(_shot)[0],
    ),
    "shot_nearness": Field(
        1, "", "2 m / (2 m + the distance at which that shot passes)", lambda v: v.of(_shot)[1]
    ),
}
