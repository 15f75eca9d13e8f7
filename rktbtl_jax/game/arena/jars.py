"""Jars: where and when they appear, and who gets them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.game.arena.chance import Luck, Purpose, between, luck_for, ticks_in
from rktbtl_jax.game.arena.features import Jars
from rktbtl_jax.game.arena.scene import Jar, Scene, Supply
from rktbtl_jax.game.arena.space import clearance, gap_to, gap_to_the_bounds, pad_piece
from rktbtl_jax.game.bodies import Flyer, hull_shape
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.state import SEATS
from rktbtl_jax.physics.body import Body
from rktbtl_jax.physics.fusion import ZERO, one_loop
from rktbtl_jax.physics.vector import Vec, select

_SLOTS = 2
_LOWEST, _HIGHEST = 0.2, 0.9  # of the arena's height
_CENTRED = 0.5  # the share of spots on the centre line


class Taker(NamedTuple):
    """What a jar needs to know of a rocket or a craft."""

    squared_distance: Callable[[Vec], Array]  # from a point to the middle of its hull
    capacity: Array

    @classmethod
    def of_a_rocket(cls, body: Body, params: Params) -> Self:
        hull = hull_shape(params).centreline(body.position, body.up)
        return cls(lambda point: hull.offset_of(point).squared_length(), params.fuel)


def first_supply(scene: Scene, jars: Jars, params: Params) -> Supply:
    tick, no = jnp.int32(0), jnp.bool_(False)
    none = Jar(no, jnp.float32(0), jnp.float32(0), jars.radius, tick, no, no)
    due = _wait(luck_for(Purpose.JAR, scene, tick), jars, params)
    return Supply((none,) * _SLOTS, _spot(scene, tick, jars, params), due)


def restocked(supply: Supply, scene: Scene, tick: Array, jars: Jars, params: Params) -> Supply:
    """The next spot is sought on every tick before it is due, so that it can appear on time."""
    appears, fresh, spot, due = _next(supply, scene, tick, jars, params)
    kept = one_loop(select)(appears, (fresh, *supply.jars[:-1]), supply.jars)
    lasting = [
        jar._replace(right=jar.right & (tick < jar.expires), left=jar.left & (tick < jar.expires))
        for jar in kept
    ]
    return Supply(tuple(lasting), spot, due)


@one_loop
def _next(
    supply: Supply, scene: Scene, tick: Array, jars: Jars, params: Params
) -> tuple[Array, Jar, Vec, Array]:
    spot, luck = supply.spot, luck_for(Purpose.JAR, scene, tick)
    gap = jnp.minimum(
        gap_to([*scene.pieces(), pad_piece(1, params)], spot), gap_to_the_bounds(spot, params)
    )
    is_open = gap >= jnp.maximum(clearance(params), jars.radius)
    appears = is_open & (tick >= supply.due)
    due = jnp.where(appears, tick + _wait(luck, jars, params), supply.due)
    boosts, expires = next(luck) >= jars.fuel_share, tick + ticks_in(jars.lifetime, params)
    fresh = Jar(boosts, spot.x, spot.y, jars.radius, expires, appears, appears)
    return appears, fresh, select(is_open & ~appears, spot, _spot(scene, tick, jars, params)), due


def _wait(luck: Luck, jars: Jars, params: Params) -> Array:
    return ticks_in(jars.interval + between(luck, -jars.jitter, jars.jitter), params)


def _spot(scene: Scene, tick: Array, jars: Jars, params: Params) -> Vec:
    luck, edge = luck_for(Purpose.JAR_SPOT, scene, tick), params.arena_half_width / 3
    x = jnp.where(next(luck) < _CENTRED, 0, between(luck, edge / 4, edge))
    return Vec(x, between(luck, _LOWEST, _HIGHEST) * params.arena_height)


@one_loop
def picked_up(
    flyers: Sequence[Flyer],
    takers: Sequence[Taker],
    boost_left: Sequence[Array],
    jar: Jar,
    jars: Jars,
    params: Params,
) -> tuple[list[Flyer], tuple[Array, ...], Jar]:
    """Two living rockets that reach it on the same tick get half each."""

    def touches(seat: int, side: int) -> Array:
        squared = takers[seat].squared_distance(Vec(side * jar.x, jar.y))
        return flyers[seat].rocket.alive & (squared <= (jar.radius + params.hull_radius) ** 2)

    shares, still_there = [ZERO] * len(flyers), []
    for side, is_there in ((1, jar.right), (-1, jar.left)):
        takes = [(is_there & touches(seat, side)).astype(jnp.float32) for seat in SEATS]
        # On the centre line, each copy is half of the one jar.
        each = jnp.where(jar.x == 0, 0.5, 1) / jnp.maximum(sum(takes), 1)
        shares = [share + each * took for share, took in zip(shares, takes, strict=True)]
        still_there.append(is_there & (sum(takes) == 0))

    refuelled, boosted = [], []
    for (rocket, body), taker, seconds, share in zip(
        flyers, takers, boost_left, shares, strict=True
    ):
        room = jnp.maximum(taker.capacity - rocket.fuel, 0)
        poured = jnp.where(jar.boosts, 0, jnp.minimum(share * jars.refill * params.fuel, room))
        refuelled.append(Flyer(rocket.replace(fuel=rocket.fuel + poured), body))
        boosted.append(seconds + jnp.where(jar.boosts, share * jars.boost_time, 0))
    return refuelled, tuple(boosted), jar._replace(right=still_there[0], left=still_there[1])


def boost_after_a_tick(seconds: Array, params: Params) -> Array:
    """Less than half a tick is left only by rounding."""
    return jnp.where(seconds < 1.5 * params.dt, 0, seconds - params.dt)
