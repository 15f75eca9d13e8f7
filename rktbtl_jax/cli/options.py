"""What several of the commands take."""

import io
from pathlib import Path
from typing import Annotated, Any

import typer

from rktbtl_jax.command import say
from rktbtl_jax.files import write_atomically
from rktbtl_jax.game.params import Params
from rktbtl_jax.settings import (
    checked_physics,
    parse_physics,
    physics_from,
    read_settings,
    with_designs,
)

PILOT = "A bundled name, a run, a policy file or module:function."
PICTURE_SUFFIXES = (".png", ".svg", ".pdf")

Matches = Annotated[int, typer.Option(help="Matches to play.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same matches.")]
SettingsFile = Annotated[
    Path | None,
    typer.Option(
        help="Play in the physics, arena and craft of this settings file, such as a run's."
    ),
]


def chosen_params(
    settings: Path | None,
    assignments: list[str] | None,
    arena: str | None,
    craft: list[str] | None = None,
) -> Params:
    from_file = read_settings(settings) if settings else {}
    physics = checked_physics(from_file.get("physics", {})) | parse_physics(assignments or [])
    arena = from_file.get("arena") if arena is None else arena
    return physics_from(physics, arena, with_designs(from_file.get("craft"), craft))


def save_figure(figure: Any, out: Path) -> None:
    figure.savefig(picture := io.BytesIO(), format=out.suffix[1:].lower(), dpi=120)
    write_atomically(out, picture.getvalue())
    say(f"Wrote {out}")
