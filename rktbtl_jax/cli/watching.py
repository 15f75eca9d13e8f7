"""`rktbtl watch`, `verify` and `plot`."""

import enum
from pathlib import Path
from typing import Annotated, Any

import jax
import typer

from rktbtl_jax.cli.common import ArenaOption, CraftOption, GameOption, PhysicsOption, say
from rktbtl_jax.cli.options import (
    PICTURE_SUFFIXES,
    PILOT,
    Matches,
    Seed,
    SettingsFile,
    chosen_params,
    save_figure,
)
from rktbtl_jax.core.game import params_or_defaults
from rktbtl_jax.replays.replay_file import SUFFIX, is_a_replay_file
from rktbtl_jax.replays.verifying import TOLERANCE
from rktbtl_jax.sim.rollouts import rollout
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.files import check_replaceable_output, is_signed
from rktbtl_jax.util.toml import toml_value
from rktbtl_jax.watching import replay
from rktbtl_jax.watching.replay import DEFAULT_WIDTH, SUFFIXES, Replay, names_of
from rktbtl_jax.worlds.tables import game_tables

First = Annotated[str, typer.Argument(metavar="PILOT", help=f"{PILOT} Or a {SUFFIX} file.")]
Second = Annotated[str | None, typer.Argument(help="Left out, the pilot flies the solo task.")]


class Plot(enum.StrEnum):
    FLIGHTS = "flights"
    DEATHS = "deaths"
    TELEMETRY = "telemetry"


def watch(
    source: First,
    opponent: Second = None,
    *,
    out: Annotated[
        list[Path], typer.Option(help="An .html, .gif, .mp4 or .replay file. Repeat it for more.")
    ],
    width: Annotated[int, typer.Option(help="Of a GIF or an MP4, in pixels.")] = DEFAULT_WIDTH,
    seed: Seed = 0,
    game: GameOption = None,
    settings: SettingsFile = None,
    physics: PhysicsOption = None,
    arena: ArenaOption = None,
    craft: CraftOption = None,
) -> None:
    for path in out:
        check_replaceable_output(path, "replay", SUFFIXES, _can_be_watched_again)
    match = _one_match(source, opponent, seed, game, settings, physics, arena, craft)
    say(repr(match))
    for path in out:
        match.save(path, width)
        say(f"Wrote {path}")


def verify(
    file: Annotated[Path, typer.Argument(help=f"A {SUFFIX} file.")], game: GameOption = None
) -> None:
    match = Replay.load(file, game)
    if difference := match.verify():
        say(f"{file} does not follow the rules {match.rules}: {difference}")
        raise typer.Exit(1)
    changes = len({tuple(physics.values()) for physics in match.physics}) > 1
    usual = params_or_defaults(type(match.params), None).to_dict()
    odd = [f"{n}={v:g}" for n, v in match.physics[0].items() if v != usual[n]]
    say(f"{match!r}\nPhysics: {', '.join(odd) or 'the defaults'}{', then changed' * changes}")
    first = jax.tree.map(lambda leaf: leaf[0], match.states)
    for name, table in game_tables(match.params.played_with(first)).items():
        if name != "physics":
            say(f"{name.title()}: {toml_value(table)}")
    say(f"Confirmed: all {match.ticks:,} ticks follow {match.rules}, to within {TOLERANCE}.")


def plot(
    kind: Annotated[Plot, typer.Argument(help="Telemetry is of one match, and the rest of many.")],
    source: First,
    opponent: Second = None,
    *,
    out: Annotated[Path, typer.Option(help="A .png, .svg or .pdf file.")],
    matches: Matches = 200,
    seed: Seed = 0,
    game: GameOption = None,
    settings: SettingsFile = None,
    physics: PhysicsOption = None,
    arena: ArenaOption = None,
    craft: CraftOption = None,
) -> None:
    from rktbtl_jax import plots  # matplotlib is slow to import

    check_replaceable_output(out, "picture", PICTURE_SUFFIXES)
    if kind is Plot.TELEMETRY:
        figure = plots.telemetry(
            _one_match(source, opponent, seed, game, settings, physics, arena, craft)
        )
    elif _is_a_replay(source):
        raise InputError(f"a plot of {kind} is of many matches: name pilots, not a replay")
    else:
        params = chosen_params([source, opponent], game, settings, physics, arena, craft)
        results = rollout(source, opponent, matches, seed, params, trajectories=True)
        results.warn_of_divergence()
        draw = plots.flights if kind is Plot.FLIGHTS else plots.deaths
        figure = draw(results, names_of(source, opponent))
    save_figure(figure, out)


def _one_match(
    source: str,
    opponent: str | None,
    seed: int,
    game: str | None,
    *world: Any,
) -> Replay:
    if not _is_a_replay(source):
        return replay.watch(source, opponent, seed, chosen_params([source, opponent], game, *world))
    if opponent or seed or any(world):
        raise InputError(
            f"{source} has been played already: it takes no opponent, seed, physics, arena or craft"
        )
    return Replay.load(source, game)


def _is_a_replay(source: str) -> bool:
    return Path(source).suffix.lower() == SUFFIX


def _can_be_watched_again(path: Path) -> bool:
    return is_a_replay_file(path) if _is_a_replay(path.name) else is_signed(path)
