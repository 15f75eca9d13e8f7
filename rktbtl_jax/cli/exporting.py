"""`rktbtl export`."""

from pathlib import Path
from typing import Annotated

import typer

from rktbtl_jax.cli.common import ArenaOption, CraftOption, GameOption, PhysicsOption, say
from rktbtl_jax.cli.options import PILOT, SettingsFile, chosen_params
from rktbtl_jax.exporting import export_policy
from rktbtl_jax.exporting.page.fight import SUFFIX, play
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.files import check_output, check_replaceable_output
from rktbtl_jax.worlds.tables import in_brackets


def export(
    pilot: Annotated[str, typer.Argument(help=f"{PILOT} A model needs a trained one.")],
    out: Annotated[
        Path, typer.Option(help="An .html page in which to fight the pilot, or an .onnx model.")
    ] = Path("policy.onnx"),
    random_input: Annotated[
        bool,
        typer.Option(
            "--random-input",
            help="Have a model take its random numbers as an input, where it cannot draw them.",
        ),
    ] = False,
    game: GameOption = None,
    settings: SettingsFile = None,
    physics: PhysicsOption = None,
    arena: ArenaOption = None,
    craft: CraftOption = None,
) -> None:
    if check_output(out, "file", (SUFFIX, ".onnx")) != SUFFIX:
        if game or settings or physics or arena or craft:
            raise InputError(
                "a model holds no world: to choose one, write a page with --out X.html"
            )
        export_policy(pilot, out, random_input=random_input)
        say(
            f"Wrote {out}. Fly by its first output, action, which is already drawn as the policy "
            "draws it. Its metadata gives the fields and the period."
        )
        return
    if random_input:
        raise InputError("--random-input is for an .onnx model, and not for a page")
    check_replaceable_output(out, "page", (SUFFIX,))
    params = chosen_params([pilot], game, settings, physics, arena, craft)
    play(pilot, params).save(out)
    say(f"Wrote {out}{in_brackets(params)}. Open it in a browser, or send it to a friend.")
