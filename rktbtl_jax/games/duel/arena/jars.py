"""Jars: where and when they appear, and who gets them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.chance import Uniforms, between
from rktbtl_jax.core.record import number
from rktbtl_jax.games.duel.arena.chance import Purpose, ticks_in, uniforms_for
from rktbtl_jax.games.duel.arena.feature import Feature, Turn
from rktbtl_jax.games.duel.arena.observation import (
    ArenaObservation,
    Candidate,
    Nearest,
    nearest,
    nearest_fields,
    seat_fields,
)
from rktbtl_jax.games.duel.arena.scene import Scene
from rktbtl_jax.games.duel.arena.space import FAR, clearance, is_about_within, is_open, reach_of
from rktbtl_jax.games.duel.arena.weapons import Weapons
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import SEATS
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.speed.fusion import ZERO, one_loop
from rktbtl_jax.speed.sparing import where_needed
from rktbtl_jax.util.trees import select

_SLOTS = 2
_LOWEST, _HIGHEST = 0.2, 0.9  # of the arena's height
_CENTRED = 0.5  # the share of spots on the centre line


class Jar(NamedTuple):
    """A jar on the right half and its mirror image or, at x = 0, a single one."""

    boosts: Array  # bool
    x: Array
    y: Array
    radius: Array
    expires: Array  # int32: a tick
    right: Array  # bool: still there
    left: Array
    surges: Any = None  # bool, with missiles
    overdrives: Any = None

    @property
    def arms(self) -> Any:
        return False if self.surges is None else self.surges | self.overdrives

    def mirrored(self) -> "Jar":
        return self._replace(right=self.left, left=self.right)


class Supply(NamedTuple):
    """The jars that are out, and the next one."""

    jars: tuple[Jar, ...]  # the newest first
    spot: Vec
    due: Array  # int32: a tick

    def mirrored(self) -> "Supply":
        return self._replace(jars=tuple(map(Jar.mirrored, self.jars)))


class _Stock(NamedTuple):
    """All that jars can change."""

    fuel: Sequence[Array]  # by seat
    boost_left: tuple[Array, ...]
    weapons: tuple[Weapons, ...]
    supply: Supply


class Jars(Feature, field_kind="jar parameter"):
    interval: Array = number(5.0, "s", 0.001, 1e6, "between two appearances")
    jitter: Array = number(1.0, "s", 0, 1e6, "give or take up to this")
    lifetime: Array = number(8.0, "s", 0, 1e6, "a jar lasts this long, or until two more appear")
    radius: Array = number(0.5, "m", 0.01, 100, "a hull that touches this takes it")
    fuel_share: Array = number(0.5, "", 0, 1, "of jars that refuel or boost, the share that refuel")
    refill: Array = number(0.3, "", 0, 1, "share of a tank that a fuel jar holds")
    boost: Array = number(1.5, "", 0, 10, "multiplies thrust")
    boost_time: Array = number(3.0, "s", 0, 1e6, "for this long")

    def start(self, scene: Scene, params: Physics) -> Scene:
        tick, no = jnp.int32(0), jnp.bool_(False)
        none = Jar(no, jnp.float32(0), jnp.float32(0), self.radius, tick, no, no)
        if params.missiles:
            none = none._replace(surges=no, overdrives=no)
        due = _wait(uniforms_for(Purpose.JAR, scene, tick), self, params)
        supply = Supply((none,) * _SLOTS, _spot(scene, tick, self, params), due)
        return scene._replace(supply=supply, boost_left=(jnp.float32(0),) * len(SEATS))

    def act(self, turn: Turn, params: Physics) -> Turn:
        vehicles, scene = turn[:2]
        boost_left, has_room = _boost_left(turn, params), _has_room(scene, self, params)
        fuel = [vehicle.rocket.fuel for vehicle in vehicles]
        stock = _Stock(fuel, boost_left, scene.weapons, scene.supply)
        needed = _may_change(turn, has_room, params)
        given = stock, turn, has_room, self, params
        stock = where_needed(needed, _taken_and_restocked, given, stock, harmless=True, chunk=64)
        return turn._replace(
            vehicles=[v.with_rocket(fuel=f) for v, f in zip(vehicles, stock.fuel, strict=True)],
            scene=scene._replace(
                supply=stock.supply, boost_left=stock.boost_left, weapons=stock.weapons
            ),
        )


@one_loop
def _boost_left(turn: Turn, params: Physics) -> tuple[Array, ...]:
    # Less than half a tick is left only by rounding.
    return tuple(
        jnp.where(turn.playing, jnp.where(left < 1.5 * params.dt, 0, left - params.dt), left)
        for left in turn.scene.boost_left
    )


@one_loop
def _has_room(scene: Scene, jars: Jars, params: Physics) -> Array:
    """Return whether the next jar has room at its spot."""
    return is_open(scene.supply.spot, jnp.maximum(clearance(params), jars.radius), scene, params)


@one_loop
def _may_change(turn: Turn, has_room: Array, params: Physics) -> Array:
    """Return false only if no jar is taken, appears or expires, and the next keeps its spot."""
    supply = turn.scene.supply
    may_change = ~has_room | (turn.tick >= supply.due)
    for jar in supply.jars:
        may_go = turn.tick >= jar.expires
        for vehicle in turn.vehicles:
            reach = jar.radius + reach_of(vehicle, params)
            may_go |= is_about_within(vehicle.body.position, Vec(jar.x, jar.y), reach)
        may_change |= (jar.right | jar.left) & may_go
    return turn.playing & may_change


def _taken_and_restocked(
    stock: _Stock, turn: Turn, has_room: Array, jars: Jars, params: Physics
) -> _Stock:
    left = []
    for jar in stock.supply.jars:
        stock, jar = _picked_up(turn, stock, jar, jars, params)
        left.append(jar)
    supply = _restocked(stock.supply._replace(jars=tuple(left)), turn, has_room, jars, params)
    return stock._replace(supply=supply)


def _restocked(supply: Supply, turn: Turn, has_room: Array, jars: Jars, params: Physics) -> Supply:
    """Put out the next jar, if it is due.

    The next spot is sought on every tick before it is due, so that it can appear on time.
    """
    appears, fresh, spot, due = _next(supply, turn, has_room, jars, params)
    kept = one_loop(select)(appears, (fresh, *supply.jars[:-1]), supply.jars)

    def lasting(jar: Jar) -> Jar:
        lasts = (turn.tick < jar.expires) | ~turn.playing
        return jar._replace(right=jar.right & lasts, left=jar.left & lasts)

    return Supply(tuple(map(lasting, kept)), spot, due)


@one_loop
def _next(
    supply: Supply, turn: Turn, has_room: Array, jars: Jars, params: Physics
) -> tuple[Array, Jar, Vec, Array]:
    scene, tick, spot = turn.scene, turn.tick, supply.spot
    uniforms = uniforms_for(Purpose.JAR, scene, tick)
    appears = turn.playing & has_room & (tick >= supply.due)
    due = jnp.where(appears, tick + _wait(uniforms, jars, params), supply.due)
    boosts, expires = next(uniforms) >= jars.fuel_share, tick + ticks_in(jars.lifetime, params)
    fresh = Jar(boosts, spot.x, spot.y, jars.radius, expires, appears, appears)
    if missiles := params.missiles:
        arms, surges = next(uniforms) < missiles.jar_share, next(uniforms) < missiles.surge_share
        fresh = fresh._replace(
            boosts=boosts & ~arms, surges=arms & surges, overdrives=arms & ~surges
        )
    moves = appears | (turn.playing & ~has_room)
    return appears, fresh, select(moves, _spot(scene, tick, jars, params), spot), due


def _wait(uniforms: Uniforms, jars: Jars, params: Physics) -> Array:
    return ticks_in(jars.interval + between(uniforms, -jars.jitter, jars.jitter), params)


def _spot(scene: Scene, tick: Array, jars: Jars, params: Physics) -> Vec:
    uniforms, edge = uniforms_for(Purpose.JAR_SPOT, scene, tick), params.arena_half_width / 3
    x = jnp.where(next(uniforms) < _CENTRED, 0, between(uniforms, edge / 4, edge))
    return Vec(x, between(uniforms, _LOWEST, _HIGHEST) * params.arena_height)


@one_loop
def _picked_up(
    turn: Turn, stock: _Stock, jar: Jar, jars: Jars, params: Physics
) -> tuple[_Stock, Jar]:
    """Give each jar to the rocket that reaches it.

    Two living rockets that reach it on the same tick get half each.
    """
    vehicles = turn.vehicles

    def touches(seat: int, side: int) -> Array:
        squared = turn.hull.squared_distance(vehicles[seat], Vec(side * jar.x, jar.y), params)
        can_take = turn.playing & vehicles[seat].rocket.alive
        return can_take & (squared <= (jar.radius + params.hull_radius) ** 2)

    shares, still_there = [ZERO] * len(vehicles), []
    for side, is_there in ((1, jar.right), (-1, jar.left)):
        takes = [(is_there & touches(seat, side)).astype(jnp.float32) for seat in SEATS]
        # On the centre line, each copy is half of the one jar.
        each = jnp.where(jar.x == 0, 0.5, 1) / jnp.maximum(sum(takes), 1)
        shares = [share + each * took for share, took in zip(shares, takes, strict=True)]
        still_there.append(is_there & (sum(takes) == 0))

    fuel, boost_left, weapons = list(stock.fuel), list(stock.boost_left), list(stock.weapons)
    for seat, share in enumerate(shares):
        room = jnp.maximum(vehicles[seat].capacity(params) - fuel[seat], 0)
        poured = jnp.minimum(share * jars.refill * params.fuel, room)
        fuel[seat] += jnp.where(jar.boosts | jar.arms if weapons else jar.boosts, 0, poured)
        boost_left[seat] += jnp.where(jar.boosts, share * jars.boost_time, 0)
        if missiles := params.missiles:
            weapons[seat] = (old := weapons[seat])._replace(
                magazine=old.magazine + jnp.where(jar.surges, share * missiles.surge, 0),
                energy=old.energy + jnp.where(jar.overdrives, share * missiles.overdrive, 0),
            )
    stock = _Stock(fuel, tuple(boost_left), tuple(weapons), stock.supply)
    return stock, jar._replace(right=still_there[0], left=still_there[1])


def _nearest_jar(counts: Callable[[Jar], Array | None]) -> Callable[[ArenaObservation], Nearest]:
    """Return what finds the nearest jar that `counts`. None is a kind that this arena lacks."""

    def sense(surroundings: ArenaObservation) -> Nearest:
        candidates = []
        for jar in surroundings.scene.supply.jars if surroundings.scene.supply else ():
            if (is_wanted := counts(jar)) is None:
                continue
            for side, is_there in ((1, jar.right), (-1, jar.left)):
                offset = Vec(side * jar.x, jar.y) - surroundings.position
                gap = jnp.where(is_there & is_wanted, offset.length() - jar.radius, FAR)
                candidates.append(Candidate(gap, offset, jar.boosts.astype(jnp.float32)))
        return nearest(candidates)

    return sense


JAR_FIELDS = nearest_fields(
    "jar",
    "jar that refuels or boosts",
    _nearest_jar(lambda jar: jnp.logical_not(jar.arms)),
    "boosts",
    "1 if it boosts; 0 if it refuels",
)
ARMING_JAR_FIELDS = {
    **nearest_fields("surge", "surge", _nearest_jar(lambda jar: jar.surges)),
    **nearest_fields("overdrive", "overdrive", _nearest_jar(lambda jar: jar.overdrives)),
}
BOOST_FIELDS = seat_fields("boost_left", 3, "s", "of a jar's boost", usual=0)
