"""`rktbtl craft`."""

from pathlib import Path
from typing import Annotated

import jax
import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from rktbtl_jax.cli.options import PICTURE_SUFFIXES, SettingsFile, chosen_params, save_figure
from rktbtl_jax.command import GameOption, PhysicsOption
from rktbtl_jax.core.files import check_output
from rktbtl_jax.errors import InputError
from rktbtl_jax.games.duel.craft.abilities import Abilities, abilities
from rktbtl_jax.games.duel.craft.design import PUSHES, Design, Module
from rktbtl_jax.games.duel.craft.intents import Intent
from rktbtl_jax.games.duel.craft.picture import BUNDLED, SYMBOLS, load_design, rows_of
from rktbtl_jax.games.duel.params import Physics

_GROUNDS = {
    Module.CORE: "bright_white",
    Module.ARMOUR: "yellow",
    Module.FRAGILE: "cyan",
    Module.TANK: "green",
    Module.LEG: "white",
}
_TURNS = Intent.TURN_LEFT | Intent.TURN_RIGHT


def craft(
    file: Annotated[str, typer.Argument(help=f"A design file, or one of {', '.join(BUNDLED)}.")],
    out: Annotated[Path | None, typer.Option(help="Also draw it to a PNG, SVG or PDF.")] = None,
    game: GameOption = None,
    settings: SettingsFile = None,
    physics: PhysicsOption = None,
) -> None:
    if out:
        check_output(out, "picture", PICTURE_SUFFIXES)
    design, params = load_design(file), chosen_params([], game, settings, physics)
    if not isinstance(params, Physics):
        raise InputError(f"{params.name} has no craft")
    console = Console(markup=False, highlight=False)
    console.print(_drawing(design))
    console.print(_report(jax.device_get(abilities(design, params)), bool(params.gravity)))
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


def _report(can: Abilities, has_weight: bool) -> Table:
    table = Table(box=None, show_header=False)
    table.add_row("mass", f"{can.mass:.2f} kg")
    table.add_row("inertia", f"{can.inertia:.2f} kg m^2")
    table.add_row("fuel", f"{can.fuel:.0f}")
    ratio = f"{can.thrust_to_weight:.2f}, or {can.steady_thrust_to_weight:.2f} without turning"
    table.add_row("thrust to weight", ratio if has_weight else "weightless")
    for intent in Intent:
        amount = f"{can.authority[intent]:.1f} {'rad' if intent in _TURNS else 'm'}/s^2"
        if intent is Intent.FORWARD and round(abs(float(can.pull)), 1):
            amount += (
                f", pulling {'left' if can.pull > 0 else 'right'} by {abs(can.pull):.1f} rad/s^2"
            )
        table.add_row(
            str(intent.name).lower().replace("_", " "), amount if can.authority[intent] else "none"
        )
    for question, answer, remedy in (
        ("can hover", can.hover, "it needs more ^ thrusters, on both sides of its centre of mass"),
        ("can turn both ways", can.turn_both_ways, "it needs a thruster off centre for each way"),
        (
            "can stand",
            can.stand,
            "it needs an L in its lowest row, on each side of its centre of mass",
        ),
    ):
        table.add_row(question, "yes" if answer else f"no: {remedy}")
    return table
