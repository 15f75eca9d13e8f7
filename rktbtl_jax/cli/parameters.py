"""`rktbtl params`."""

from rich.console import Console
from rich.table import Table

from rktbtl_jax.game.params import Params


def params() -> None:
    """List the physics parameters, with their defaults and limits."""
    table = Table("name", "default", "limits", "meaning", box=None)
    table.columns[0].no_wrap = True
    for name, spec in Params.specs.items():
        table.add_row(
            name, f"{spec.default:g} {spec.unit}", f"{spec.low:g} to {spec.high:g}", spec.meaning
        )
    Console().print(table)
