"""Perfectly elastic discs in a box that is centred on the origin.

Arrays are [objects, *batch]. The first objects are solid. The others are points, which meet the
solid ones and never each other. So an array over pairs is [objects, solids, *batch].
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.physics.vector import TINY, Vec, clamp
from rktbtl_jax.speed.fusion import fold, one_loop, stored
from rktbtl_jax.speed.sparing import if_needed
from rktbtl_jax.util.trees import Tree, select

NEVER = 1e30  # in seconds
_HUGE = 1e9  # in metres, or in m/s
_TOUCH = 1e-6  # of the box's half size: a smaller gap is lost in float32's rounding
_CREEP = 1e-4  # in m/s: so is the impulse from a slower approach
_FEW_SOLIDS = 8


class Discs(NamedTuple):
    position: Vec
    velocity: Vec
    radius: Array
    mass: Array
    is_there: Array  # an absent point is at rest
    corner: Vec  # [*batch]: of the box
    solids: int

    @property
    def touch(self) -> Array:
        """Objects that are this near count as touching, and those that overlap by less as apart."""
        return _TOUCH * jnp.maximum(self.corner.x, self.corner.y)

    @property
    def limit(self) -> Vec:
        """How far each centre can go from the origin."""
        return Vec(self.corner.x - self.radius, self.corner.y - self.radius)

    def moved(self, seconds: Array) -> Vec:
        return stored(self.kept_inside(self.position + self.velocity * seconds))

    def kept_inside(self, position: Vec) -> Vec:
        return Vec(clamp(position.x, self.limit.x), clamp(position.y, self.limit.y))

    def pairs(self) -> tuple[Vec, Vec, Array]:
        """Return each object's position and velocity from each solid's, and their distance at a
        touch.
        """
        return self.offsets(self.position), self.offsets(self.velocity), self.reaches(self.radius)

    def offsets(self, vectors: Vec) -> Vec:
        return jax.tree.map(lambda values: values[:, None] - values[None, : self.solids], vectors)

    def sums(self, values: Array) -> Array:
        return values[:, None] + values[None, : self.solids]

    def reaches(self, radius: Array) -> Array:
        """Return the distance at which each pair touches. It is 0 between a solid and itself."""
        is_itself = np.eye(len(radius), self.solids, dtype=bool)
        return jnp.where(
            np.expand_dims(is_itself, tuple(range(2, radius.ndim + 1))), 0, self.sums(radius)
        )

    def gathered(self, by_pair: Array, combine: Any, of_solid: Array | None = None) -> Array:
        """Combine the pairs of each object. A solid takes its pairs with points from `of_solid`."""
        own = fold(combine, by_pair, 1)
        from_points = fold(combine, (by_pair if of_solid is None else of_solid)[self.solids :])
        return jnp.concatenate([combine(own[: self.solids], from_points), own[self.solids :]])


def may_meet(discs: Discs, seconds: Array) -> Array:
    """Return false only if `coast` is right for this long. The test is cheap."""
    end, limit = discs.position + discs.velocity * seconds, discs.limit
    over = Vec(jnp.maximum(abs(end.x) - limit.x, 0), jnp.maximum(abs(end.y) - limit.y, 0))
    # A wall moves an object off its straight line by twice the overshoot.
    radius = discs.radius + 2 * (over.x + over.y)
    # `coast` knows of one bounce along each axis.
    end, radius = stored((end, jnp.where((over.x > limit.x) | (over.y > limit.y), _HUGE, radius)))

    def clearance(first: int, stop: int) -> Array:
        """Return a number below 0 for each of these objects that may meet an earlier solid."""
        own = jax.tree.map(lambda a: a[first:stop], (discs.position, end, radius))
        places = np.expand_dims(np.arange(first, stop), tuple(range(1, radius.ndim)))

        def to(solid: int) -> Array:
            other = jax.tree.map(lambda a: a[solid, None], (discs.position, end, radius))
            before, after, reach = own[0] - other[0], own[1] - other[1], own[2] + other[2]
            # The squared distance is a weighted mean of these two and its value at the start.
            gap = jnp.minimum(before.dot(after), after.squared_length()) - reach**2
            return gap if solid < first else jnp.where(solid < places, gap, 0)

        return functools.reduce(jnp.minimum, map(to, range(min(stop - 1, solids))))

    solids = discs.solids
    of_points = clearance(solids, len(radius))
    of_points = stored(jnp.where(discs.is_there[solids:], of_points, 0))
    if solids <= _FEW_SOLIDS:
        of_solids = stored([clearance(n, n + 1)[0] for n in range(1, solids)])
    else:  # spelling out every pair would take long to compile
        of_solids = [fold(jnp.minimum, stored(clearance(1, solids)))]
    return functools.reduce(jnp.minimum, of_solids, fold(jnp.minimum, of_points)) < 0


def coast(discs: Discs, seconds: Array) -> tuple[Vec, Vec]:
    """Return the positions and velocities after a time in which objects meet only walls."""

    def along(start: Array, speed: Array, limit: Array) -> tuple[Array, Array]:
        end = start + speed * seconds
        inside = clamp(end, limit)
        return clamp(2 * inside - end, limit), jnp.where((end - inside) * speed > 0, -speed, speed)

    x, vx = along(discs.position.x, discs.velocity.x, discs.limit.x)
    y, vy = along(discs.position.y, discs.velocity.y, discs.limit.y)
    return Vec(x, y), Vec(vx, vy)


def time_of_impact(offset: Vec, velocity: Vec, reach: Array) -> Array:
    """When a point that approaches the origin first comes within `reach` of it, or else NEVER."""
    approach, miss = -offset.dot(velocity), offset.cross(velocity)
    discriminant = velocity.squared_length() * reach * reach - miss * miss
    hits = (approach > _CREEP * reach) & (discriminant > 0)
    # This form of the smaller root subtracts no two large numbers.
    scale = jnp.where(hits, approach + jnp.sqrt(jnp.where(hits, discriminant, 1)), 1)
    return jnp.where(hits, jnp.maximum(offset.squared_length() - reach * reach, 0) / scale, NEVER)


def time_to_first_contact(discs: Discs) -> Array:
    by_object = fold(jnp.minimum, stored(time_of_impact(*discs.pairs())), 1)
    by_object = jnp.where(discs.is_there, jnp.minimum(by_object, _time_to_a_wall(discs)), NEVER)
    return stored(fold(jnp.minimum, stored(by_object)))


def bounce(discs: Discs) -> tuple[Vec, Array]:
    """Return the velocities after every present contact, and which objects met another."""
    has_met = stored(discs.gathered(stored(_approaches(discs) > 0), jnp.logical_or))
    # Nearly always that is one pair, which needs no further array over pairs.
    each = 1, 1 / discs.mass
    count, inverse_masses = stored([fold(jnp.add, jnp.where(has_met, a, 0)) for a in each])
    offset, velocity = _less_the_others((discs.position, discs.velocity), has_met)
    push = _push(-offset.dot(velocity), offset, inverse_masses)
    after = discs.velocity + offset * jnp.where(has_met & (count == 2), push / discs.mass, 0)
    after = if_needed(count > 2, lambda: _bounced_together(discs), after)

    def off_a_wall(at: Array, speed: Array, limit: Array) -> Array:
        return jnp.where((abs(at) > limit - discs.touch) & (at * speed > 0), -speed, speed)

    return stored(jax.tree.map(off_a_wall, discs.position, after, discs.limit)), has_met


def safe_times(discs: Discs) -> Array:
    """Return how long each object can fly on without overlap, wherever each of the others stops."""
    offset, _, reach = discs.pairs()
    distance = offset.length()
    normal, velocity = offset * (1 / distance), discs.velocity
    own = -normal.dot(Vec(velocity.x[:, None], velocity.y[:, None]))
    other = normal.dot(Vec(velocity.x[None, : discs.solids], velocity.y[None, : discs.solids]))
    # Along the line of their centres, the two together cover no more than the gap.
    closing = jnp.maximum(own, 0) + jnp.maximum(other, 0)
    seconds = jnp.maximum(distance - reach, 0) / jnp.maximum(closing, TINY)
    limits = [
        jnp.where((speed > 0) & discs.is_there[:, None], seconds, NEVER) for speed in (own, other)
    ]
    return jnp.minimum(discs.gathered(limits[0], jnp.minimum, limits[1]), _time_to_a_wall(discs))


def pushed_apart(discs: Discs) -> Vec:
    """Positions in which solids that overlap, as a user can place them, overlap less or not."""
    solids = jax.tree.map(lambda leaf: leaf[: discs.solids], discs.pairs())
    offset, _, reach = solids
    distance = offset.length()
    depth = jnp.where(reach - distance > discs.touch, reach - distance, 0)
    # Two with one centre have no line between them, and so part along y.
    index = np.arange(discs.solids, dtype=np.float32)
    order = np.expand_dims(np.sign(index[:, None] - index), tuple(range(2, depth.ndim)))
    normal = select(distance > 2 * TINY, offset * (1 / distance), Vec.of(0 * order, order))
    points = [(0, len(discs.is_there) - discs.solids)] + [(0, 0)] * (depth.ndim - 2)
    shift = jax.tree.map(lambda a: jnp.pad(fold(jnp.add, a * depth / 2, 1), points), normal)
    return discs.kept_inside(discs.position + shift)


def _approaches(discs: Discs) -> Array:
    """Return, for each pair that touches and closes in, its closing speed times its distance."""
    offset, velocity, reach = discs.pairs()
    touches = (offset.squared_length() < (reach + discs.touch) ** 2) & discs.is_there[:, None]
    return jnp.where(touches, jnp.maximum(-offset.dot(velocity), 0), 0)


def _less_the_others(values: Tree, is_of_the_pair: Array) -> Tree:
    """Return, for each of two objects, its own values less the other's."""

    def highest(each: Array) -> Array:
        return fold(jnp.maximum, jnp.where(is_of_the_pair, each, -_HUGE))

    def difference(own: Array, high: Array, negated_low: Array) -> Array:
        return jnp.where(own == high, own + negated_low, own - high)

    ends = jax.tree.map(highest, values), jax.tree.map(lambda each: highest(-each), values)
    return jax.tree.map(difference, values, *stored(ends))


def _push(approach: Array, offset: Vec, inverse_masses: Array) -> Array:
    """Return the impulse of an elastic collision, as a multiple of the offset."""
    return 2 * approach / (offset.squared_length() * inverse_masses + TINY)


def _bounced_together(discs: Discs) -> Vec:
    """Each pair gets the impulse that it would get alone. No order of pairs is needed.

    Where pairs share an object, that would change the energy, so all are scaled alike to keep it.
    """
    offset, approach, inverse_mass = (
        discs.offsets(discs.position),
        _approaches(discs),
        1 / discs.mass,
    )
    push = _push(approach, offset, discs.sums(inverse_mass))
    x, y, work = one_loop(lambda: (offset.x * push, offset.y * push, push * approach))()
    total = Vec(discs.gathered(x, jnp.add, -x), discs.gathered(y, jnp.add, -y))
    total, work = stored((total, discs.gathered(work, jnp.add)))  # this counts each pair twice
    gained = fold(jnp.add, total.squared_length() * inverse_mass)
    scale = stored(fold(jnp.add, work) / jnp.where(gained > 0, gained, 1))
    return discs.velocity + total * (scale * inverse_mass)


def _time_to_a_wall(discs: Discs) -> Array:
    def along(at: Array, speed: Array, limit: Array) -> Array:
        room = jnp.maximum(limit - jnp.where(speed > 0, at, -at), 0)
        return jnp.where(abs(speed) > TINY, room / jnp.maximum(abs(speed), TINY), NEVER)

    times = jax.tree.map(along, discs.position, discs.velocity, discs.limit)
    return jnp.minimum(times.x, times.y)
