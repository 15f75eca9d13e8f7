"""The `rktbtl` command."""

from typing import Annotated

import typer

from rktbtl_jax.cli import craft, judging, parameters, playing, watching
from rktbtl_jax.command import run
from rktbtl_jax.version import __version__

app = typer.Typer(
    help="Play, watch and judge games. To train a pilot, run python -m training.ppo.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for command in (
    *(playing.play, watching.watch, watching.verify, watching.plot),
    *(judging.duel, judging.tournament, judging.solo, craft.craft, parameters.params),
):
    app.command()(command)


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
    run(app)
