"""Ways to start a match."""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.errors import InputTypeError
from rktbtl_jax.game.arena.scene import Scene
from rktbtl_jax.game.arena.stages import first_scene
from rktbtl_jax.game.batch import params_axes
from rktbtl_jax.game.bodies import Flyer
from rktbtl_jax.game.feet import staged_feet_under
from rktbtl_jax.game.params import Params, params_for
from rktbtl_jax.game.state import SEATS, Death, Rocket, State, target_side
from rktbtl_jax.physics.vector import wrap


def reset(key: Array, params: Params | None = None, *, arena_key: Array | None = None) -> State:
    """Start a duel: each rocket high above the other's target, moved by up to `spawn_jitter`.

    The key decides the arena too, unless `arena_key` does, as for a rematch.
    """
    params = params_for((), params)
    return place(*_on_their_marks(key, params), params, arena_key=_either(arena_key, key))


def _on_their_marks(key: Array, params: Params) -> tuple[Rocket, Rocket]:
    jitter = params.spawn_jitter * jax.random.uniform(key, (2 * len(SEATS),), jnp.float32, -1, 1)
    a, b = (
        Rocket(
            x=jitter[2 * seat] - target_side(seat) * params.pad_x,
            y=jitter[2 * seat + 1] + params.start_y,
        )
        for seat in SEATS
    )
    return a, b


def reset_solo(
    key: Array, params: Params | None = None, seat: int = 0, *, arena_key: Array | None = None
) -> State:
    """Start the solo task: `seat` flies, and the other lies dead in the corner behind it."""
    params = params_for((), params)
    side = target_side(seat)
    wreck = Rocket(
        x=-side * (params.arena_half_width - params.hull_radius),
        y=params.hull_radius,
        theta=-side * math.pi / 2,
        death=Death.GROUND,
    )
    rockets = [wreck, wreck]
    rockets[seat] = _on_their_marks(key, params)[seat]
    return place(rockets[0], rockets[1], params, arena_key=_either(arena_key, key))


def place(
    a: Rocket, b: Rocket, params: Params | None = None, *, arena_key: Array | None = None
) -> State:
    """Stage a match at tick 0, with `a` in seat 0 and `b` in seat 1, in that key's arena."""
    for rocket in (a, b):
        if not isinstance(rocket, Rocket):
            raise InputTypeError(f"place takes two Rockets, not a {type(rocket).__name__}")
    batch = jnp.broadcast_shapes(*{jnp.shape(leaf) for leaf in jax.tree.leaves((a, b))})
    params = params_for(batch, params)
    scene = params.arena and _scene(_either(arena_key, jax.random.key(0)), params)
    return _place(a, b, scene, params)


def _either(key: Array | None, otherwise: Array) -> Array:
    return otherwise if key is None else key


@jax.jit
def _scene(key: Array, params: Params) -> Any:
    """For one key or a batch of them, and one set of parameters or a batch."""
    is_batch = jax.random.key_data(key).ndim > 1
    if is_batch or params.shape:
        return jax.vmap(_scene, (0 if is_batch else None, params_axes(params)))(key, params)
    return params.arena and first_scene(key, params.arena, params)


@jax.jit
def _place(a: Rocket, b: Rocket, scene: Scene | None, params: Params) -> State:
    def complete(rocket: Rocket) -> Rocket:
        # Built anew, since a rocket that came through `tree.map` may hold any types.
        rocket = Rocket(**vars(rocket))
        fuel = params.fuel if rocket.fuel is None else rocket.fuel
        rocket = rocket.replace(fuel=fuel, theta=wrap(rocket.theta))
        return rocket.replace(feet_under=staged_feet_under(Flyer.of(rocket, params).body, params))

    state = State(
        rockets=(complete(a), complete(b)), tick=jnp.int32(0), outcome=jnp.int32(0), arena=scene
    )
    leaves, structure = jax.tree.flatten(state)
    return jax.tree.unflatten(structure, jnp.broadcast_arrays(*leaves))
