"""Holding an arena that a user has laid out to the promises that a drawn one keeps."""

import functools

import jax
from jax import Array

from rktbtl_jax.errors import InputError
from rktbtl_jax.game.arena.features import Placed
from rktbtl_jax.game.arena.reach import is_playable
from rktbtl_jax.game.arena.space import reserved
from rktbtl_jax.game.arena.terrain import laid_out, overlaps
from rktbtl_jax.game.params import Params

_RESERVED = "a start", "a pad, or the room to land on it"


def check_layout(params: Params) -> Params:
    if not (params.arena and params.arena.terrain and params.arena.terrain.obstacles.layout):
        return params
    clashes, is_open = jax.device_get(_faults(params, params.arena.terrain.obstacles.layout))
    for index, placed in enumerate(params.arena.terrain.obstacles.layout):
        what = f"obstacle {index + 1}, the {placed.kind} at ({placed.x:g}, {placed.y:g}),"
        if abs(placed.x) > params.arena_half_width or placed.y > params.arena_height:
            raise InputError(f"{what} is outside the arena")
        for place, clash in zip(_RESERVED, clashes[index], strict=True):
            if clash:
                raise InputError(f"{what} is too near {place}")
    if not is_open:
        raise InputError("these obstacles leave a rocket no way from its start to both pads")
    return params


@functools.partial(jax.jit, static_argnames="layout")
def _faults(params: Params, layout: tuple[Placed, ...]) -> tuple[list[list[Array]], Array]:
    placed = [laid_out(each) for each in layout]
    clashes = [
        [
            overlaps(each.piece(1), zone) | overlaps(each.piece(-1), zone)
            for zone in reserved(params)
        ]
        for each in placed
    ]
    return clashes, is_playable([each.piece(side) for each in placed for side in (1, -1)], params)
