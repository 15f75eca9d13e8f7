"""What several of the commands take."""

from pathlib import Path
from typing import Annotated

import typer

from rktbtl_jax.game.params import Params
from rktbtl_jax.settings import parse_physics, physics_from, read_settings

PILOT = "A bundled name, a run, a policy file or module:function."
PICTURE_SUFFIXES = (".png", ".svg", ".pdf")

Matches = Annotated[int, typer.Option(help="Matches to play.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same matches.")]
SettingsFile = Annotated[
    Path | None, typer.Option(help="Play in the physics of this settings file, such as a run's.")
]


def chosen_params(settings: Path | None, assignments: list[str] | None) -> Params:
    from_file = physics_from(read_settings(settings).get("physics", {}) if settings else {})
    return from_file.replace(**parse_physics(assignments or []))
