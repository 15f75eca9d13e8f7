"""Going out of the way for a jar."""

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.arena.space import FAR
from rktbtl_jax.games.duel.pilots.course import Cockpit
from rktbtl_jax.games.duel.rocket import target_side
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.util.trees import select

_DETOUR, _WHEN_EMPTY = 1.5, 7.0  # body heights: for any jar, and for a surge with nothing to fire


def best_jar(seat: int, cockpit: Cockpit) -> tuple[Vec, Array]:
    """Return the nearest that is worth its detour, and whether there is one.

    A boost is of no use.
    """
    rocket, _, handling, _, scene = cockpit
    assert scene
    position, is_empty = Vec(rocket.x, rocket.y), scene.weapons[seat].magazine < 1
    best = jnp.float32(FAR), position
    for jar in scene.supply.jars if scene.supply else ():
        detour = jnp.where(jar.surges & is_empty, _WHEN_EMPTY, _DETOUR) * handling.frame.size
        # In this order, ties fall alike in both seats.
        for side in (target_side(seat), -target_side(seat)):
            distance = ((spot := Vec(side * jar.x, jar.y)) - position).length()
            counts = (jar.right if side > 0 else jar.left) & ~jar.boosts & (distance < detour)
            best = select(counts & (distance < best[0]), (distance, spot), best)
    return best[1], best[0] < FAR
