"""Random designs, most of them damaged, that can still hover, turn both ways and stand.

"random" is for training. "unseen" is for judging: each has lost one thruster, and none was built
like any in "random", not even as its mirror image. "bundled" holds the designs that have names.
"""

import functools
import itertools
import random
import zlib
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from rktbtl_jax.games.duel.craft.abilities import abilities
from rktbtl_jax.games.duel.craft.design import PUSHES, Cell, Design, Grid, Module, loose_cells
from rktbtl_jax.games.duel.craft.fleet import CATALOGUES
from rktbtl_jax.games.duel.craft.picture import BUNDLED, load_design, picture_of
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import MAX_MODULES, MAX_THRUSTERS
from rktbtl_jax.util.errors import InputError, unknown_name

_ONE_IN = 8  # of all designs is kept for "unseen"
_BLOCKS = (Module.ARMOUR, Module.TANK, Module.FRAGILE, Module.FRAGILE)
_AT_ONCE = 2048


@functools.cache
def catalogue(name: str) -> Design:
    """Return a batch of designs, which is the same in every run."""
    if name not in CATALOGUES:
        raise InputError(unknown_name("catalogue", name, CATALOGUES))
    if name == "bundled":
        return Design.stacked([load_design(each) for each in BUNDLED])
    candidates = _candidates(name)
    kept: list[Design] = []
    while len(kept) < CATALOGUES[name]:
        some = list(itertools.islice(candidates, _AT_ONCE))
        kept += itertools.compress(some, _can_fly(Design.stacked(some)))
    return Design.stacked(kept[: CATALOGUES[name]])


def _can_fly(designs: Design) -> Any:
    with jax.core.eval_context():  # it may first be asked for while a program is being traced
        can = abilities(designs, Physics())
        return np.asarray(can.hover & can.turn_both_ways & can.stand)


def _candidates(name: str) -> Iterator[Design]:
    # Only `random()` is promised to give the same numbers in every Python.
    chance, is_for_judging, met = random.Random(len(name) + ord(name[0])), name == "unseen", set()
    while True:
        grid = _built(chance)
        picture = min(picture_of(grid), picture_of(_mirrored(grid)))
        if picture in met or (zlib.crc32(picture.encode()) % _ONE_IN == 0) != is_for_judging:
            continue
        met.add(picture)
        thrusters = [cell for cell, kind in grid.items() if kind in PUSHES]
        soft = [cell for cell, kind in grid.items() if kind not in {Module.CORE, Module.ARMOUR}]
        hits = [[], [thrusters], [thrusters], [soft], [thrusters, soft]]
        aims = [thrusters] if is_for_judging else _one_of(chance, hits)
        lost = {_one_of(chance, cells) for cells in aims}
        left = {cell: kind for cell, kind in grid.items() if cell not in lost}
        yield Design.of(grid, lost.union(loose_cells(left)))


def _built(chance: random.Random) -> Grid:
    """Return a keel on two legs, a few more blocks on it, and thrusters wherever they fit."""
    width = _one_of(chance, [3, 4, 5, 5])
    hull = [(x, 0) for x in range(width)]
    for _ in range(_one_of(chance, [0, 1, 2, 3, 4])):
        beside = [(x + dx, y + dy) for x, y in hull for dx, dy in PUSHES.values()]
        free = [
            (x, y) for x, y in beside if (x, y) not in hull and 0 <= y <= 2 and -1 <= x <= width
        ]
        hull.append(_one_of(chance, free))
    grid = {cell: _one_of(chance, _BLOCKS) for cell in hull} | {_one_of(chance, hull): Module.CORE}
    stances = [(a, b) for a in range(width) for b in range(a + max(2, width - 2), width)]
    grid |= {(x, -1): Module.LEG for x in _one_of(chance, stances)}

    lifters = _one_of(chance, [2, 3, 3, 4, 4])
    others = [_one_of(chance, list(PUSHES)) for _ in range(_one_of(chance, [0, 1, 2, 3, 4]))]
    for kind in ([Module.UP] * lifters + others)[: min(MAX_THRUSTERS, MAX_MODULES - len(grid))]:
        right, up = PUSHES[kind]
        if mounts := [(x - right, y - up) for x, y in hull if (x - right, y - up) not in grid]:
            grid[_one_of(chance, mounts)] = kind
    return grid


def _mirrored(grid: Grid) -> dict[Cell, Module]:
    turned = {Module.LEFT: Module.RIGHT, Module.RIGHT: Module.LEFT}
    return {(-x, y): turned.get(kind, kind) for (x, y), kind in grid.items()}


def _one_of(chance: random.Random, choices: Any) -> Any:
    return choices[int(chance.random() * len(choices))]
