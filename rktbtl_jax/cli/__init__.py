"""The `rktbtl` command."""

import typer

from rktbtl_jax.cli import craft, judging, parameters, playing, watching
from rktbtl_jax.command import run

app = typer.Typer(
    help="RKT.BTL, a duel between two rockets. To train a pilot, run python -m training.ppo.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for command in (
    *(playing.play, watching.watch, watching.verify, watching.plot),
    *(judging.duel, judging.tournament, judging.solo, craft.craft, parameters.params),
):
    app.command()(command)


def main() -> None:
    run(app)
