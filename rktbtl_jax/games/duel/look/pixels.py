"""The duel for `rk.pixels`. Every seat sees itself in blue, and its target on the right."""

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.marks import GOLD, INK
from rktbtl_jax.core.raster import Colour, Raster, colour_where
from rktbtl_jax.games.duel.arena.scene import Kind, Scene
from rktbtl_jax.games.duel.bodies import Vehicle
from rktbtl_jax.games.duel.craft.design import Module
from rktbtl_jax.games.duel.craft.structure import places
from rktbtl_jax.games.duel.look.arena_art import BOOST, FUEL, HAZARD, SHIELD, SURGE
from rktbtl_jax.games.duel.look.art import SEAT_COLOURS
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import MAX_MODULES, target_side
from rktbtl_jax.games.duel.state import State
from rktbtl_jax.physics.body import Body, up_axis
from rktbtl_jax.physics.vector import TINY, Vec

_REACH = 16.0  # metres to each side
# A dim copy of each hull stands where it was this many seconds ago, at its present speed and spin.
_WAKE = 0.15
_GROUND, _WRECK, _STEEL, _ROCK, _ICE = "#30364d", "#5b5f73", "#aab2cc", "#a98563", "#bfe8ff"
_MISSILE_RADIUS = 0.25  # metres; a missile is a point, which would not show


def draw_pixels(raster: Raster, state: State, seat: int, params: Physics) -> None:
    own, side = state.rockets[seat], target_side(seat)
    raster.look_from(own.x, own.y, _REACH, mirrored=side < 0)
    # The sky is redder toward the target's side and bluer with height, which tells the place.
    width, height = 2 * params.arena_half_width, params.arena_height
    sky = 28 + raster.x * (side * 48 / width), 16, 24 + raster.y * (56 / height)
    raster.fill(_GROUND)
    raster.box(sky, 0, height / 2, width, height)
    for colour, pad_side in zip(SEAT_COLOURS, (side, -side), strict=True):
        middle = pad_side * params.pad_x, params.pad_y + params.pad_thickness / 2
        raster.box(colour, *middle, params.pad_width, params.pad_thickness)
    if state.arena:
        _arena(raster, state.arena, side)
    for colour, whose in zip(SEAT_COLOURS[::-1], (1 - seat, seat), strict=True):
        vehicle = state.vehicle(whose, params)
        if state.arena and state.arena.weapons:
            _weapons(raster, colour, state, whose, vehicle, params)
        (_craft if state.craft else _rocket)(raster, colour, vehicle, params)
    _gauges(raster, state, seat, params)


def _arena(raster: Raster, scene: Scene, side: int) -> None:
    # Each seat paints the copies in its own order, so that the two pictures are mirror images.
    pieces = [each.piece(s) for each in scene.obstacles for s in (side, -side)]
    for kind, line, radius, integrity in pieces[:-1] if scene.transients else pieces:
        colours = {Kind.DEBRIS: _ROCK, Kind.HAZARD: HAZARD, Kind.TRANSIENT: _ICE}
        colour = colour_where({c: kind == k.value for k, c in colours.items()}, _STEEL)
        solidity = jnp.where(kind == Kind.HAZARD.value, 0.4, 0.5 + integrity / 2)
        start, end = (line.origin + line.axis * along for along in (line.low, line.high))
        _line(raster, colour, start, end, radius, jnp.where(integrity > 0, solidity, 0))
    for jar in scene.supply.jars if scene.supply else ():
        kinds = {} if jar.surges is None else {SURGE: jar.surges, SHIELD: jar.overdrives}
        colour = colour_where(kinds | {BOOST: jar.boosts}, FUEL)
        for s in (side, -side):
            raster.disc(colour, s * jar.x, jar.y, jar.radius, jar.right if s > 0 else jar.left)


def _weapons(
    raster: Raster, colour: str, state: State, seat: int, vehicle: Vehicle, params: Physics
) -> None:
    assert state.arena
    for missile in state.arena.missiles[seat]:
        tail = missile.position - missile.velocity * (_WAKE / 3)
        _line(raster, colour, tail, missile.position, _MISSILE_RADIUS, missile.flies)
    is_shielded = state.tick < state.arena.weapons[seat].shield_ends
    at, reach = vehicle.body.position, vehicle.craft.reach if vehicle.craft else params.height
    raster.disc(SHIELD, at.x, at.y, reach, 0.35 * is_shielded)


def _rocket(raster: Raster, colour: str, vehicle: Vehicle, params: Physics) -> None:
    body, alive, radius = vehicle.body, vehicle.rocket.alive, params.hull_radius
    engine, nose = -params.com * params.height, (1 - params.com) * params.height
    _wake(raster, colour, body, engine, nose, radius, alive)
    tail, tip = body.position + body.up * engine, body.position + body.up * nose
    _line(raster, colour_where({colour: alive}, _WRECK), tail, tip, radius)
    raster.disc(GOLD, tip.x, tip.y, radius, alive)


def _craft(raster: Raster, colour: str, vehicle: Vehicle, params: Physics) -> None:
    body, craft, alive = vehicle.body, vehicle.craft, vehicle.rocket.alive
    _wake(raster, colour, body, -craft.reach / 2, craft.reach, params.hull_radius, alive)
    modules = craft.modules
    kinds = {INK: Module.CORE, GOLD: Module.ARMOUR, FUEL: Module.TANK, _STEEL: Module.LEG}
    others = {_WRECK: ~alive} | {each: modules.are(kind) for each, kind in kinds.items()}
    by_slot = colour_where(others, colour), places(craft, body, params), craft.has
    for slot in range(MAX_MODULES):
        paint, at, is_there = jax.tree.map(lambda leaf, slot=slot: leaf[slot], by_slot)
        raster.disc(paint, at.x, at.y, params.hull_radius, is_there)


def _wake(
    raster: Raster, colour: str, body: Body, low: Array, high: Array, radius: Array, alive: Array
) -> None:
    centre, up = body.position - body.velocity * _WAKE, up_axis(body.angle - body.spin * _WAKE)
    _line(raster, colour, centre + up * low, centre + up * high, radius, 0.4 * alive)


def _gauges(raster: Raster, state: State, seat: int, params: Physics) -> None:
    vehicle = state.vehicle(seat, params)
    gauges = {FUEL: vehicle.rocket.fuel / (vehicle.capacity(params) + TINY)}
    if state.arena and state.arena.health:
        gauges[HAZARD] = state.arena.health[seat]
    if state.arena and (missiles := params.missiles):
        weapons = state.arena.weapons[seat]
        gauges[SURGE] = weapons.magazine / (missiles.magazine + missiles.surge + TINY)
        gauges[SHIELD] = weapons.energy / (missiles.energy + missiles.overdrive + TINY)
    for row, (colour, share) in enumerate(gauges.items()):
        raster.gauge(colour, row, share)


def _line(
    raster: Raster,
    colour: Colour,
    start: Vec,
    end: Vec,
    radius: Array | float,
    opacity: Array | float = 1,
) -> None:
    raster.line(colour, start.x, start.y, end.x, end.y, radius, opacity)
