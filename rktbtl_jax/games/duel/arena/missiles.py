"""Missiles and shields: the parameters, the two buttons, and the flight."""

import functools
from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.record import count, number
from rktbtl_jax.games.duel.arena.air import wind_at
from rktbtl_jax.games.duel.arena.bursts import after_bursts
from rktbtl_jax.games.duel.arena.chance import ticks_in
from rktbtl_jax.games.duel.arena.feature import Feature, Turn
from rktbtl_jax.games.duel.arena.scene import Scene
from rktbtl_jax.games.duel.arena.space import reach_of
from rktbtl_jax.games.duel.arena.weapons import Missile, Weapons
from rktbtl_jax.games.duel.bodies import Vehicle
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import SEATS, Action
from rktbtl_jax.physics.vector import TINY, Vec
from rktbtl_jax.speed.fusion import one_loop
from rktbtl_jax.speed.sparing import where_needed
from rktbtl_jax.trees import select

_HALF_DRIFT = 20.0  # m/s: the launch speed at which a missile takes on half of the wind
_LOB_BONUS = 0.5

_Slots = tuple[Missile, ...]
_Presses = tuple[Array, Array]  # whether a seat fires, and whether it raises its shield


class Missiles(Feature, field_kind="missile parameter"):
    speed: Array = number(18.0, "m/s", 0, 1000, "at launch, beside the rocket's own")
    range: Array = number(20.0, "m", 0.01, 1e6, "it bursts this far to the side of its launch")
    lifetime: Array = number(6.0, "s", 0.001, 1e6, "or after this long")
    damage: Array = number(0.5, "", 0, 100, "share of full health that a flat shot takes")
    ring: Array = number(1.5, "m", 0, 1000, "width of each of the two rings of splash")
    dent: Array = number(4.2, "m/s", 0, 1e6, "hit points that debris loses to a damage of 1")
    magazine: Array = number(15.0, "", 0, 1e6, "missiles at the start")
    reload: Array = number(0.2, "s", 0.001, 1e6, "from one launch to the next")
    energy: Array = number(50.0, "", 0, 1e6, "at the start")
    shield_cost: Array = number(25.0, "", 0, 1e6, "energy that raising a shield takes")
    shield_time: Array = number(1.0, "s", 0.001, 1e6, "for which a shield stays up")
    jar_share: Array = number(0.5, "", 0, 1, "share of jars that are a surge or an overdrive")
    surge_share: Array = number(0.5, "", 0, 1, "share of those that are a surge")
    surge: Array = number(6.0, "", 0, 1e6, "missiles that a surge adds")
    overdrive: Array = number(50.0, "", 0, 1e6, "energy that an overdrive adds")
    in_flight: int = count(3, 1, 8, "most that a seat has in the air")

    def start(self, scene: Scene, params: Physics) -> Scene:
        weapons = Weapons(self.magazine, self.energy, jnp.int32(0), jnp.int32(0))
        return scene._replace(
            health=(jnp.float32(1),) * len(SEATS),
            weapons=(weapons,) * len(SEATS),
            missiles=((Missile.unused(),) * self.in_flight,) * len(SEATS),
        )

    def act(self, turn: Turn, params: Physics) -> Turn:
        scene, presses = turn.scene, _presses(turn, self)
        needed = functools.reduce(jnp.logical_or, (press for seat in presses for press in seat))
        given, idle = (turn, presses, self, params), (scene.weapons, scene.missiles)
        weapons, missiles = where_needed(needed, _pressed, given, idle, harmless=True, handful=128)
        flown = tuple(
            tuple(_flown(missile, turn.before[seat], turn.playing, params) for missile in slots)
            for seat, slots in enumerate(missiles)
        )
        scene = scene._replace(weapons=weapons, missiles=flown)
        return after_bursts(turn._replace(scene=scene), params)

    def carried(self, position: Vec, velocity: Vec, scene: Scene, params: Physics) -> Vec:
        """What a shot from here has beside its own speed: this velocity, and some of the wind."""
        if not scene.wind:
            return velocity
        share = 1 / (1 + self.speed / _HALF_DRIFT)
        return velocity + wind_at(position.x, scene.wind, params.air) * share


def can_fire(weapons: Weapons, slots: _Slots, tick: Array) -> Array:
    has_a_free_slot = ~functools.reduce(jnp.logical_and, (missile.flies for missile in slots))
    return (weapons.magazine >= 1) & (tick >= weapons.reloaded) & has_a_free_slot


@one_loop
def _presses(turn: Turn, missiles: Missiles) -> list[_Presses]:
    """Those that take effect."""

    def of(seat: int) -> _Presses:
        weapons, began = turn.scene.weapons[seat], turn.tick - 1
        can_act = turn.playing & turn.before[seat].rocket.alive
        action = jnp.where(can_act, turn.vehicles[seat].rocket.action, 0)
        can_shield = (weapons.energy >= missiles.shield_cost) & (began >= weapons.shield_ends)
        return (
            (action & Action.FIRE.value != 0) & can_fire(weapons, turn.scene.missiles[seat], began),
            (action & Action.SHIELD.value != 0) & can_shield,
        )

    return [of(seat) for seat in SEATS]


def _pressed(
    turn: Turn, presses: Sequence[_Presses], missiles: Missiles, params: Physics
) -> tuple[tuple[Weapons, ...], tuple[_Slots, ...]]:
    scene, began = turn.scene, turn.tick - 1
    weapons, in_the_air = [], []
    for seat, (fires, shields) in enumerate(presses):
        weapons.append(_paid(scene.weapons[seat], fires, shields, began, missiles, params))
        launched = _launched(turn, turn.before[seat], missiles, params)
        in_the_air.append(_in_a_free_slot(launched, fires, scene.missiles[seat]))
    return tuple(weapons), tuple(in_the_air)


@one_loop
def _paid(
    weapons: Weapons, fires: Array, shields: Array, tick: Array, missiles: Missiles, params: Physics
) -> Weapons:
    fired = weapons._replace(
        magazine=weapons.magazine - 1, reloaded=tick + ticks_in(missiles.reload, params)
    )
    weapons = select(fires, fired, weapons)
    shielded = weapons._replace(
        energy=weapons.energy - missiles.shield_cost,
        shield_ends=tick + ticks_in(missiles.shield_time, params),
    )
    return select(shields, shielded, weapons)


@one_loop
def _launched(turn: Turn, vehicle: Vehicle, missiles: Missiles, params: Physics) -> Missile:
    body = vehicle.body
    nose = body.position + body.up * turn.hull.nose(vehicle.craft, params)
    windless = body.up * missiles.speed + body.velocity
    velocity = missiles.carried(body.position, windless, turn.scene, params)
    steepness = windless.y**2 / (windless.squared_length() + TINY)
    return Missile(
        flies=jnp.bool_(True),
        x=nose.x,
        y=nose.y,
        vx=velocity.x,
        vy=velocity.y,
        launch_x=nose.x,
        damage=missiles.damage * (1 + _LOB_BONUS * steepness),
        ends=turn.tick - 1 + ticks_in(missiles.lifetime, params),
        has_left=jnp.bool_(False),
    )


def _in_a_free_slot(launched: Missile, fires: Array, slots: _Slots) -> _Slots:
    """The one that has been free longest, so that a picture can still show a recent burst."""
    oldest, chosen = jnp.int32(2**31 - 1), jnp.int32(-1)
    for index, missile in enumerate(slots):
        is_older = fires & ~missile.flies & (missile.ends < oldest)
        oldest, chosen = select(is_older, (missile.ends, jnp.int32(index)), (oldest, chosen))
    return tuple(one_loop(select)(chosen == i, launched, old) for i, old in enumerate(slots))


@one_loop
def _flown(missile: Missile, shooter: Vehicle, playing: Array, params: Physics) -> Missile:
    away = missile.position - shooter.body.position
    fall = params.gravity * params.dt
    later = missile._replace(
        x=missile.x + missile.vx * params.dt,
        y=missile.y + (missile.vy - fall / 2) * params.dt,
        vy=missile.vy - fall,
        has_left=missile.has_left | (away.squared_length() > reach_of(shooter, params) ** 2),
    )
    return select(missile.flies & playing, later, missile)
