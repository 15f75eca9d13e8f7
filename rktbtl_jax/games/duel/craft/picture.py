"""A design as text, and the TOML file that holds it."""

import os
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rktbtl_jax.games.duel.craft.design import (
    MAX_SPAN,
    PUSHES,
    Cell,
    Design,
    Grid,
    Module,
    loose_cells,
)
from rktbtl_jax.games.duel.rocket import MAX_MODULES, MAX_THRUSTERS
from rktbtl_jax.util.errors import InputError, InputTypeError, unknown_name
from rktbtl_jax.util.files import read_toml

VERSION = 1
SYMBOLS: Mapping[Module, str] = dict(zip(Module, ".CAFTL^v<>", strict=True))
BUNDLED = ("dart", "barge", "wasp", "crab")
_FOLDER = Path(__file__).parent / "designs"
_KINDS = {each: kind for kind, s in SYMBOLS.items() for each in (s.lower(), s.upper())}
_KINDS[" "] = Module.NONE
_ENTRIES = ("picture", "name")


class PictureError(InputError):
    """A fault in a design's picture, at one of its cells."""

    cell: Cell | None = None  # none, if something is missing
    problem = ""  # without its place, for someone who sees modules rather than symbols


def load_design(source: str | os.PathLike[str]) -> Design:
    """Load a design from a bundled name, a design file, or a picture of more than one line."""
    if not isinstance(source, str | os.PathLike):
        raise InputTypeError(f"a design is a name, a file or a picture, not {source!r}")
    if isinstance(source, str) and "\n" in source:
        return design_from(source)
    path = _FOLDER / f"{source}.toml" if source in BUNDLED else Path(os.path.expanduser(source))
    if not (path.suffix or os.path.isfile(path)):
        hint = unknown_name("design", str(source), BUNDLED)
        raise InputError(f"{hint} (nor is there a file of that name)")
    entries = read_toml(path, "design file", VERSION)
    try:
        for name in entries:
            if name not in _ENTRIES:
                raise InputError(unknown_name("entry", name, _ENTRIES))
        if not isinstance(picture := entries.get("picture"), str):
            raise InputError('it needs a picture, as text between """ and """')
        return design_from(picture)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def design_from(picture: str) -> Design:
    grid: dict[Cell, Module] = {}
    lines = textwrap.dedent("\n".join(map(str.rstrip, picture.splitlines()))).strip("\n")
    for row, line in enumerate(lines.splitlines()):
        for column, symbol in enumerate(line):
            if symbol not in _KINDS:
                known = " ".join(SYMBOLS.values())
                raise _fault((column, -row), f"unknown symbol {symbol!r}: choose from {known}")
            if _KINDS[symbol]:
                grid[column, -row] = _KINDS[symbol]
                _check_newest(grid)
    if Module.CORE not in grid.values():
        last = list(grid)[-1] if grid else (0, 0)
        fault = _fault(last, "the picture ends here without a core: make one block a C")
        fault.cell, fault.problem = None, "a craft needs a core: choose it, and place it"
        raise fault
    if loose := loose_cells(grid):
        # A thruster on a loose block is not itself at fault.
        cell = min(loose, key=lambda cell: grid[cell] in PUSHES)
        how = "by the side that its arrow points to" if grid[cell] in PUSHES else "side to side"
        fault = _fault(cell, f"this {SYMBOLS[grid[cell]]} is loose: join it to the core, {how}")
        how = "by the end away from its nozzle" if grid[cell] in PUSHES else how
        fault.problem = f"the marked module is loose: join it to the rest, {how}"
        raise fault
    return Design.of(grid)


def picture_of(grid: Grid) -> str:
    return "".join(
        "".join(SYMBOLS[kind] for kind in row) + "\n" for row in rows_of(grid, Module.NONE)
    )


def design_toml(grid: Grid) -> str:
    return f'version = {VERSION}\npicture = """\n{picture_of(grid)}"""\n'


def rows_of(cells: Mapping[Cell, Any], blank: Any) -> list[list[Any]]:
    """Return the cells as rows, from the top down."""
    across, up = (range(min(each), max(each) + 1) for each in zip(*cells, strict=True))
    return [[cells.get((x, y), blank) for x in across] for y in reversed(up)]


def _check_newest(grid: Grid) -> None:
    kinds, cell = list(grid.values()), list(grid)[-1]
    if kinds.count(Module.CORE) > 1:
        raise _fault(cell, "a second core: a craft has exactly one")
    if len(kinds) > MAX_MODULES:
        raise _fault(cell, f"too many modules: a craft has at most {MAX_MODULES}")
    if sum(kind in PUSHES for kind in kinds) > MAX_THRUSTERS:
        raise _fault(cell, f"too many thrusters: a craft has at most {MAX_THRUSTERS}")
    if any(max(each) - min(each) >= MAX_SPAN for each in zip(*grid, strict=True)):
        raise _fault(cell, f"too far out: a craft spans at most {MAX_SPAN} rows and columns")


def _fault(cell: Cell, problem: str) -> PictureError:
    fault = PictureError(f"row {1 - cell[1]}, column {cell[0] + 1}: {problem}")
    fault.cell, fault.problem = cell, problem
    return fault
