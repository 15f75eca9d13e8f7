"""A design: its modules, each packed into one word, and how they hold together."""

import enum
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.games.duel.rocket import MAX_MODULES
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.util.errors import InputTypeError
from rktbtl_jax.util.promotion import usual_promotion
from rktbtl_jax.util.trees import stacked

MAX_SPAN = 9
SLOTS = np.arange(MAX_MODULES, dtype=np.int32)

Cell = tuple[int, int]  # right and up


class Module(enum.IntEnum):
    """The kinds of module.

    A thruster is named for the way that it pushes, and attaches by that side alone.
    """

    NONE = 0
    CORE = 1
    ARMOUR = 2
    FRAGILE = 3
    TANK = 4
    LEG = 5
    UP = 6
    DOWN = 7
    LEFT = 8
    RIGHT = 9


Grid = Mapping[Cell, Module]
PUSHES: Mapping[Module, Cell] = {
    Module.UP: (0, 1),
    Module.DOWN: (0, -1),
    Module.LEFT: (-1, 0),
    Module.RIGHT: (1, 0),
}

# A word holds, from its lowest bit: the kind, the cell, the slots joined to it, and if it is lost.
_RIGHT, _UP, _LINKS, _LOST = 4, 9, 14, 30
_KIND_BITS, _CELL_BITS, _CORE_CELL = 15, 31, 16


class Modules(NamedTuple):
    """The modules of one craft, by slot.

    The thrusters come first, and then the rest, each in the order in which a picture is read.
    """

    words: Any  # int32[16]

    @property
    def kind(self) -> Array:
        return self.words & _KIND_BITS

    @property
    @usual_promotion()
    def cell(self) -> Vec:
        """Each module's offset from the core, in modules."""
        return Vec(
            *((self.words >> at & _CELL_BITS) - np.float32(_CORE_CELL) for at in (_RIGHT, _UP))
        )

    @property
    def push(self) -> Vec:
        """A unit vector for a thruster, and else 0."""
        right, left, up, down = (
            self.are(kind).astype(np.float32)
            for kind in (Module.RIGHT, Module.LEFT, Module.UP, Module.DOWN)
        )
        return Vec(right - left, up - down)

    @property
    def links(self) -> Array:
        return self.words >> _LINKS & (1 << MAX_MODULES) - 1

    @property
    def there_at_first(self) -> Array:
        return (self.kind != Module.NONE.value) & (self.words >> _LOST & 1 == 0)

    def are(self, kind: Module) -> Array:
        return self.kind == kind.value

    @property
    def grid(self) -> Grid:
        return dict(self.by_slot().values())

    def by_slot(self) -> dict[int, tuple[Cell, Module]]:
        """Return, in NumPy, the cell and the kind of each module that one craft starts with."""
        own: Any = Modules(np.asarray(self.words))
        rows = zip(own.cell.x, own.cell.y, own.kind, own.there_at_first, strict=True)
        return {
            slot: ((int(x), int(y)), Module(kind))
            for slot, (x, y, kind, is_there) in enumerate(rows)
            if is_there
        }

    def mirrored(self) -> "Modules":
        """Return the mirror image. Each module keeps its slot, and so each thruster its bit."""
        across = _CORE_CELL - (self.words >> _RIGHT & _CELL_BITS)
        turned = self.are(Module.LEFT).astype(np.int32) - self.are(Module.RIGHT)
        return Modules(self.words + 2 * across * (1 << _RIGHT) + turned)


class Design(NamedTuple):
    """A craft's design as parameters hold it. With a leading axis, it is a batch of designs."""

    words: tuple[Any, ...]
    reach: Any  # in modules: the radius of a circle around it

    @classmethod
    def of(cls, grid: Grid, lost: Collection[Cell] = ()) -> Self:
        cells = sorted(grid, key=lambda cell: (grid[cell] not in PUSHES, -cell[1], cell[0]))
        core = next(cell for cell in cells if grid[cell] is Module.CORE)
        words = [_CORE_CELL << _RIGHT | _CORE_CELL << _UP] * MAX_MODULES
        for slot, (x, y) in enumerate(cells):
            links = sum(1 << cells.index(other) for other in joined_to((x, y), grid))
            words[slot] += grid[x, y] + ((x - core[0]) << _RIGHT) + ((y - core[1]) << _UP)
            words[slot] += links << _LINKS | ((x, y) in lost) << _LOST
        left = [cell for cell in cells if cell not in lost]
        middle = [(min(each) + max(each)) / 2 for each in zip(*left, strict=True)]
        reach = max(math.dist(cell, middle) for cell in left) + 0.5
        return cls(tuple(map(np.int32, words)), np.float32(reach))

    @classmethod
    def stacked(cls, designs: Sequence["Design"]) -> Self:
        if not designs or not all(isinstance(design, Design) for design in designs):
            raise InputTypeError("stacked takes a list of designs, such as rk.load_design gives")
        return stacked(designs, np.array)

    @property
    def modules(self) -> Modules:
        return Modules(jnp.stack(self.words, -1))

    @property
    def grid(self) -> Grid:
        """The modules with which one design starts."""
        return Modules(self.words).grid


def joined_to(cell: Cell, grid: Grid) -> list[Cell]:
    def sides(at: Cell) -> list[Cell]:
        ways = [PUSHES[grid[at]]] if grid[at] in PUSHES else PUSHES.values()
        return [(at[0] + right, at[1] + up) for right, up in ways]

    return [other for other in sides(cell) if other in grid and cell in sides(other)]


def loose_cells(grid: Grid) -> list[Cell]:
    """Return the cells that have no way to the core."""
    held = [cell for cell, kind in grid.items() if kind is Module.CORE]
    for cell in held:
        held += [other for other in joined_to(cell, grid) if other not in held]
    return [cell for cell in grid if cell not in held]


@usual_promotion()
def flags(mask: Array) -> Array:
    """Return bool[16] for a mask with a bit for each slot."""
    return mask[..., None] >> SLOTS & 1 == 1


def bits(mask: Array, slots: int = MAX_MODULES) -> list[Array]:
    """Return a mask's bits as an array for each slot."""
    return [mask & 1 << slot != 0 for slot in range(slots)]
