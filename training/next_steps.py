"""The commands that a run suggests as it ends, ready to paste into the shell that started it."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

from rktbtl_jax.pilots.loading import as_source, bundled_names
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
    pilots, run = (run if settings.solo else f"{run} {opponent}") + flag, run + flag
    return [
        f"Judge it:  {rktbtl} {'solo' if settings.solo else 'duel'} {pilots}",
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
