"""What several of the commands take."""

from pathlib import Path
from typing import Annotated

import typer

from rktbtl_jax.game.params import Params
from rktbtl_jax.settings import checked_physics, parse_physics, physics_from, read_settings

PILOT = "A bundled name, a run, a policy file or module:function."
PICTURE_SUFFIXES = (".png", ".svg", ".pdf")

Matches = Annotated[int, typer.Option(help="Matches to play.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same matches.")]
SettingsFile = Annotated[
    Path | None,
    typer.Option(help="Play in the physics and arena of this settings file, such as a run's."),
]


def chosen_params(
    settings: Path | None, assignments: list[str] | None, arena: str | None
) -> Params:
    from_file = read_settings(settings) if settings else {}
    physics = checked_physics(from_file.get("physics", {})) | parse_physics(assignments or [])
    return physics_from(physics, from_file.get("arena") if arena is None else arena)
