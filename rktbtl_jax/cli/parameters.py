"""`rktbtl params`."""

from rich.console import Console
from rich.table import Table

from rktbtl_jax.cli.common import GameOption
from rktbtl_jax.worlds.registry import DEFAULT_GAME, load_game


def params(game: GameOption = None) -> None:
    table = Table("name", "default", "limits", "meaning", box=None)
    table.columns[0].no_wrap = True
    kind = load_game(game or DEFAULT_GAME)
    specs = {**kind.specs, **{".".join(path): spec for path, spec in kind.nested_numbers.values()}}
    for name, spec in specs.items():
        table.add_row(
            name, f"{spec.default:g} {spec.unit}", f"{spec.low:g} to {spec.high:g}", spec.meaning
        )
    for name, switch in kind.switches.items():
        table.add_row(name, f"{switch.default:d}", "0 or 1", switch.meaning)
    Console().print(table)
