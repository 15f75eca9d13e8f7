"""The bundled scripted teams. Each ship decides alone, from the state that all of them see."""

import functools
from collections.abc import Callable

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.soccer.params import Physics
from rktbtl_jax.games.soccer.pilots.cockpit import Cockpit
from rktbtl_jax.games.soccer.pilots.flying import ball_ahead, get_behind, ram, ram_kick, velocity_to
from rktbtl_jax.games.soccer.pilots.shooting import shoot_or_fly, shot_kick, shot_range
from rktbtl_jax.games.soccer.state import Moving, State
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.util.promotion import usual_promotion
from rktbtl_jax.util.trees import select


def _pilot(plan: Callable[[Cockpit], Array]) -> Callable[..., Array]:
    @usual_promotion()
    def fly(key: Array, state: State, seat: int, params: Physics) -> Array:
        action = plan(Cockpit.of(state, seat, params)).astype(jnp.int32)
        return params.mirror_action(action, seat)

    # Named as the module knows it, so that it can be pickled.
    fly.__name__ = fly.__qualname__ = plan.__name__.removeprefix("_")
    fly.__doc__ = plan.__doc__
    return fly


def _chaser(cockpit: Cockpit) -> Array:
    """Every ship rams the ball, and none fires."""
    return ram(cockpit)


def _striker(cockpit: Cockpit) -> Array:
    """Every ship gets behind the ball and shoots it, off a wall if it has no straight shot."""
    return _play(_attack(cockpit), True, cockpit)


def _squad(cockpit: Cockpit) -> Array:
    """The best placed ship attacks, the one nearest home keeps goal, and the others cover."""
    ship, ball = cockpit.ship, cockpit.ball
    spot = ball.position - (cockpit.goal - ball.position).unit() * (3 * cockpit.contact)

    def to_the_spot(each: Moving) -> Array:
        return (each.position - spot).squared_length()

    def to_home(each: Moving) -> Array:
        return (each.position - cockpit.own_goal).squared_length()

    best = functools.reduce(jnp.minimum, map(to_the_spot, [ship, *cockpit.mates]))
    is_attacker, is_keeper = jnp.bool_(True), jnp.bool_(True)
    for mate in cockpit.mates:
        is_attacker &= to_the_spot(ship) <= to_the_spot(mate)
        is_keeper &= (to_home(ship) <= to_home(mate)) | (to_the_spot(mate) <= 1.001 * best)
    velocity = select(is_keeper, _keep_goal(cockpit), _cover(cockpit))
    return _play(select(is_attacker, _attack(cockpit), velocity), is_attacker, cockpit)


def _play(velocity: Vec, may_ram: Array | bool, cockpit: Cockpit) -> Array:
    """Fly at this velocity and shoot when there is a chance, or ram if the guns are too weak."""
    params = cockpit.params
    push = cockpit.best_push(cockpit.ball, shot_kick(params))
    rams = may_ram & (4 * shot_kick(params) < ram_kick(params) * jnp.maximum(params.reload, 1))
    return jnp.where(rams, ram(cockpit), shoot_or_fly(velocity, push, cockpit))


def _attack(cockpit: Cockpit) -> Vec:
    ball = ball_ahead(cockpit.ship, cockpit)
    push = cockpit.best_push(ball, shot_kick(cockpit.params))
    distance = jnp.minimum(2.5 * cockpit.contact, 0.7 * shot_range(cockpit.params))
    return get_behind(ball, push, distance, cockpit)


def _keep_goal(cockpit: Cockpit) -> Vec:
    """Return a place between the ball and the goal, which is further out while the ball is far."""
    way = ball_ahead(cockpit.ship, cockpit).position - cockpit.own_goal
    return velocity_to(cockpit.own_goal + way * 0.3, cockpit.ball.velocity * 0.3, cockpit)


def _cover(cockpit: Cockpit) -> Vec:
    """Return a place behind the attacker and to one side of it, within shot of the ball."""
    ball = ball_ahead(cockpit.ship, cockpit)
    onward = (cockpit.goal - ball.position).unit()
    side = jnp.where(onward.cross(cockpit.ship.position - ball.position) > 0, 1, -1)
    place = ball.position + (Vec.of(-0.6, 0.25 * side) * shot_range(cockpit.params)).rotated(onward)
    return velocity_to(cockpit.on_the_pitch(place, cockpit.contact), ball.velocity, cockpit)


chaser, striker, squad = map(_pilot, (_chaser, _striker, _squad))
PILOTS = {fly.__name__: fly for fly in (chaser, striker, squad)}
