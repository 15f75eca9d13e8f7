"""`rktbtl play`."""

import contextlib
import threading
import webbrowser
from typing import Annotated

import typer

from rktbtl_jax.cli.common import ArenaOption, CraftOption, GameOption, PhysicsOption, say
from rktbtl_jax.cli.options import PILOT, SettingsFile, chosen_params
from rktbtl_jax.playing.menu import menu_of
from rktbtl_jax.util.extras import from_extra
from rktbtl_jax.worlds.tables import in_brackets


def play(
    pilots: Annotated[
        list[str] | None,
        typer.Argument(help=f"To fight; the page also offers the bundled ones. {PILOT}"),
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, show_default="8642, or any that is free")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
    game: GameOption = None,
    settings: SettingsFile = None,
    physics: PhysicsOption = None,
    arena: ArenaOption = None,
    craft: CraftOption = None,
) -> None:
    with from_extra("play", "the browser game"):
        import websockets  # noqa: F401, as uvicorn would miss it only once it serves

        from rktbtl_jax.playing import server

    with server.listen(port) as listener:
        params = chosen_params(pilots or [], game, settings, physics, arena, craft)
        serving = server.server_for(menu_of(pilots or [], params))
        address = "http://{}:{}/".format(*listener.getsockname())
        say(f"Play{in_brackets(params)} at {address} and stop with Ctrl-C.")
        if browser:  # some wait until they are closed
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        with contextlib.suppress(KeyboardInterrupt):
            serving.run([listener])
