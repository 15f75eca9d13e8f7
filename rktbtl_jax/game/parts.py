"""A state and its parameters must have the same optional parts."""

from rktbtl_jax.errors import InputError
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.state import State


def check_parts(state: State, params: Params) -> None:
    scene, arena = state.arena, params.arena
    found = scene and (len(scene.terrain), *map(bool, (scene.wind, scene.supply, scene.transients)))
    wanted = arena and (
        arena.terrain.obstacles.count if arena.terrain else 0,
        *map(bool, (arena.air, arena.jars, arena.transients)),
    )
    if found != wanted:
        raise InputError(
            "this state is of another arena than params: pass those that it began with"
        )
    check_craft(state, params)


def check_craft(state: State, params: Params) -> None:
    if (state.craft is None) != (params.craft is None):
        has, lacks = ("this state has", "params") if state.craft else ("params has", "this state")
        raise InputError(f"{has} craft, and {lacks} none: pass the params that it began with")
