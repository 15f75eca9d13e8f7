"""`rktbtl craft`."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from rktbtl_jax.cli.common import GameOption, PhysicsOption
from rktbtl_jax.cli.options import PICTURE_SUFFIXES, SettingsFile, chosen_params, save_figure
from rktbtl_jax.games.duel.craft.design import PUSHES, Design, Module
from rktbtl_jax.games.duel.craft.picture import BUNDLED, SYMBOLS, load_design, rows_of
from rktbtl_jax.games.duel.craft.report import report
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.files import check_replaceable_output

_GROUNDS = {
    Module.CORE: "bright_white",
    Module.ARMOUR: "yellow",
    Module.FRAGILE: "cyan",
    Module.TANK: "green",
    Module.LEG: "white",
}


def craft(
    file: Annotated[str, typer.Argument(help=f"A design file, or one of {', '.join(BUNDLED)}.")],
    out: Annotated[Path | None, typer.Option(help="Also draw it to a PNG, SVG or PDF.")] = None,
    game: GameOption = None,
    settings: SettingsFile = None,
    physics: PhysicsOption = None,
) -> None:
    if out:
        check_replaceable_output(out, "picture", PICTURE_SUFFIXES)
    design, params = load_design(file), chosen_params([], game, settings, physics)
    if not isinstance(params, Physics):
        raise InputError(f"{params.name} has no craft")
    console = Console(markup=False, highlight=False)
    console.print(_drawing(design))
    table, (figures, answers) = Table(box=None, show_header=False), report(design, params)
    for row in (figures | answers).items():
        table.add_row(*row)
    console.print(table)
    if out:
        from rktbtl_jax import plots  # matplotlib is slow to import

        save_figure(plots.design(design, params), out)


def _drawing(design: Design) -> Text:
    """A thruster has its bit beside it."""
    blocks = {
        cell: Text(f"{SYMBOLS[kind]}{slot}".rjust(3), "bold red")
        if kind in PUSHES
        else Text(f"[{SYMBOLS[kind]}]", f"black on {_GROUNDS[kind]}")
        for slot, (cell, kind) in design.modules.by_slot().items()
    }
    rows = (Text.assemble(" ", *row) for row in rows_of(blocks, "   "))
    return Text.assemble("\n", Text("\n").join(rows), "\n")
