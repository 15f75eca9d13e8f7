"""The command line of `python -m training.ppo`."""

import dataclasses
import datetime
import functools
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

import typer

from rktbtl_jax.command import (
    ArenaOption,
    CraftOption,
    GameOption,
    PhysicsOption,
    given_parts,
    parse_lists,
    parse_physics,
    running,
    say,
)
from rktbtl_jax.errors import InputError, plain_errors
from rktbtl_jax.pilots.loading import SETTINGS_FILE, as_source
from training.config.settings import FIELDS, shown_default
from training.next_steps import next_steps, quoted
from training.running.display import print_results
from training.running.interrupts import Terminated
from training.running.trainer import Trainer, make_plan


def command(
    context: typer.Context,
    out: Annotated[
        Path | None,
        typer.Option(help="A new or empty folder for the run.", show_default="runs/DATE-TIME"),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the run in --out, from its checkpoint.")
    ] = False,
    settings: Annotated[
        Path | None, typer.Option(help="A TOML file of settings. Flags override it.")
    ] = None,
    game: GameOption = None,
    physics: PhysicsOption = None,
    arena: ArenaOption = None,
    craft: CraftOption = None,
    throttle: Annotated[
        bool | None, typer.Option(help="Train a continuous policy, in a game with its throttle on.")
    ] = None,
    randomise: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=LOW,HIGH", help="Draw a physics parameter for each match."),
    ] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=A,B,...", help="Sweep over a number: a run for each value."),
    ] = None,
    **flags: Any,
) -> None:
    """Train a pilot by PPO self-play. The defaults shown are the duel's, on a laptop."""
    given = {name: _parsed(name, value) for name, value in flags.items() if value is not None}
    given["physics"] = parse_physics(physics or [])
    given |= given_parts(arena, craft) | ({} if game is None else {"game": game})
    given |= {} if throttle is None else {"throttle": throttle}
    given["randomise"] = parse_lists("randomise", randomise or [])
    given["vary"] = parse_lists("vary", vary or [])
    if not resume:
        # With microseconds, so that runs launched together get a folder each.
        out = out or Path("runs", f"{datetime.datetime.now():%Y%m%d-%H%M%S-%f}")
    plan = make_plan(settings, given, out, resume)
    assert plan.folder
    trainer, watcher = context.obj
    watcher.last_words = functools.partial(_last_words, plan.folder, str(out))
    try:
        if plan.settings.is_sweep:
            print_results(trainer.carry_out_sweep(plan, quiet=False).results)
            folder, which = plan.folder / "0", "run 0"
        else:
            trainer.carry_out_run(plan, quiet=False)
            folder, which = plan.folder, "it"
    except (KeyboardInterrupt, Terminated) as stop:
        typer.echo(watcher.last_words(), err=True)
        raise typer.Exit(143 if isinstance(stop, Terminated) else 130) from None
    say(f"Done. Fly {which} with rk.load_pilot({as_source(folder, plan.settings.physics)!r}).")
    say("\n".join(next_steps(folder, plan.settings)))


def _last_words(folder: Path, as_typed: str) -> str:
    if not (folder / SETTINGS_FILE).exists():
        return "Stopped before the run began."
    return f"Stopped. To go on, give --resume --out {quoted(as_typed)}"


def _flag(field: dataclasses.Field[Any]) -> inspect.Parameter:
    """An optional flag for a setting. Lists are typed with commas, and counts also as 5e6."""
    kind: Any = field.type
    default, metavar = shown_default(field.name), None
    if isinstance(default, tuple):
        kind, default, metavar = str, ",".join(map(str, default)), "A,B,..."
    elif kind is int:
        kind, default, metavar = float, f"{default:_}", "INTEGER"
    option = typer.Option(
        help=field.metadata["help"],
        show_default=str(default) or False,
        rich_help_panel="Settings",
        metavar=metavar,
    )
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(
        field.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _parsed(name: str, value: Any) -> Any:
    kind = FIELDS[name].type
    if get_origin(kind) is not tuple:
        return value
    try:
        return [get_args(kind)[0](item.strip()) for item in value.split(",") if item.strip()]
    except ValueError:
        raise InputError(
            f"{name} must be whole numbers with commas between, not {value!r}"
        ) from None


def _with_a_flag_for_each_setting(function: Callable[..., None]) -> Callable[..., None]:
    """Typer reads flags off a signature, so put them in the place of `**flags`."""
    *own, _ = inspect.signature(function).parameters.values()
    signature = inspect.Signature([*own, *map(_flag, FIELDS.values())])
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function


app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
app.command()(_with_a_flag_for_each_setting(command))


def _unless_left_by_orbax(unraisable: Any) -> None:
    """After a write fails, which we report, its other writes finish and find their loop gone."""
    if str(unraisable.exc_value) != "Event loop is closed":
        sys.__unraisablehook__(unraisable)


def main_for(trainer: Trainer) -> Callable[[], None]:
    def main() -> None:
        sys.unraisablehook = _unless_left_by_orbax
        with plain_errors(), running() as watcher:
            app(obj=(trainer, watcher))

    return main
