"""What every command shares."""

import atexit
import contextlib
import gc
import inspect
import os
from collections.abc import Callable, Iterator
from typing import Annotated, Any

import jax
import typer
from rich.console import Console

from rktbtl_jax.cli.waiting import Watcher, watching_the_compiler
from rktbtl_jax.games.duel.arena.features import PRESETS
from rktbtl_jax.games.duel.craft.fleet import CATALOGUES
from rktbtl_jax.games.duel.craft.picture import BUNDLED
from rktbtl_jax.pilots.own_network import COMMANDS_NETWORK, load_network
from rktbtl_jax.runtime.devices import is_first_host
from rktbtl_jax.runtime.process import join_other_hosts, speed_up
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.worlds.registry import DEFAULT_GAME, GAMES

_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_FILE_WIDTH = 400  # characters, so that a table that goes to a file is not folded

GameOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help=f"{', '.join(GAMES)}, or your own as module:Class.",
        show_default=f"the pilots' own, or {DEFAULT_GAME.name}",
    ),
]
PhysicsOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=VALUE", help="Set one of the game's parameters. Repeat it for more."
    ),
]
ArenaOption = Annotated[
    str | None,
    typer.Option(
        help=f"{', '.join(PRESETS)}. A settings file can adjust one.",
        show_default="the pilots' own, or classic",
    ),
]
CraftOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="DESIGN",
        help=f"{', '.join([*BUNDLED, *CATALOGUES])} or a file. Repeat it for a second pilot.",
        show_default="the pilots' own, or rocket",
    ),
]


def with_network_flag(command: Callable[..., None]) -> Callable[..., None]:
    """Return a command with the flag `--network`, which holds for every pilot that it opens."""

    def flagged(network: str | None, **given: Any) -> None:
        token = COMMANDS_NETWORK.set(load_network(network))
        try:
            command(**given)
        finally:
            COMMANDS_NETWORK.reset(token)

    option = typer.Option(metavar="MODULE:CLASS", help="The network of a run that has your own.")
    kind, annotation = inspect.Parameter.KEYWORD_ONLY, Annotated[str | None, option]
    flag = inspect.Parameter("network", kind, default=None, annotation=annotation)
    signature = inspect.Signature([*inspect.signature(command).parameters.values(), flag])
    flagged.__signature__ = signature  # type: ignore[attr-defined]
    return flagged


def given_parts(arena: str | None, craft: list[str] | None) -> dict[str, Any]:
    """Return what the duel's own two flags ask for."""
    return ({} if arena is None else {"arena": arena}) | ({"craft": craft} if craft else {})


def say(message: str) -> None:
    """Print once, however many hosts run the command."""
    if is_first_host():
        typer.echo(message)


def console_for_tables() -> Console:
    width = None if Console().is_terminal else _FILE_WIDTH
    return Console(quiet=not is_first_host(), markup=False, highlight=False, width=width)


@contextlib.contextmanager
def running() -> Iterator[Watcher]:
    """Set the process up for a command, to run on all the cores, devices and hosts that it has."""
    # Too late if a program that has used JAX calls a command's `main`, which then runs as it is.
    with contextlib.suppress(InputError):
        speed_up()
    # Each operation would carry a traceback through the compiler, for profilers alone.
    if "JAX_TRACEBACK_IN_LOCATIONS_LIMIT" not in os.environ:
        jax.config.update("jax_traceback_in_locations_limit", 0)
    join_other_hosts()
    with _seldom_collecting_garbage(), watching_the_compiler() as watcher:
        yield watcher


@contextlib.contextmanager
def _seldom_collecting_garbage() -> Iterator[None]:
    """Collect garbage seldom, since tracing makes millions of objects and little garbage."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)
        atexit.register(gc.freeze)  # or Python would search them all again as it exits


def parse_physics(assignments: list[str]) -> dict[str, float]:
    """Return a table from a command line's NAME=VALUE arguments."""
    return parse_assignments(assignments, float, "physics takes NAME=NUMBER")


def parse_lists(flag: str, assignments: list[str]) -> dict[str, list[float]]:
    """Return a table from NAME=A,B,... arguments."""
    usage = f"{flag} takes NAME= and then numbers with commas between"
    return parse_assignments(
        assignments, lambda text: [float(item) for item in text.split(",")], usage
    )


def parse_assignments(
    assignments: list[str], read: Callable[[str], Any], usage: str
) -> dict[str, Any]:
    """Return a table from NAME=TEXT arguments. `read` raises `ValueError` for a bad text."""
    table = {}
    for assignment in assignments:
        name, _, value = assignment.partition("=")
        try:
            table[name.strip().replace("-", "_")] = read(value)
        except ValueError:
            raise InputError(f"{usage}, not {assignment!r}") from None
    return table
