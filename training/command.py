"""The command line of `python -m training.ppo`, and of any other `Trainer`."""

import contextlib
import copy
import datetime
import functools
import inspect
import itertools
import re
import sys
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

import typer
from rich.markup import escape

from rktbtl_jax.cli.common import (
    ArenaOption,
    CraftOption,
    GameOption,
    PhysicsOption,
    given_parts,
    parse_assignments,
    parse_lists,
    parse_physics,
    running,
    say,
)
from rktbtl_jax.pilots.loading import as_source
from rktbtl_jax.util.errors import InputError, plain_errors
from rktbtl_jax.util.run_files import SETTINGS_FILE
from rktbtl_jax.util.settings import Setting
from training.config.settings import RUN, SWEEPS, WORLD, Schema
from training.next_steps import next_steps, quoted
from training.running.display import print_results
from training.running.interrupts import Terminated
from training.running.plans import carry_out_run, carry_out_sweep, make_plan

_SCHEDULE_USAGE = "schedule takes NAME= and then numbers or LOW:HIGH ranges, with commas between"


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
        Path | None,
        typer.Option(help="A TOML file of settings. Flags override it.", rich_help_panel=RUN),
    ] = None,
    game: GameOption = None,
    physics: PhysicsOption = None,
    arena: ArenaOption = None,
    craft: CraftOption = None,
    throttle: Annotated[
        bool | None,
        typer.Option(
            help="Train a continuous policy, in a game with its throttle on.", rich_help_panel=WORLD
        ),
    ] = None,
    randomise: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=LOW,HIGH",
            help="Draw a physics parameter for each match.",
            rich_help_panel=WORLD,
        ),
    ] = None,
    schedule: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=A,B,...",
            help="Move a parameter or a setting through these values, over the run. "
            "LOW:HIGH is a range to draw from.",
            rich_help_panel=WORLD,
        ),
    ] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=A,B,...",
            help="Train a run for each value of a setting or parameter. Write layers as 64x64.",
            rich_help_panel=SWEEPS,
        ),
    ] = None,
    **flags: Any,
) -> None:
    schema, watcher = context.obj
    given = {n: _parsed(n, schema.declared[n], v) for n, v in flags.items() if v is not None}
    given["physics"] = parse_physics(physics or [])
    given |= given_parts(arena, craft) | ({} if game is None else {"game": game})
    given |= {} if throttle is None else {"throttle": throttle}
    given["randomise"] = parse_lists("randomise", randomise or [])
    given["schedule"] = parse_assignments(schedule or [], _values_in_time, _SCHEDULE_USAGE)
    texts = parse_assignments(vary or [], _items, "vary takes NAME= and values with commas between")
    given["vary"] = {
        n: [_varied(n, schema.declared.get(n), v) for v in own] for n, own in texts.items()
    }
    if not resume:
        # With microseconds, so that runs launched together get a folder each.
        out = out or Path("runs", f"{datetime.datetime.now():%Y%m%d-%H%M%S-%f}")
    plan = make_plan(schema, settings, given, out, resume)
    assert plan.folder
    watcher.last_words = functools.partial(_last_words, plan.folder, str(out))
    try:
        if plan.settings.is_sweep:
            print_results(carry_out_sweep(plan, quiet=False).results)
            folder, which = plan.folder / "0", "run 0"
        else:
            carry_out_run(plan, quiet=False)
            folder, which = plan.folder, "it"
    except (KeyboardInterrupt, Terminated) as stop:
        typer.echo(watcher.last_words(), err=True)
        raise typer.Exit(143 if isinstance(stop, Terminated) else 130) from None
    first = plan.parts[0] if plan.parts else plan.settings
    own = f", network={first.network!r}" * bool(first.network)
    say(f"Done. Fly {which} with rk.load_pilot({as_source(folder, first.params)!r}{own}).")
    say("\n".join(next_steps(folder, first)))


def _last_words(folder: Path, as_typed: str) -> str:
    if not (folder / SETTINGS_FILE).exists():
        return "Stopped before the run began."
    return f"Stopped. To go on, give --resume --out {quoted(as_typed)}"


def _flag(schema: Schema, name: str) -> inspect.Parameter:
    """Return a setting's flag. Lists are typed with commas, and counts also as 5e6."""
    row, default, metavar = schema.declared[name], schema.shown_default(name), None
    kind: Any = row.kind
    if isinstance(default, tuple):
        kind, default, metavar = str, ",".join(map(str, default)), "A,B,..."
    elif kind is int:
        kind, default, metavar = float, f"{default:_}", "INTEGER"
    option = typer.Option(
        help=escape(row.meaning),
        show_default=str(default) or False,
        rich_help_panel=None if row.is_main else row.group,
        metavar=metavar,
    )
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _parsed(name: str, row: Setting, value: Any) -> Any:
    if get_origin(row.kind) is not tuple:
        return value
    kind = get_args(row.kind)[0]
    try:
        return [kind(item.strip()) for item in value.split(",") if item.strip()]
    except ValueError:
        items = "whole numbers" if kind is int else "numbers"
        raise InputError(f"{name} must be {items} with commas between, not {value!r}") from None


def _items(text: str) -> list[str]:
    if not text:
        raise ValueError(text)
    return [item.strip() for item in text.split(",")]


def _values_in_time(text: str) -> list[Any]:
    return [[*map(float, item.split(":"))] if ":" in item else float(item) for item in _items(text)]


def _varied(name: str, row: Setting | None, text: str) -> Any:
    """Return one value of `--vary`. A list has spaces or, between numbers, an x for its commas."""
    if row and get_origin(row.kind) is tuple:
        between = r"\s+" if get_args(row.kind)[0] is str else r"[\sx]+"
        return _parsed(name, row, re.sub(between, ",", text))
    if row and row.kind is str:
        return text
    truths = {"true": True, "false": False} | (
        {"1": True, "0": False} if row and row.kind is bool else {}
    )
    with contextlib.suppress(ValueError):
        return truths[text.lower()] if text.lower() in truths else float(text)
    return text  # the name of a part, or else refused where it is checked


def _app(schema: Schema) -> typer.Typer:
    """Return the command with a flag for each setting, in the order of their headings."""
    context, *own, _ = inspect.signature(command).parameters.values()
    flags = {each.name: each.replace(kind=each.KEYWORD_ONLY) for each in own}
    for name in ("physics", "arena", "craft"):
        flags[name] = _under(WORLD, flags[name])
    headings = [None, *schema.by_group()]
    ordered = sorted(
        [
            *flags.values(),
            *(_flag(schema, name) for name in itertools.chain(*schema.by_group().values())),
        ],
        key=lambda flag: headings.index(get_args(flag.annotation)[1].rich_help_panel),
    )

    def with_flags(*arguments: Any, **given: Any) -> None:
        command(*arguments, **given)

    with_flags.__signature__ = inspect.Signature([context, *ordered])  # type: ignore[attr-defined]
    summary = inspect.cleandoc(schema.algorithm.__doc__ or "Train a pilot.").partition("\n\n")[0]
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode="rich")
    app.command(
        help=f"{escape(summary)} The defaults shown are the duel's, with the laptop preset."
    )(with_flags)
    return app


def _under(heading: str, flag: inspect.Parameter) -> inspect.Parameter:
    """Return a flag that other commands have too, listed under a heading of this one's help."""
    kind, option = get_args(flag.annotation)
    (option := copy.copy(option)).rich_help_panel = heading
    return flag.replace(annotation=Annotated[kind, option])


def _unless_left_by_orbax(unraisable: Any) -> None:
    """Show an error that cannot be raised, unless it is one of orbax's late writes.

    After a write fails, which we report, its other writes finish and find their loop gone.
    """
    if str(unraisable.exc_value) != "Event loop is closed":
        sys.__unraisablehook__(unraisable)


def run_command(schema: Schema) -> None:
    sys.unraisablehook = _unless_left_by_orbax
    with plain_errors(), running() as watcher:
        _app(schema)(obj=(schema, watcher))
