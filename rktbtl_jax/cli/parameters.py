"""`rktbtl params`."""

from rich.console import Console
from rich.table import Table

from rktbtl_jax.game.arena.features import FEATURES
from rktbtl_jax.game.craft.fleet import Fleet
from rktbtl_jax.game.params import Params


def params() -> None:
    """List the parameters of the physics, arenas and craft, with their defaults and limits."""
    table = Table("name", "default", "limits", "meaning", box=None)
    table.columns[0].no_wrap = True
    specs = dict(Params.specs)
    for feature, kind in FEATURES.items():
        specs |= {f"arena.{feature}.{name}": spec for name, spec in kind.specs.items()}
    specs |= {f"craft.{name}": spec for name, spec in Fleet.specs.items()}
    for name, spec in specs.items():
        table.add_row(
            name, f"{spec.default:g} {spec.unit}", f"{spec.low:g} to {spec.high:g}", spec.meaning
        )
    Console().print(table)
