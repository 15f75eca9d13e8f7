"""What every command shares."""

import contextlib
import re
import sys
from collections.abc import Iterator
from typing import Annotated

import typer

from rktbtl_jax.errors import InputError
from rktbtl_jax.game.arena.features import PRESETS
from rktbtl_jax.game.craft.fleet import CATALOGUES
from rktbtl_jax.game.craft.picture import BUNDLED
from rktbtl_jax.speed.devices import is_first_host
from rktbtl_jax.speed.process import join_other_hosts, speed_up

# XLA's words for it differ by device, and by the moment at which it runs out.
_OUT_OF_MEMORY = re.compile("RESOURCE_EXHAUSTED|out of memory|bad_alloc", re.IGNORECASE)

PhysicsOption = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="Set one physics parameter. Repeat it for more."),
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


def say(message: str) -> None:
    """Print once, however many hosts run the command."""
    if is_first_host():
        typer.echo(message)


def run(app: typer.Typer) -> None:
    """Run a command on all the cores, devices and hosts that it is given."""
    # Too late if a program that has used JAX calls a command's `main`, which then runs as it is.
    with contextlib.suppress(InputError):
        speed_up()
    with plain_errors():
        join_other_hosts()
        app()


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """What the user can mend ends in one line, not in a traceback."""
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    except (MemoryError, RuntimeError, ValueError) as error:
        if not (isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error))):
            raise
        sys.exit("error: out of memory; ask for fewer matches")
