"""The stages of a tick for two craft, in the order of the duel's."""

import functools
from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.game.arena.jars import Taker
from rktbtl_jax.game.arena.stages import arena_acts
from rktbtl_jax.game.batch import chosen
from rktbtl_jax.game.bodies import Flyer
from rktbtl_jax.game.craft.collisions import (
    craft_meets_craft,
    craft_meets_surroundings,
    stop_at_solids,
)
from rktbtl_jax.game.craft.damage import broken
from rktbtl_jax.game.craft.debris import debris_after
from rktbtl_jax.game.craft.move import Ship, move_craft
from rktbtl_jax.game.craft.state import Craft
from rktbtl_jax.game.craft.structure import places
from rktbtl_jax.game.craft.thrusters import ALL_THRUSTERS
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.state import SEATS, Rocket, State
from rktbtl_jax.physics.cluster import for_each, most
from rktbtl_jax.physics.vector import Vec


def flyer_of(rocket: Rocket, craft: Craft, params: Params) -> Flyer:
    body, (mass, inertia, _) = Flyer.of(rocket, params).body, craft.bulk
    return Flyer(rocket, body._replace(inverse_mass=1 / mass, inverse_inertia=1 / inertia))


def craft_fly(state: State, actions: Sequence[Array], params: Params) -> State:
    """All of a tick but its outcome."""
    assert state.craft
    scene, crafts = state.arena, state.craft
    before = [flyer_of(state.rockets[seat], crafts[seat], params) for seat in SEATS]
    ships = [
        move_craft(before[seat], crafts[seat], actions[seat] & ALL_THRUSTERS, seat, scene, params)
        for seat in SEATS
    ]
    starts = [flyer.body for flyer in before]
    stopped = [stop_at_solids(starts[seat], ships[seat], seat, scene, params) for seat in SEATS]
    ships, closing = craft_meets_craft(starts, [ship for ship, _ in stopped], params)
    met = [
        craft_meets_surroundings(ships[s], stopped[s][1], closing, s, scene, params) for s in SEATS
    ]
    ships, hits = [ship for ship, _ in met], [hit for _, hit in met]
    if scene:
        takers = [
            Taker(functools.partial(_squared_gap, s, params), s.craft.capacity) for s in ships
        ]
        flyers = [ship.flyer for ship in ships]
        flyers, scene = arena_acts(flyers, hits, takers, scene, state.tick + 1, params)
        ships = [ship._replace(flyer=flyer) for ship, flyer in zip(ships, flyers, strict=True)]
    rockets, after = [], []
    for seat, ship in enumerate(ships):
        flyer, craft = broken(ship, params)
        lost = ship.craft.attached & ~craft.attached
        debris = debris_after(ship, lost, state.playing, seat, state.arena, params)
        rockets.append(flyer.to_rocket())
        after.append(chosen(state.playing, craft, ship.craft)._replace(debris=debris))
    return state.replace(rockets=tuple(rockets), arena=scene, craft=tuple(after))


def _squared_gap(ship: Ship, params: Params, point: Vec) -> Array:
    squared = (places(ship.craft, ship.body, params) - for_each(point)).squared_length()
    return -most(jnp.where(ship.craft.has, -squared, -jnp.inf))
