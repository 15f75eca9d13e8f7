"""The `rktbtl` command. A subcommand is imported only when it is run, as that brings in JAX."""

import importlib
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from rktbtl_jax.util.errors import plain_errors
from rktbtl_jax.version import __version__

# By name: the module that holds a function of that name, and what it does.
_COMMANDS = {
    "play": (
        "playing",
        "Play a game yourself, in the browser: alone, against a pilot, or against a friend.",
    ),
    "watch": ("watching", "Write one match as a page, a GIF, an MP4 or a replay."),
    "verify": (
        "watching",
        "Run a replay again, and confirm it or name the first span that differs.",
    ),
    "plot": (
        "watching",
        "Draw many flights overlaid, where players die and of what, or one match's telemetry.",
    ),
    "duel": ("judging", "Score one pilot against another, playing each start from every side."),
    "tournament": (
        "judging",
        "Play every pilot against every other, from every side, and rate them.",
    ),
    "partners": ("judging", "Play every pilot as the partner of every other, for cross-play."),
    "bench": ("judging", "Score a pilot on a frozen suite, for a figure that a paper can cite."),
    "solo": (
        "judging",
        "Score a pilot with no opponent: in a cooperative game, or on the solo task of another.",
    ),
    "export": ("exporting", "Write a pilot as a page to fight it in, or as an ONNX model."),
    "craft": (
        "craft",
        "Draw a design, and report its thrust to weight, its authority and whether it can hover.",
    ),
    "params": ("parameters", "List a game's parameters, with their defaults and limits."),
}
_WITHOUT_PILOTS = "verify", "craft", "params"


class _OnDemand(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args and (name := args[0]) in _COMMANDS:
            common = importlib.import_module("rktbtl_jax.cli.common")
            ctx.with_resource(common.running())
            module, summary = _COMMANDS[name]
            function = getattr(importlib.import_module(f"{__name__}.{module}"), name)
            function = function if name in _WITHOUT_PILOTS else common.with_network_flag(function)
            (alone := typer.Typer(add_completion=False)).command(help=summary)(function)
            self.commands[name] = typer.main.get_command(alone)
        return super().resolve_command(ctx, args)


app = typer.Typer(
    cls=_OnDemand,
    help="Play, watch and judge games. To train a pilot, run python -m training.ppo.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for _name, (_, _summary) in _COMMANDS.items():
    app.command(_name, help=_summary)(lambda: None)  # only to be listed


def _print_version(is_asked_for: bool) -> None:
    if is_asked_for:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the release."
        ),
    ] = False,
) -> None:
    pass


def main() -> None:
    with plain_errors():
        app()
