"""What a ship observes. In its own frame x is ahead and y to its left, and team 1 is mirrored."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.fields import Field, Observed, hidden, value_of
from rktbtl_jax.games.soccer.params import MAX_TEAM_SIZE, Physics, side_of
from rktbtl_jax.games.soccer.state import Ball, Moving, State
from rktbtl_jax.physics.vector import Vec, clamp, direction
from rktbtl_jax.speed.fusion import one_loop, stored
from rktbtl_jax.util.trees import select

_LENGTH, _SPEED = 100.0, 50.0  # the scales, in m and m/s
_NEAR = 25.0  # in m: the distance at which `near` is a half
_ABSENT = 1e30
# Others are ranked by their distance from this point, just off the ship's centre. So two that
# stand symmetrically are told apart by their places, and never by their seats.
_RANKED_FROM = 0.01, 0.004
_OTHERS = {"mate": MAX_TEAM_SIZE - 1, "opponent": MAX_TEAM_SIZE, "bullet": 4}
_USUAL_OTHERS = {"mate": 2, "opponent": 3, "bullet": 2}


class ObjectObservation(NamedTuple):
    """Another object, as a ship sees it. All its numbers are 0 if it is absent."""

    position: Vec
    velocity: Vec
    near: Array


class Observation:
    """Works out each part of a seat's observation once, and only if a field reads it."""

    def __init__(self, state: State, seat: int, params: Physics) -> None:
        self.state, self.seat, self.params = state, seat, params
        self.ship, self.team = state.ships[seat], params.teams[seat]
        self.side, self.ahead = side_of(self.team), stored(direction(self.ship.heading))
        self._ranked: dict[tuple[str, int], list[Any]] = {}

    def turned(self, vector: Vec) -> Vec:
        own = vector.seen_along(self.ahead)
        return Vec(own.x, own.y if self.side > 0 else -own.y)

    @functools.cached_property
    def velocity(self) -> Vec:
        return self.turned(self.ship.velocity)

    @functools.cached_property
    def ball(self) -> ObjectObservation:
        return self._seen(self.state.ball, True)

    @functools.cached_property
    def to_ball(self) -> Vec:
        return self.ball.position.unit()

    @functools.cached_property
    def goal(self) -> Vec:
        return self.turned(Vec(self.side * self.params.goal_x - self.ship.x, -self.ship.y))

    @functools.cached_property
    def own_goal(self) -> Vec:
        return self.turned(Vec(-self.side * self.params.goal_x - self.ship.x, -self.ship.y))

    @functools.cached_property
    def ball_to_goal(self) -> Vec:
        return (self.goal - self.ball.position).unit()

    def aim(self) -> Array:
        shot = Vec(self.params.bullet_speed - self.ball.velocity.x, -self.ball.velocity.y)
        ball = self.ball.position.seen_along(shot.unit())
        return jnp.where(
            ball.x > 0, clamp(ball.y / self.params.ball_radius, 2), 2 * jnp.sign(ball.y)
        )

    def free_bullets(self) -> Any:
        return sum((~b.flies).astype(jnp.float32) for b in self.state.bullets[self.seat])

    def mates_nearer(self) -> Any:
        def to_ball(ship: Moving) -> Array:
            return (ship.position - self.state.ball.position).squared_length()

        return sum((to_ball(mate) < to_ball(self.ship)) * 1.0 for mate, _ in self._all("mate"))

    def nearest(self, kind: str, place: int) -> ObjectObservation:
        count = _USUAL_OTHERS[kind] if place <= _USUAL_OTHERS[kind] else _OTHERS[kind]
        if (kind, count) not in self._ranked:
            ahead, left = _RANKED_FROM
            origin = (
                self.ship.position + self.ahead * ahead + self.ahead.left() * (self.side * left)
            )
            self._ranked[kind, count] = _ranked(stored(origin), self._all(kind), count)
        if place > len(ranked := self._ranked[kind, count]):
            return ObjectObservation(Vec.of(0, 0), Vec.of(0, 0), jnp.float32(0))
        squared_distance, other = ranked[place - 1]
        return self._seen(other, squared_distance < _ABSENT)

    def _all(self, kind: str) -> list[tuple[Moving, Any]]:
        """Return each object of a kind, with whether it is there."""
        if kind == "bullet":
            return [(b, b.flies) for own in self.state.bullets for b in own]
        seats = self.params.seats_of(self.team if kind == "mate" else 1 - self.team)
        return [(self.state.ships[seat], True) for seat in seats if seat != self.seat]

    def _seen(self, other: Moving, is_there: Any) -> ObjectObservation:
        position = self.turned(other.position - self.ship.position)
        velocity = self.turned(other.velocity - self.ship.velocity)
        seen = ObjectObservation(
            position, velocity, _NEAR**2 / (_NEAR**2 + position.squared_length())
        )
        return jax.tree.map(lambda value: jnp.where(is_there, value, 0), seen)


@functools.partial(jax.jit, static_argnames="count")
@one_loop
def _ranked(origin: Vec, others: Sequence[tuple[Moving, Any]], count: int) -> list[Any]:
    """Return the nearest few with their squared distances, by a branchless insertion sort."""
    ranked: list[Any] = []
    for other, is_there in others:
        distance = jnp.where(is_there, (other.position - origin).squared_length(), _ABSENT)
        new = distance, Ball(other.x, other.y, other.vx, other.vy)
        for place, old in enumerate(ranked):
            ranked[place], new = select(new[0] < old[0], (new, old), (old, new))
        ranked = [*ranked, new][:count]
    return ranked


def _vector(
    name: str, scale: float, unit: str, meaning: str, read: Callable[[Observation], Vec]
) -> dict[str, Field]:
    return {
        f"{name}x": Field(scale, unit, meaning, lambda view: read(view).x),
        f"{name}y": Field(scale, unit, meaning, lambda view: read(view).y),
    }


def _other(name: str, read: Callable[[Observation], ObjectObservation]) -> dict[str, Field]:
    return {
        **_vector(
            f"{name}_", _LENGTH, "m", "its position, from the ship", lambda v: read(v).position
        ),
        **_vector(
            f"{name}_v", _SPEED, "m/s", "its velocity, less the ship's", lambda v: read(v).velocity
        ),
        f"{name}_near": Field(1, "", "1 / (1 + (distance / 25 m)^2)", lambda v: read(v).near),
    }


def _others(counts: dict[str, int]) -> dict[str, Field]:
    fields: dict[str, Field] = {}
    for kind, most in counts.items():
        for place in range(1, most + 1):
            fields |= _other(
                f"{kind}_{place}", functools.partial(Observation.nearest, kind=kind, place=place)
            )
    return fields


_OWN = {
    **_vector("v", _SPEED, "m/s", "the ship's velocity", lambda v: v.velocity),
    **_other("ball", lambda v: v.ball),
    **_vector("goal_", _LENGTH, "m", "the goal that it attacks", lambda v: v.goal),
    **_vector("own_goal_", _LENGTH, "m", "the goal that it defends", lambda v: v.own_goal),
    **_vector(
        "upfield_",
        1,
        "",
        "the direction of the far end wall",
        lambda v: Vec(v.side * v.ahead.x, -v.ahead.y),
    ),
    "far_wall": Field(
        _LENGTH,
        "m",
        "to the wall behind the goal that it attacks",
        lambda v: v.params.width / 2 - v.side * v.ship.x,
    ),
    "own_wall": Field(
        _LENGTH,
        "m",
        "to the wall behind its own goal",
        lambda v: v.params.width / 2 + v.side * v.ship.x,
    ),
    "top_wall": Field(_LENGTH, "m", "to the wall at +y", lambda v: v.params.height / 2 - v.ship.y),
    "bottom_wall": Field(
        _LENGTH, "m", "to the wall at -y", lambda v: v.params.height / 2 + v.ship.y
    ),
    "reload": Field(1, "s", "until the gun is loaded", lambda v: v.ship.reload_ticks * v.params.dt),
    "free_bullets": Field(2, "", "its bullets that are not in flight", Observation.free_bullets),
    "goals_for": Field(3, "", "the goals of its team", lambda v: v.state.goals[v.team]),
    "goals_against": Field(
        3, "", "the goals of the other team", lambda v: v.state.goals[1 - v.team]
    ),
    "time_left": Field(
        120,
        "s",
        "until the time limit; under 0 in extra time",
        lambda v: (v.params.regular_ticks - v.state.tick) * v.params.dt,
    ),
}
# These follow from the others, and help a small network.
_HINTS = {
    **_vector("to_ball_", 1, "", "the direction of the ball", lambda v: v.to_ball),
    **_vector(
        "ball_to_goal_", 1, "", "the direction from the ball to the goal", lambda v: v.ball_to_goal
    ),
    "aim": Field(1, "ball radii", "from a shot's path to the ball, up to 2", Observation.aim),
    "mates_nearer": Field(2, "", "the mates that are nearer to the ball", Observation.mates_nearer),
}
FIELDS = _OWN | _others(_OTHERS) | _HINTS
HINT_FIELDS = tuple(_HINTS)
DEFAULT_FIELDS = (*_OWN, *_others(_USUAL_OTHERS))


def observed(state: State, seat: int, params: Physics) -> dict[str, Callable[[], Array]]:
    view = Observation(state, seat, params)
    return {name: functools.partial(_scaled, field, view) for name, field in FIELDS.items()}


def groups(team_size: int) -> dict[str, range]:
    """Return the numbers of each kind of object: all ships, and at least the default ones."""
    counts = {"mate": team_size - 1, "opponent": team_size}
    return {
        kind: range(1, max(usual, counts.get(kind, 0)) + 1) for kind, usual in _USUAL_OTHERS.items()
    }


def within_sight(observed: Observed, team_size: int, sight: float) -> Observed:
    """Return the fields with each ship, bullet or ball out of sight as if it were absent."""

    def are_near(*things: str) -> Array:
        near = (value_of(observed, f"{thing}_near") for thing in things)
        least = functools.reduce(jnp.minimum, near)
        return least >= _NEAR**2 / (_NEAR**2 + sight**2)

    things = {name: (name.rpartition("_")[0],) for name in _others(_OTHERS)}
    things |= {name: ("ball",) for name in FIELDS if "ball" in name or name == "aim"}
    mates = [f"mate_{place}" for place in range(1, team_size)]
    needed = {**things, "mates_nearer": ("ball", *mates)}
    return hidden(observed, {n: functools.partial(are_near, *each) for n, each in needed.items()})


def _scaled(field: Field, view: Observation) -> Array:
    return field.read(view) * (1 / field.scale)
