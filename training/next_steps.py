"""The commands that a run suggests as it ends, ready to paste into the shell that started it."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Any

from rktbtl_jax.pilots.loading import as_source, bundled_names, load_pilot
from rktbtl_jax.pilots.pilot import can_fly
from rktbtl_jax.worlds.registry import GAMES
from training.config.settings import Settings


def quoted(argument: str) -> str:
    """Quote an argument for the user's shell.

    cmd.exe knows only double quotes, which PowerShell takes too.
    """
    if sys.platform != "win32":
        return shlex.quote(argument)
    return argument if re.fullmatch(r"[\w.:/\\-]+", argument) else f'"{argument}"'


def next_steps(folder: Path, settings: Settings) -> list[str]:
    """Return how to judge, watch and fight the run in `folder`."""
    params, rktbtl = settings.params, _rktbtl()
    run, bundled = quoted(as_source(folder, params)), bundled_names(params)
    # A pilot of the user's own might be of another world, and so would need more flags.
    choices = [
        settings.eval_opponent,
        params.eval_opponent,
        *params.pilots,
        "idle",
        "random",
    ]
    # A name may be taken by a folder, perhaps by this very run.
    opponent = next(name for name in choices if name in bundled and not os.path.exists(name))
    flag = "" if params.name in GAMES else f" --game {quoted(params.name)}"
    flag += f" --network {quoted(settings.network)}" * bool(settings.network)
    is_alone = settings.solo or params.team_count == 1
    # A run that lacks some role, as a best response may, leaves it to that opponent.
    own: Any = params.roles and load_pilot(folder, network=settings.network, game=params)
    if own and not all(can_fly(own, seat, params) for seat in params.seats):
        run = quoted("+".join([*(f"{role}={folder}" for role in own.roles), opponent]))
    pilots, run = (run if is_alone else f"{run} {opponent}") + flag, run + flag
    return [
        f"Judge it:  {rktbtl} {'solo' if is_alone else 'duel'} {pilots}",
        f"Watch it:  {rktbtl} watch {pilots} --out {quoted(str(folder / 'match.html'))}",
        f"Fight it:  {rktbtl} play {run}",
    ]


def _rktbtl() -> str:
    # uv's environment is not the shell's, and an isolated one is gone once the run ends.
    if "UV_RUN_RECURSION_DEPTH" in os.environ:
        is_a_clone = Path("training").resolve() == Path(__file__).resolve().parent
        options = '--isolated --with-editable ".[play]" ' if is_a_clone else ""
        return f"uv run {options}rktbtl"
    found = shutil.which("rktbtl")
    if found and Path(found).parent == Path(sysconfig.get_path("scripts")):
        return "rktbtl"
    return f"{quoted(sys.executable)} -m rktbtl_jax"
