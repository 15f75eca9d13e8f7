"""Ways to start a match."""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.batch import params_axes, repeated
from rktbtl_jax.core.engine import no_action, started
from rktbtl_jax.core.game import params_or_defaults
from rktbtl_jax.games.duel.arena.scene import Scene
from rktbtl_jax.games.duel.bodies import Vehicle
from rktbtl_jax.games.duel.craft.design import Modules
from rktbtl_jax.games.duel.craft.legs import staged_legs_under
from rktbtl_jax.games.duel.craft.starting import first_modules
from rktbtl_jax.games.duel.craft.state import Craft
from rktbtl_jax.games.duel.craft.structure import built
from rktbtl_jax.games.duel.feet import staged_feet_under
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import MAX_MODULES, SEATS, Death, Rocket, target_side
from rktbtl_jax.games.duel.state import State
from rktbtl_jax.physics.vector import wrap
from rktbtl_jax.util.errors import InputTypeError
from rktbtl_jax.util.promotion import usual_promotion


def duel_start(key: Array, params: Physics) -> State:
    """Return the true start of a duel.

    Each rocket high above the other's target. The key decides the arena and drawn craft too.
    """
    return _staged(*_on_their_marks(key, params), key, params)


def _on_their_marks(key: Array, params: Physics) -> tuple[Rocket, Rocket]:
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
    key: Array, params: Physics | None = None, seat: int = 0, *, arena_key: Array | None = None
) -> State:
    """Start the solo task: `seat` flies, and the other lies dead in the corner behind it."""
    params = params_or_defaults(Physics, params)
    if not isinstance(params, Physics):
        return started(params, params.reset_solo(key))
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
    a: Rocket, b: Rocket, params: Physics | None = None, *, arena_key: Array | None = None
) -> State:
    """Stage a match at tick 0, with `a` in seat 0 and `b` in seat 1, in that key's arena."""
    for rocket in (a, b):
        if not isinstance(rocket, Rocket):
            raise InputTypeError(f"place takes two Rockets, not a {type(rocket).__name__}")
    batch = jnp.broadcast_shapes(*{jnp.shape(leaf) for leaf in jax.tree.leaves((a, b))})
    params, key = params_or_defaults(Physics, params, batch), _either(arena_key, jax.random.key(0))
    state = _staged(a, b, key, params)
    if params.name == Physics.name:
        return state
    # A variant's own fields are as it starts them.
    one = jax.tree.map(lambda leaf: leaf.ravel()[0], params)
    own = repeated(started(one, one.reset(jax.random.key(0))), state.tick.shape)
    return own.replace(**vars(state))


def restaged(state: State, a: Rocket, b: Rocket, params: Physics) -> State:
    """Return a start with other rockets, in the same arena and the same craft."""
    modules = tuple(craft.modules for craft in state.craft or ())
    staged = _place(a, b, None, modules, params)
    return state.replace(rockets=staged.rockets, craft=staged.craft)


def _staged(a: Rocket, b: Rocket, key: Array, params: Physics) -> State:
    has_parts = params.arena or params.craft
    return _place(a, b, *(_drawn(key, params) if has_parts else (None, None)), params)


def _either(key: Array | None, otherwise: Array) -> Array:
    return otherwise if key is None else key


@jax.jit
@usual_promotion()
def _drawn(key: Array, params: Physics) -> tuple[Any, Any]:
    """Return the scene and the modules, for one key or a batch, and one set of parameters or a
    batch.
    """
    is_batch = jax.random.key_data(key).ndim > 1
    if is_batch or params.shape:
        return jax.vmap(_drawn, (0 if is_batch else None, params_axes(params)))(key, params)
    scene = params.arena and params.arena.start(key, params)
    return scene, params.craft and first_modules(key, params.craft)


@jax.jit
@usual_promotion()
def _place(a: Rocket, b: Rocket, scene: Scene | None, modules: Any, params: Physics) -> State:
    # Built anew, since a rocket that came through `tree.map` may hold any types.
    rockets = [Rocket(**vars(rocket)) for rocket in (a, b)]
    shapes = [leaf.shape for leaf in jax.tree.leaves((rockets, scene, params))]
    batch = jnp.broadcast_shapes(*shapes, *(each.words.shape[:-1] for each in modules or ()))
    crafts = None
    if modules:
        words = [jnp.broadcast_to(each.words, (*batch, MAX_MODULES)) for each in modules]
        crafts = tuple(built(Modules(words[s]), rockets[s].alive, params) for s in SEATS)

    def complete(rocket: Rocket, craft: Craft | None) -> Rocket:
        full = craft.capacity if craft else params.fuel
        fuel = full if rocket.fuel is None else rocket.fuel
        rocket = rocket.replace(fuel=fuel, theta=wrap(rocket.theta))
        body = Vehicle.of(rocket, craft, params).body
        under = staged_legs_under(craft, body, params) if craft else staged_feet_under(body, params)
        return rocket.replace(feet_under=under)

    completed = tuple(complete(rockets[seat], crafts[seat] if crafts else None) for seat in SEATS)
    state = State(
        rockets=completed,
        tick=jnp.int32(0),
        outcome=jnp.int32(0),
        arena=scene,
        has_default_params=params.are_defaults,
    )
    state = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, batch), state).replace(craft=crafts)
    return state.after_actions([no_action(params, batch)] * len(SEATS))
