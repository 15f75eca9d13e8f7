"""Missiles and shields: the parameters, the two buttons, and the flight."""

import functools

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
from rktbtl_jax.util.trees import select

_HALF_DRIFT = 20.0  # m/s: the launch speed at which a missile takes on half of the wind
_LOB_BONUS = 0.5

_Slots = tuple[Missile, ...]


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
        weapons, missiles = zip(
            *(_fired_and_flown(turn, s, self, params) for s in SEATS), strict=True
        )
        scene = turn.scene._replace(weapons=weapons, missiles=missiles)
        return after_bursts(turn._replace(scene=scene), params)

    def carried(self, position: Vec, velocity: Vec, scene: Scene, params: Physics) -> Vec:
        """Return what a shot from here has beside its own speed: this velocity, and some of the
        wind.
        """
        if not scene.wind:
            return velocity
        share = 1 / (1 + self.speed / _HALF_DRIFT)
        return velocity + wind_at(position.x, scene.wind, params.air) * share


def can_fire(weapons: Weapons, slots: _Slots, tick: Array) -> Array:
    has_a_free_slot = ~functools.reduce(jnp.logical_and, (missile.flies for missile in slots))
    return (weapons.magazine >= 1) & (tick >= weapons.reloaded) & has_a_free_slot


def _fired_and_flown(
    turn: Turn, seat: int, missiles: Missiles, params: Physics
) -> tuple[Weapons, _Slots]:
    weapons, chosen = _pressed(turn, seat, missiles, params)
    launched = _launched(turn, turn.before[seat], missiles, params)

    @one_loop
    def flown(slot: int, missile: Missile) -> Missile:
        missile = select(chosen == slot, launched, missile)
        return select(
            missile.flies & turn.playing, _flown(missile, turn.before[seat], params), missile
        )

    return weapons, tuple(flown(*each) for each in enumerate(turn.scene.missiles[seat]))


@one_loop
def _pressed(turn: Turn, seat: int, missiles: Missiles, params: Physics) -> tuple[Weapons, Array]:
    """Return a seat's weapons after its two buttons, and the slot that it fires from, or -1."""
    weapons, slots, began = turn.scene.weapons[seat], turn.scene.missiles[seat], turn.tick - 1
    can_act = turn.playing & turn.before[seat].rocket.alive
    action = jnp.where(can_act, turn.vehicles[seat].rocket.action, 0)
    fires = (action & Action.FIRE.value != 0) & can_fire(weapons, slots, began)
    shields = (action & Action.SHIELD.value != 0) & (began >= weapons.shield_ends)
    shields &= weapons.energy >= missiles.shield_cost

    fired = weapons._replace(
        magazine=weapons.magazine - 1, reloaded=began + ticks_in(missiles.reload, params)
    )
    weapons = select(fires, fired, weapons)
    shielded = weapons._replace(
        energy=weapons.energy - missiles.shield_cost,
        shield_ends=began + ticks_in(missiles.shield_time, params),
    )
    return select(shields, shielded, weapons), jnp.where(fires, _longest_free(slots), -1)


def _longest_free(slots: _Slots) -> Array:
    """Return the slot that has been free longest, so that pictures can show recent bursts."""
    best = jnp.int32(2**31 - 1), jnp.int32(-1)
    for slot, missile in enumerate(slots):
        best = select(
            ~missile.flies & (missile.ends < best[0]), (missile.ends, jnp.int32(slot)), best
        )
    return best[1]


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


def _flown(missile: Missile, shooter: Vehicle, params: Physics) -> Missile:
    away = missile.position - shooter.body.position
    fall = params.gravity * params.dt
    return missile._replace(
        x=missile.x + missile.vx * params.dt,
        y=missile.y + (missile.vy - fall / 2) * params.dt,
        vy=missile.vy - fall,
        has_left=missile.has_left | (away.squared_length() > reach_of(shooter, params) ** 2),
    )
