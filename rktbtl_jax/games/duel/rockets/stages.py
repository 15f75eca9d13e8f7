"""The `Stages` of a tick for rockets. An arena takes two, and the plain field any number."""

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.arena.feature import Hit
from rktbtl_jax.games.duel.arena.scene import Scene
from rktbtl_jax.games.duel.bodies import Vehicle
from rktbtl_jax.games.duel.bounds import death_outside, keep_nose_inside, keep_wreck_inside
from rktbtl_jax.games.duel.feet import footing
from rktbtl_jax.games.duel.motion import Held, flown, lit_by, tallied, thrust_of
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import Action, Death, target_side
from rktbtl_jax.games.duel.rockets.first_touch import stop_at_first_touch
from rktbtl_jax.games.duel.rockets.hull import HULL as HULL
from rktbtl_jax.games.duel.rockets.hull_contact import meet_each_other
from rktbtl_jax.games.duel.rockets.nearness import may_touch
from rktbtl_jax.games.duel.rockets.solid_contact import meet_solids
from rktbtl_jax.physics.body import Load
from rktbtl_jax.speed.fusion import one_loop
from rktbtl_jax.speed.sparing import where_needed


@one_loop
def move(
    vehicle: Vehicle, action: Held, seat: int, scene: Scene | None, params: Physics
) -> Vehicle:
    rocket, body = vehicle[:2]
    if action.levels:
        left, right = action.powers(lit_by(Action.BOTH.value, rocket), 2)
    else:
        lit = lit_by(action.mask, rocket)
        left, right = (lit & 1).astype(jnp.float32), (lit >> 1 & 1).astype(jnp.float32)
    thrust = thrust_of(seat, scene, params)
    boost = Load(
        force=body.up * ((left + right) * thrust),
        torque=(right - left) * (thrust * params.booster_offset),
    )
    feet = footing(vehicle, target_side(seat), params)
    body = flown(body, boost.plus(feet.load), scene, params)

    death = jnp.where(feet.exploded, Death.FEET.value, death_outside(body, params))
    death = jnp.where(rocket.alive, death, rocket.death)
    body = keep_nose_inside(body, death == Death.NONE.value, params)
    body = keep_wreck_inside(body, ~rocket.alive, params)
    return Vehicle(tallied(rocket, body, action.mask, left + right, feet, death, params), body)


def collide(
    before: Sequence[Vehicle],
    moved: Sequence[Vehicle],
    scene: Scene | None,
    playing: Array,
    tick: Array,
    params: Physics,
) -> tuple[Sequence[Vehicle], Sequence[Hit]]:
    given = before, moved, scene, tick, params
    is_near = one_loop(lambda: playing & may_touch(before, moved, scene, params))()
    misses: Sequence[Hit] = [Hit.none(is_near.shape) for _ in moved if scene and scene.obstacles]
    return where_needed(is_near, _collide, given, (moved, misses), harmless=True, chunk=128)


def _collide(
    before: Sequence[Vehicle],
    moved: Sequence[Vehicle],
    scene: Scene | None,
    tick: Array,
    params: Physics,
) -> tuple[Sequence[Vehicle], Sequence[Hit]]:
    params = params.spread_over(tick)
    vehicles, dropped = stop_at_first_touch(before, moved, scene, params)
    vehicles, closing = meet_each_other(before, vehicles, dropped, params)
    return meet_solids(vehicles, dropped.by_solids, closing, scene, params)


def break_up(
    vehicle: Vehicle, seat: int, scene: Scene | None, playing: Array, params: Physics
) -> Vehicle:
    return vehicle  # a wreck stays in one piece
