"""What several of the commands take."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from rktbtl_jax.command import say
from rktbtl_jax.files import write_atomically
from rktbtl_jax.game.params import Params
from rktbtl_jax.pilots.home_world import changed, home_world
from rktbtl_jax.pilots.loading import load_pilot
from rktbtl_jax.settings import (
    parse_physics,
    physics_from,
    with_designs,
)
from rktbtl_jax.settings_file import read_settings

PILOT = "A bundled name, a run, a policy file or module:function."
PICTURE_SUFFIXES = (".png", ".svg", ".pdf")

Matches = Annotated[int, typer.Option(help="Matches to play.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same matches.")]
SettingsFile = Annotated[
    Path | None,
    typer.Option(
        help="Play in the physics, arena and craft of this settings file.",
        show_default="those that the pilots were trained in",
    ),
]


def chosen_params(
    pilots: Sequence[str | None],
    settings: Path | None,
    assignments: list[str] | None,
    arena: str | None,
    craft: list[str] | None = None,
) -> Params:
    """The file's world or else the pilots' own, with what the flags name."""
    physics = parse_physics(assignments or [])
    if settings:
        entries = read_settings(settings)
        physics = entries.get("physics", {}) | physics
        arena = entries.get("arena") if arena is None else arena
        return physics_from(physics, arena, with_designs(entries.get("craft"), craft))
    loaded = [(source, load_pilot(source)) for source in pilots if source is not None]
    return home_world(loaded, lambda world: changed(world, physics, arena, craft)).params


def save_figure(figure: Any, out: Path) -> None:
    figure.savefig(picture := io.BytesIO(), format=out.suffix[1:].lower(), dpi=120)
    write_atomically(out, picture.getvalue())
    say(f"Wrote {out}")
