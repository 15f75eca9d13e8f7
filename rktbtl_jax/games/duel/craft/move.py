"""Stage 1 of a tick, for a craft."""

import jax.numpy as jnp
from jax import lax

from rktbtl_jax.games.duel.arena.scene import Scene
from rktbtl_jax.games.duel.bodies import Vehicle
from rktbtl_jax.games.duel.bounds import keep_wreck_inside
from rktbtl_jax.games.duel.craft.design import bits
from rktbtl_jax.games.duel.craft.legs import craft_footing
from rktbtl_jax.games.duel.craft.thrusters import sum_of, throttled_sum
from rktbtl_jax.games.duel.motion import Held, flown, lit_by, tallied, thrust_of
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import MAX_THRUSTERS, target_side
from rktbtl_jax.physics.body import Load
from rktbtl_jax.speed.fusion import one_loop


def move(
    vehicle: Vehicle, action: Held, seat: int, scene: Scene | None, params: Physics
) -> Vehicle:
    rocket, body, craft = vehicle[:3]
    lit, thrust = lit_by(action.mask, rocket), thrust_of(seat, scene, params)
    lit = one_loop(lambda: lit & craft.attached & craft.parts.thrusters)()
    if action.levels:
        working = lit_by(craft.attached & craft.parts.thrusters, rocket)
        powers = action.powers(working, MAX_THRUSTERS)
        (push, turn), burning = throttled_sum(craft, powers, params), sum(powers[1:], powers[0])
    else:
        push, turn = sum_of(craft, bits(lit, MAX_THRUSTERS), params)
        burning = lax.population_count(lit).astype(jnp.float32)
    feet = craft_footing(vehicle, target_side(seat), params)

    @one_loop
    def moved() -> Vehicle:
        load = Load(body.offset(push) * thrust, turn * thrust).plus(feet.load)
        end = keep_wreck_inside(flown(body, load, scene, params), ~rocket.alive, params)
        return Vehicle(tallied(rocket, end, action.mask, burning, feet, rocket.death, params), end)

    return moved()._replace(craft=craft, lit=lit, destroyed=feet.exploded)
