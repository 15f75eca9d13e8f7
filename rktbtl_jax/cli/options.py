"""What several of the commands take."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from rktbtl_jax.cli.common import given_parts, parse_physics, say
from rktbtl_jax.core.game import Game
from rktbtl_jax.pilots.home_world import home_world
from rktbtl_jax.pilots.loading import PilotSource, label_of, load_pilot
from rktbtl_jax.util.files import SIGNED, write_atomically
from rktbtl_jax.worlds.registry import load_game
from rktbtl_jax.worlds.settings_file import params_from, read_settings
from rktbtl_jax.worlds.tables import changed, overridden

PILOT = "A bundled name, a run, a policy file, module:function, or a crew such as A+B."
PICTURE_SUFFIXES = (".png", ".svg", ".pdf")

Matches = Annotated[int, typer.Option(help="Matches to play.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same matches.")]
SettingsFile = Annotated[
    Path | None,
    typer.Option(
        help="Play in the game and the parameters of this settings file.",
        show_default="those that the pilots were trained in",
    ),
]


def chosen_params(
    pilots: Sequence[PilotSource | None],
    game: str | None,
    settings: Path | None,
    assignments: list[str] | None,
    arena: str | None = None,
    craft: list[str] | None = None,
) -> Game:
    """Return the file's world or else the pilots' own, with what the flags name."""
    physics, parts = parse_physics(assignments or []), given_parts(arena, craft)
    if settings:
        kind, entries = read_settings(settings, game)
        entries |= overridden(kind, entries, parts)
        return params_from(kind, entries | {"physics": entries.get("physics", {}) | physics})
    given = None if game is None else load_game(game)
    loaded = [(label_of(each), load_pilot(each, game=given)) for each in pilots if each is not None]
    return home_world(loaded, given, lambda params: changed(params, physics, parts))


def save_figure(figure: Any, out: Path) -> None:
    figure.savefig(picture := io.BytesIO(), format=out.suffix[1:].lower(), dpi=120, metadata=SIGNED)
    write_atomically(out, picture.getvalue())
    say(f"Wrote {out}")
