"""Where a missile bursts, and what that does to hulls and debris."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.arena.feature import Turn
from rktbtl_jax.games.duel.arena.near_misses import near_misses
from rktbtl_jax.games.duel.arena.scene import Kind, Obstacle, Piece, Scene
from rktbtl_jax.games.duel.arena.space import pieces_and_pads
from rktbtl_jax.games.duel.arena.weapons import Missile
from rktbtl_jax.games.duel.bodies import killed
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import SEATS, Death
from rktbtl_jax.physics.ballistics import MISS, share_until, share_until_past
from rktbtl_jax.physics.cluster import Flight
from rktbtl_jax.physics.geometry import Segment, squared_distance
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.speed.fusion import fold, one_loop, stored
from rktbtl_jax.speed.sparing import where_needed
from rktbtl_jax.util.trees import select, stacked

RINGS = 0.75, 0.5  # of the damage, within one ring and within two
# Metres. A burst lies on a surface, which must not hide what is in front of it.
SKIN = 0.002
_ROUNDING = 1e-5  # of health or integrity: less than this is left only by rounding


class _Burst(NamedTuple):
    """The burst of one missile."""

    share: Array  # of its path in this tick, or `MISS` if it flies on
    damage: Sequence[Array]  # to each hull, and then to each copy of the terrain's obstacles
    slots: Sequence[Array]  # by seat: a mask of the modules that it struck


class _Harm(NamedTuple):
    """All that bursts can change."""

    missiles: tuple[tuple[tuple[Array, ...], ...], ...]  # each one's `flies`, `x`, `y` and `ends`
    health: tuple[Array, ...]
    deaths: Sequence[Array]
    destroyed: Sequence[Array | None]
    integrities: Sequence[tuple[Array, Array]]

    @staticmethod
    def of(turn: Turn) -> "_Harm":
        return _Harm(
            tuple(tuple((m.flies, m.x, m.y, m.ends) for m in own) for own in turn.scene.missiles),
            turn.scene.health,
            [vehicle.rocket.death for vehicle in turn.vehicles],
            [vehicle.destroyed for vehicle in turn.vehicles],
            [(each.right, each.left) for each in turn.scene.terrain],
        )

    def done_to(self, turn: Turn) -> Turn:
        scene = turn.scene
        missiles = tuple(
            tuple(
                missile._replace(flies=flies, x=x, y=y, ends=ends)
                for missile, (flies, x, y, ends) in zip(*pair, strict=True)
            )
            for pair in zip(scene.missiles, self.missiles, strict=True)
        )
        pairs = zip(scene.terrain, self.integrities, strict=True)
        terrain = tuple(each._replace(right=right, left=left) for each, (right, left) in pairs)
        vehicles = [
            vehicle.with_rocket(death=self.deaths[seat])._replace(destroyed=self.destroyed[seat])
            for seat, vehicle in enumerate(turn.vehicles)
        ]
        scene = scene._replace(missiles=missiles, health=self.health, terrain=terrain)
        return turn._replace(vehicles=vehicles, scene=scene)


def after_bursts(turn: Turn, params: Physics) -> Turn:
    """Apply the bursts of the missiles that have flown this tick, all judged on one snapshot."""
    may_burst = near_misses(turn, params)
    needed, given = functools.reduce(jnp.logical_or, may_burst), (turn, may_burst, params)
    harm = where_needed(needed, _harm, given, _Harm.of(turn), harmless=True, chunk=256)
    return harm.done_to(turn)


def _harm(turn: Turn, may_burst: Sequence[Array], params: Physics) -> _Harm:
    scene, like = turn.scene, turn.tick
    everyone = [(missile, jnp.int32(seat)) for seat in SEATS for missile in scene.missiles[seat]]
    (missiles, owners), needed = _stacked(everyone, like, -1), _stacked(may_burst, like, -1)
    zero, targets = jnp.zeros(needed.shape, jnp.float32), len(SEATS) + 2 * len(scene.terrain)
    no_slots = jnp.zeros(needed.shape, jnp.int32)
    flies_on = _Burst(zero + MISS, [zero] * targets, [no_slots] * len(SEATS))
    given = missiles, owners, _for_each_missile(turn, len(everyone)), params
    bursts = where_needed(needed, _burst, given, flies_on, chunk=192)

    shares = iter(jnp.unstack(bursts.share, axis=-1))
    spent = tuple(
        tuple(_spent(missile, next(shares), turn.tick, params) for missile in own)
        for own in scene.missiles
    )
    damage = [_by_seat_first(jnp.add, each) for each in bursts.damage]
    vehicles, health = [], []
    for seat, vehicle in enumerate(turn.vehicles):
        is_exposed = vehicle.rocket.alive & (turn.tick > scene.weapons[seat].shield_ends)
        is_hurt = is_exposed & (damage[seat] > 0)
        health.append(
            jnp.where(is_hurt, _less(scene.health[seat], damage[seat]), scene.health[seat])
        )
        slots = jnp.where(is_exposed, _by_seat_first(jnp.bitwise_or, bursts.slots[seat]), 0)
        rocket = killed(vehicle.rocket, is_hurt & (health[seat] == 0), Death.MISSILE)
        vehicles.append(turn.hull.shot(vehicle._replace(rocket=rocket), slots))
    copies = iter(damage[len(SEATS) :])
    terrain = tuple(_dented(each, next(copies), next(copies), params) for each in scene.terrain)
    scene = scene._replace(missiles=spent, health=tuple(health), terrain=terrain)
    return _Harm.of(turn._replace(vehicles=vehicles, scene=scene))


def _burst(missile: Missile, owner: Array, turn: Turn, params: Physics) -> _Burst:
    scene, flight, like = turn.scene, missile.last_flight(params), missile.x
    solids = solids_of(scene, like, params)
    to_solids = stored(
        jnp.where(solids.is_solid, share_until(flight, solids.line, solids.radius), MISS)
    )
    to_hulls, slots = zip(
        *(_to_a_hull(missile, owner, s, turn, params) for s in SEATS), strict=True
    )
    each = [fold(jnp.minimum, to_solids), *to_hulls, _to_its_end(missile, turn.tick, params)]
    share = stored(functools.reduce(jnp.minimum, each))

    terrain = scene.pieces()[: 2 * len(scene.terrain)]
    splash = _splash(flight, jnp.minimum(share, 1), terrain, solids, turn, params)
    are_hit = [each == share for each in (*to_hulls, *to_solids[: len(terrain)])]
    damage = jnp.where(share < MISS, missile.damage, 0)
    return _Burst(
        share,
        [damage * jnp.where(is_hit, 1, part) for is_hit, part in zip(are_hit, splash, strict=True)],
        [jnp.where(are_hit[seat] & (share < MISS), slots[seat], 0) for seat in SEATS],
    )


def _to_a_hull(
    missile: Missile, owner: Array, seat: int, turn: Turn, params: Physics
) -> tuple[Array, Array]:
    """Find where in the tick a missile meets this seat's hull.

    Seen from a hull, the missile has the hull's move taken off its own.
    """
    (start, shift), moved = missile.last_flight(params), turn.move_of(seat)
    flight = Flight(start + moved, shift - moved)
    share, slots = turn.hull.first_hit(turn.vehicles[seat], flight, params)
    return stored((jnp.where(missile.has_left | (owner != seat), share, MISS), slots))


def _to_its_end(missile: Missile, tick: Array, params: Physics) -> Array:
    """Find where in the tick a missile reaches the floor, a wall, its range or its lifetime.

    The walls go on above the ceiling.
    """
    (start, shift), way = missile.last_flight(params), jnp.where(missile.vx < 0, -1, 1)
    farthest = way * missile.launch_x + params.missiles.range
    side = jnp.minimum(params.arena_half_width, farthest)
    share = jnp.minimum(
        share_until_past(-start.y, -shift.y, 0),
        share_until_past(way * start.x, way * shift.x, side),
    )
    return jnp.minimum(share, jnp.where(tick >= missile.ends, 1, MISS))


def _splash(
    flight: Flight,
    share: Array,
    terrain: Sequence[Piece],
    solids: Piece,
    turn: Turn,
    params: Physics,
) -> Sequence[Array]:
    """Return the share of the damage that reaches each hull, and then each piece of `terrain`."""
    burst, gaps, sights = flight.start + flight.shift * share, [], []
    for seat, vehicle in enumerate(turn.vehicles):
        # The hull was still this far short of where it ends the tick.
        seen = burst + turn.move_of(seat) * (1 - share)
        gaps.append(
            jnp.sqrt(turn.hull.squared_distance(vehicle, seen, params)) - params.hull_radius
        )
        sights.append(vehicle.body.position - seen)
    for piece in terrain:
        away = piece.line.offset_of(burst)
        gaps.append(away.length() - piece.radius)
        sights.append(away.unit() * -gaps[-1])

    gap, sight = stored(_stacked(list(zip(gaps, sights, strict=True)), share))
    ring = params.missiles.ring
    part = jnp.where(gap <= ring, RINGS[0], jnp.where(gap <= 2 * ring, RINGS[1], 0))
    return jnp.unstack(jnp.where(is_covered(burst, sight, solids), 0, part))


def solids_of(scene: Scene, like: Array, params: Physics) -> Piece:
    """Return all that may be solid, along a new first axis. The terrain's copies come first."""
    return _stacked(pieces_and_pads(scene, params), like)


def is_covered(burst: Vec, sights: Vec, solids: Piece) -> Array:
    """Return whether a solid lies on each line of sight. Those have a first axis of their own."""
    line = stored(Segment(burst, sights.unit(), jnp.float32(0), sights.length()))
    cover: Piece = jax.tree.map(lambda leaf: leaf[:, None], solids)
    hides = cover.is_solid & (squared_distance(line, cover.line) < (cover.radius - SKIN) ** 2)
    return fold(jnp.logical_or, stored(hides))


@one_loop
def _spent(missile: Missile, share: Array, tick: Array, params: Physics) -> Missile:
    start, shift = missile.last_flight(params)
    at = start + shift * share
    burst = missile._replace(flies=jnp.bool_(False), x=at.x, y=at.y, ends=tick)
    return select(share < MISS, burst, missile)


@one_loop
def _dented(obstacle: Obstacle, right: Array, left: Array, params: Physics) -> Obstacle:
    """Return an obstacle after this damage to its two copies. On the centre line, those are one."""
    wear = params.missiles.dent / params.arena.terrain.hit_points
    wear = jnp.where(obstacle.kind == Kind.DEBRIS.value, wear, 0)

    def left_of(integrity: Array, own: Array) -> Array:
        loss = wear * jnp.where(obstacle.x == 0, jnp.maximum(right, left), own)
        return jnp.where(loss > 0, _less(integrity, loss), integrity)

    return obstacle._replace(
        right=left_of(obstacle.right, right), left=left_of(obstacle.left, left)
    )


def _less(whole: Array, loss: Array) -> Array:
    return jnp.where(whole - loss < _ROUNDING, 0, whole - loss)


def _for_each_missile(turn: Turn, count: int) -> Turn:
    """A craft's arrays get the missiles' axis before that of the modules."""

    def repeated(leaf: Array) -> Array:
        return jnp.repeat(leaf[..., None, :], count, -2) if leaf.ndim > turn.tick.ndim else leaf

    return jax.tree.map(repeated, turn)


def _by_seat_first(combine: Any, each: Array) -> Array:
    """Combine all missiles' values, in an order that rounds alike when the seats are swapped."""
    return combine(*(fold(combine, own, -1) for own in jnp.split(each, len(SEATS), axis=-1)))


def _stacked(trees: Sequence[Any], like: Array, axis: int = 0) -> Any:
    return stacked(trees, lambda each: jnp.stack(jnp.broadcast_arrays(like, *each)[1:], axis))
