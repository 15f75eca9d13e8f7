"""`rktbtl duel`, `tournament`, `partners`, `bench` and `solo`."""

import contextlib
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console, RenderableType
from rich.progress import track

from rktbtl_jax.benchmarking import scoring
from rktbtl_jax.benchmarking.best_responses import ATTACKERS
from rktbtl_jax.benchmarking.suite import SUITES
from rktbtl_jax.cli.common import (
    ArenaOption,
    CraftOption,
    GameOption,
    PhysicsOption,
    console_for_tables,
    say,
)
from rktbtl_jax.cli.options import (
    PICTURE_SUFFIXES,
    PILOT,
    Matches,
    Seed,
    SettingsFile,
    chosen_params,
)
from rktbtl_jax.core.game import Game
from rktbtl_jax.judging import duels, tournaments
from rktbtl_jax.judging.partners import cross_play, named_partners
from rktbtl_jax.reports.documents import benchmark_json, cross_play_json, duel_json, tournament_json
from rktbtl_jax.reports.tables import (
    benchmark_tables,
    duel_tables,
    partner_tables,
    tournament_tables,
)
from rktbtl_jax.runtime.devices import is_first_host
from rktbtl_jax.sim.rollouts import Score, rollout
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.files import check_replaceable_output, write_atomically
from rktbtl_jax.worlds.tables import in_brackets

PilotArgument = Annotated[str, typer.Argument(help=PILOT)]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON in place of the tables.")]
Reward = Annotated[
    str | None,
    typer.Option(
        help="What the mean return adds up: a name, or module:function.",
        show_default="what the game trains with",
    ),
]
Picture = Annotated[
    Path | None, typer.Option(help="Also draw the cross-play picture: a PNG, SVG or PDF file.")
]


def duel(
    pilot: PilotArgument,
    opponent: PilotArgument,
    matches: Matches = 1000,
    seed: Seed = 0,
    game: GameOption = None,
    settings: SettingsFile = None,
    physics: PhysicsOption = None,
    arena: ArenaOption = None,
    craft: CraftOption = None,
    reward: Reward = None,
    as_json: AsJson = False,
    picture: Picture = None,
) -> None:
    if picture:
        check_replaceable_output(picture, "picture", PICTURE_SUFFIXES)
    names = pilot, opponent
    params = chosen_params(names, game, settings, physics, arena, craft)
    result = duels.duel(pilot, opponent, matches, seed, params, reward=reward)
    if as_json:
        say(duel_json(names, result, seed, params))
    else:
        shares = result.wins.value, result.losses.value, result.no_winner.value
        title = f"{pilot} against {opponent}" if result.opponent.teams else f"{pilot} alone"
        _print_score(
            title, Score(*shares, params.rules, result.mean_return), result.matches, params
        )
        _print("", duel_tables(names, result))
    both = ({names[::-1]: result.swapped()} if params.team_count == 2 else {}) | {names: result}
    _draw(picture, list(dict.fromkeys(names)), both, params)


def tournament(
    pilots: Annotated[
        list[str], typer.Argument(help=f"Two or more, or one run for its snapshots. {PILOT}")
    ],
    matches: Annotated[int, typer.Option(help="Matches for each pair.")] = 1000,
    seed: Seed = 0,
    game: GameOption = None,
    settings: SettingsFile = None,
    physics: PhysicsOption = None,
    arena: ArenaOption = None,
    craft: CraftOption = None,
    reward: Reward = None,
    as_json: AsJson = False,
    picture: Picture = None,
) -> None:
    if picture:
        check_replaceable_output(picture, "picture", PICTURE_SUFFIXES)
    named = tournaments.named_pilots(pilots)
    params = chosen_params(list(named.values()), game, settings, physics, arena, craft)
    result = tournaments.tournament(
        named, matches, seed, params, reward=reward, progress=_with_a_bar
    )
    if as_json:
        say(tournament_json(result, seed, params))
    else:
        played = next(iter(result.duels.values())).matches
        say(f"{played:,} matches of {result.rules}{in_brackets(params)} for each pair")
        _print("", tournament_tables(result))
    # Snapshots stay in the order of their steps, so that the picture shows the course of the run.
    _draw(picture, list(result.ratings if list(named) == pilots else named), result.duels, params)


def partners(
    pilots: Annotated[list[str], typer.Argument(help=f"Two or more, or a sweep. {PILOT}")],
    opponent: Annotated[
        str | None,
        typer.Option(help="Flies any other teams.", show_default="that of the trainer's reports"),
    ] = None,
    matches: Annotated[int, typer.Option(help="Matches for each pair.")] = 1000,
    seed: Seed = 0,
    game: GameOption = None,
    settings: SettingsFile = None,
    physics: PhysicsOption = None,
    arena: ArenaOption = None,
    craft: CraftOption = None,
    reward: Reward = None,
    as_json: AsJson = False,
    picture: Picture = None,
) -> None:
    if picture:
        check_replaceable_output(picture, "picture", PICTURE_SUFFIXES)
    named = named_partners(pilots)
    params = chosen_params([*named.values(), opponent], game, settings, physics, arena, craft)
    result = cross_play(named, opponent, matches, seed, params, reward=reward, progress=_with_a_bar)
    if as_json:
        say(cross_play_json(result, seed, params))
    else:
        against = f", against {result.opponent}" * bool(result.opponent)
        say(f"{matches:,} matches of {result.rules}{in_brackets(params)} for each pair{against}")
        _print("", partner_tables(result))
    if picture and is_first_host():
        from rktbtl_jax.reports.cross_play import draw_partners  # as in `_draw`

        write_atomically(picture, draw_partners(result, params, picture.suffix[1:].lower()))


def bench(
    pilots: Annotated[
        list[str], typer.Argument(help=f"One, or a run for each seed, or a sweep. {PILOT}")
    ],
    suite: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help=f"{', '.join(SUITES)}.", show_default="that of the pilot's world"
        ),
    ] = None,
    exploit: Annotated[
        bool, typer.Option("--exploit", help="Also train best responses to it, for some minutes.")
    ] = False,
    attackers: Annotated[
        int | None,
        typer.Option(
            help="With --exploit: how many start from scratch, and how many from its weights.",
            show_default=str(ATTACKERS),
        ),
    ] = None,
    as_json: AsJson = False,
    picture: Annotated[
        Path | None,
        typer.Option(help="With --exploit: draw their wins over their steps, as PNG, SVG or PDF."),
    ] = None,
) -> None:
    if not exploit and (picture or attackers is not None):
        raise InputError(f"{'--picture' if picture else '--attackers'} needs --exploit")
    if picture:
        check_replaceable_output(picture, "picture", PICTURE_SUFFIXES)
    count = ATTACKERS if attackers is None else attackers
    # The trainer's progress must stay out of the result, which may go to a file.
    with contextlib.redirect_stdout(sys.stderr):
        result = scoring.bench(
            pilots, suite, exploit=exploit, attackers=count, quiet=False, progress=_with_a_bar
        )
    if as_json:
        say(benchmark_json(result))
    else:
        _print(benchmark_tables(result))
    if picture and is_first_host():
        from rktbtl_jax.reports.attack_curves import draw_attack_curves  # as in `_draw`

        write_atomically(picture, draw_attack_curves(result, picture.suffix[1:].lower()))


def solo(
    pilot: PilotArgument,
    matches: Matches = 1000,
    seed: Seed = 0,
    game: GameOption = None,
    settings: SettingsFile = None,
    physics: PhysicsOption = None,
    arena: ArenaOption = None,
    craft: CraftOption = None,
    reward: Reward = None,
) -> None:
    params = chosen_params([pilot], game, settings, physics, arena, craft)
    paid, period = duels.Paying.usual(params, reward, None)
    results = rollout(pilot, None, matches, seed, params, reward=paid, period=period)
    _print_score(f"{pilot} alone", results.score(), matches, params)


def _with_a_bar(pairs: Sequence[Any]) -> Iterable[Any]:
    screen = Console(stderr=True)
    return track(pairs, "Playing", console=screen, transient=True, disable=not screen.is_terminal)


def _print_score(title: str, score: Score, matches: int, params: Game) -> None:
    say(
        f"{title}, {matches:,} matches of {params.rules}{in_brackets(params)}: "
        f"wins {score.wins:.1%}, losses {score.losses:.1%}, no winner {score.no_winner:.1%}, "
        f"mean return {score.mean_return:.3f}"
    )


def _print(*parts: RenderableType) -> None:
    for part in parts:
        console_for_tables().print(part)


def _draw(
    path: Path | None,
    names: Sequence[str],
    results: Mapping[tuple[str, str], duels.Duel],
    params: Game,
) -> None:
    if path and is_first_host():
        from rktbtl_jax.reports.cross_play import draw_cross_play  # matplotlib is slow to import

        write_atomically(path, draw_cross_play(names, results, params, path.suffix[1:].lower()))
