"""What every command shares."""

import sys
from typing import Annotated

import jax
import typer

from rktbtl_jax.errors import InputError

PhysicsOption = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="Set one physics parameter. Repeat it for more."),
]


def run(app: typer.Typer) -> None:
    """Run a command. What the user can mend ends in one line, not in a traceback."""
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    except jax.errors.JaxRuntimeError as error:
        if "RESOURCE_EXHAUSTED" not in str(error):
            raise
        sys.exit("error: the device is out of memory; ask for fewer matches")
