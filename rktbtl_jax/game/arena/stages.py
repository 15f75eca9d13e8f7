"""An arena's part in the start of a match, and in each tick."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.game.arena import air, jars, obstacles, terrain, transients
from rktbtl_jax.game.arena.features import Arena, Terrain
from rktbtl_jax.game.arena.obstacles import Hit
from rktbtl_jax.game.arena.scene import Scene
from rktbtl_jax.game.bodies import Flyer
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.state import SEATS
from rktbtl_jax.physics.fusion import one_loop
from rktbtl_jax.physics.vector import select


def first_scene(key: Array, arena: Arena, params: Params) -> Scene:
    words = jax.random.key_data(key)
    scene = Scene((words[0], words[-1]))
    if arena.terrain:
        drawn = terrain.terrain_of(scene, arena.terrain, params)
        scene = scene._replace(terrain=drawn, health=(jnp.float32(1),) * len(SEATS))
    if arena.air:
        scene = scene._replace(wind=air.new_wind(scene, jnp.int32(0), arena.air, params))
    if arena.jars:
        supply = jars.first_supply(scene, arena.jars, params)
        scene = scene._replace(supply=supply, boost_left=(jnp.float32(0),) * len(SEATS))
    if arena.transients:
        scene = scene._replace(
            transients=transients.first_transients(scene, arena.transients, params)
        )
    return scene


def arena_acts(
    flyers: Sequence[Flyer],
    hits: Sequence[Hit],
    takers: Sequence[jars.Taker],
    scene: Scene,
    tick: Array,
    params: Params,
) -> tuple[list[Flyer], Scene]:
    """After all contact: debris is dented, hazards and jars act, and the scene moves on."""
    flyers, arena = list(flyers), params.arena
    assert arena
    if arena.terrain:
        flyers, scene = _wear_and_tear(flyers, hits, scene, arena.terrain, params)
    if arena.jars and scene.supply:
        boost_left = tuple(jars.boost_after_a_tick(each, params) for each in scene.boost_left)
        left = []
        for jar in scene.supply.jars:
            flyers, boost_left, jar = jars.picked_up(
                flyers, takers, boost_left, jar, arena.jars, params
            )
            left.append(jar)
        supply = jars.restocked(
            scene.supply._replace(jars=tuple(left)), scene, tick, arena.jars, params
        )
        scene = scene._replace(supply=supply, boost_left=boost_left)
    if arena.transients:
        for slot in range(len(scene.transients)):
            slots = list(scene.transients)
            slots[slot] = transients.come_or_go(slot, scene, flyers, tick, arena.transients, params)
            scene = scene._replace(transients=tuple(slots))
    if arena.air and scene.wind:
        changed = air.new_wind(scene, tick, arena.air, params)
        scene = scene._replace(wind=one_loop(select)(tick >= scene.wind.due, changed, scene.wind))
    return flyers, scene


def _wear_and_tear(
    flyers: list[Flyer], hits: Sequence[Hit], scene: Scene, feature: Terrain, params: Params
) -> tuple[list[Flyer], Scene]:
    health = list(scene.health)
    for seat in SEATS:
        near = obstacles.within_reach(scene, flyers[seat].body.position.x, seat, params)
        worn = obstacles.worn_by_hazards(flyers[seat], health[seat], near, feature, params)
        flyers[seat], health[seat] = worn
    dented = (obstacles.dented(o, i, hits, feature) for i, o in enumerate(scene.terrain))
    return flyers, scene._replace(terrain=tuple(dented), health=tuple(health))
